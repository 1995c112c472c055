"""Whole commands, from start to exit, with the kernels already compiled. Run `python -m benchmarks.commands`."""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks import tables
from benchmarks.harness import best_time, duration, machine, markdown
from loanforest.lending import readers, tasks
from loanforest.lending.lendingclub import LENDING_CLUB, synthetic
from loanforest.lending.portfolio import construction
from loanforest.lending.portfolio.listings import columns as listings_columns
from loanforest.lending.portfolio.schemas import Order

LOANFOREST = Path(sys.executable).with_name("loanforest")
STANDARD_TOOLS = [sys.executable, Path(__file__).with_name("standard_tools.py")]
SCORED_ROWS = 1_000_000
LISTINGS = 10_000


def seconds(*command: object, budget: float = 0) -> float:
    run = partial(
        subprocess.run, list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
    )
    return best_time(run, budget)


def row(path: str, ours: float, beside: str, theirs: float, target: str) -> list[str]:
    ratio = f"{theirs / ours:.1f}× faster" if target.startswith("at least") else f"{ours / theirs:.2f}× the time"
    return [path, duration(ours), f"{beside}: {duration(theirs)}", ratio, target]


def help_row() -> list[str]:
    ours, theirs = seconds(LOANFOREST, "--help", budget=2), seconds(sys.executable, "-c", "import click", budget=2)
    return row("`loanforest --help`", ours, "`import click`", theirs, "at most 3×")


def training_row(folder: Path) -> list[str]:
    def from_nothing() -> float:
        shutil.rmtree(os.environ["LOANFOREST_HOME"], ignore_errors=True)
        return seconds(LOANFOREST, "load", tables.LOANS, tables.REJECTIONS) + seconds(LOANFOREST, "train")

    from_nothing()  # compiles what is not yet compiled
    theirs = seconds(*STANDARD_TOOLS, "train", tables.LOANS, tables.REJECTIONS, folder)
    return row("Real files to four trained models", from_nothing(), "standard tools", theirs, "at least 10×")


def scoring_rows(folder: Path) -> list[list[str]]:
    loans = synthetic.write_sample(folder / "sample", loans=SCORED_ROWS, rejections=0, seed=1)[0]
    theirs = seconds(*STANDARD_TOOLS, "predict", folder, loans)
    ours = {task: seconds(LOANFOREST, "predict", task, loans, budget=8) for task in tasks.TASKS}
    name = "`predict {}`, a million loans of 151 columns"
    compared = row(name.format("quality"), ours.pop("quality"), "pandas and scikit-learn", theirs, "at least 2.8×")
    pl.scan_csv(loans, infer_schema_length=20_000, ignore_errors=True).drop_nulls("loan_amnt").sink_parquet(
        table := folder / "loans.parquet"
    )
    times = (
        seconds(LOANFOREST, "predict", "quality", table, budget=5),
        seconds(*STANDARD_TOOLS, "predict", folder, table),
    )
    parquet = row("The same from Parquet", times[0], "pandas and scikit-learn", times[1], "at least 5×")
    return [compared, parquet, *([name.format(task), duration(time), "", "", ""] for task, time in ours.items())]


def portfolio_rows(folder: Path) -> list[list[str]]:
    loans = synthetic.write_sample(folder / "few", loans=LISTINGS, rejections=0, seed=2)[0]
    model = tasks.current("survival")
    listings = readers.read_for_scoring(LENDING_CLUB, loans, columns=listings_columns(model.profile)).with_columns(
        left_to_fund=pl.col("amount")
    )
    listings.write_csv(path := folder / "listings.csv")
    command = seconds(LOANFOREST, "portfolio", path, "--budget", 2500, budget=5)
    scored = seconds(LOANFOREST, "predict", "survival", path, budget=5)
    call = best_time(lambda: construction.build(model, listings, Order(budget=2500, note=25)))
    scored_call = best_time(lambda: tasks.score("survival", listings))
    return [
        row("`portfolio`, 10,000 listings", command, "`predict survival`", scored, "at most 2×"),
        row("The same, without start-up and reading", call, "scoring alone", scored_call, "at most 2×"),
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ.update(LOANFOREST_HOME=str(folder / "home"), DATABASE_URL="")
        rows = [help_row()]
        if tables.LOANS.exists():
            rows += [training_row(folder), *scoring_rows(folder)]
        rows += portfolio_rows(folder)
    print(machine("pandas", "scikit-learn", "statsmodels", "scikit-survival"))
    print(markdown(["Path", "Loanforest", "Beside", "Ratio", "Target"], rows))


if __name__ == "__main__":
    main()
