"""Other lenders' books: `init`, `load` and `train` beside one default EBM fit. Run `python -m benchmarks.books`.

Every fifth row is the test set. Nothing is tuned: the profile is the draft, and the commands have no options. The EBM
gets the draft's inputs, and is stopped at `--limit` seconds. With `--million`, it times `init` beside `load` instead.
"""

import argparse
import io
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import log_loss, roc_auc_score

from benchmarks.commands import LOANFOREST, seconds
from benchmarks.harness import duration, isolated, machine, markdown
from benchmarks.tables import REAL_DATA
from loanforest.lending.profile import Profile, Use, current_profile
from loanforest.lending.readers import read_for_scoring
from loanforest.lending.sample_book import make_book

# Each book's file, its task, and the AUC and log loss to reach.
BOOKS = {
    "HELOC": ("heloc.csv.gz", "quality", 0.797, 0.548),
    "Taiwan": ("taiwan_cards_2005.csv.gz", "quality", 0.788, 0.425),
    "HMDA": ("hmda_texas_2022.csv.gz", "approval", 0.855, 0.372),
}
# For each task: the role that holds its answer, the meaning that it predicts, and the column of `predict`.
ANSWERS = {
    "quality": ("status", "defaulted", "charge_off_probability"),
    "approval": ("decision", "approved", "probability"),
}


def three_commands(file: Path) -> float:
    shutil.rmtree(os.environ["LOANFOREST_HOME"], ignore_errors=True)
    return seconds(LOANFOREST, "init", file) + seconds(LOANFOREST, "load", file) + seconds(LOANFOREST, "train")


def examples(profile: Profile, task: str, file: Path) -> tuple[pl.DataFrame, np.ndarray]:
    role, meaning, _ = ANSWERS[task]
    frame = read_for_scoring(profile, file)
    inputs = [name for name, column in profile.stored.items() if column.use is Use.INPUT]
    return frame.select(inputs), (profile.by_role(frame, role)[role] == meaning).to_numpy()


def fit_ebm(train: pl.DataFrame, answers: np.ndarray, test: pl.DataFrame) -> tuple[float, np.ndarray]:
    from interpret.glassbox import ExplainableBoostingClassifier

    rows, start = train.to_pandas(), time.perf_counter()
    model = ExplainableBoostingClassifier().fit(rows, answers)
    return time.perf_counter() - start, model.predict_proba(test.to_pandas())[:, 1]


def figures(truth: np.ndarray, predicted: np.ndarray) -> str:
    return f"{roc_auc_score(truth, predicted):.4f} / {log_loss(truth, predicted):.4f}"


def book_row(name: str, folder: Path, limit: float) -> list[str]:
    file, task, auc, loss = BOOKS[name]
    book = pl.read_csv(REAL_DATA / "books" / file, infer_schema=False)
    held_out = pl.int_range(pl.len()) % 5 == 4
    book.filter(~held_out).write_csv(train := folder / "train.csv")
    book.filter(held_out).write_csv(test := folder / "test.csv")
    ours = min(three_commands(train) for _ in range(2 if limit else 1))  # the first may compile
    scored = subprocess.run([LOANFOREST, "predict", task, test], capture_output=True, check=True).stdout
    predicted = pl.read_csv(io.BytesIO(scored), columns=[ANSWERS[task][2]]).to_series().to_numpy()
    (rows, answers), (test_rows, truth) = (examples(current_profile(), task, path) for path in (train, test))
    row = [name, figures(truth, predicted), f"{auc} / {loss}", duration(ours)]
    if not limit:
        return [*row, "", "", ""]
    if (fitted := isolated(fit_ebm, rows, answers, test_rows, limit=limit)) is None:
        return [*row, "", f"over {duration(limit)}", f"under {ours / limit:.2f}"]
    return [*row, figures(truth, fitted[1]), duration(fitted[0]), f"{ours / fitted[0]:.2f}"]


def million_row(folder: Path, rows: int = 1_000_000, columns: int = 100) -> list[str]:
    book, rng = make_book(rows), np.random.default_rng(0)
    draws = (
        lambda: rng.poisson(3, rows),
        lambda: rng.lognormal(8, 1, rows).round(2),
        lambda: rng.integers(0, 400, rows),
    )
    book.with_columns(pl.Series(f"attribute_{n}", draws[n % 3]()) for n in range(columns - book.width)).write_csv(
        file := folder / "wide.csv"
    )
    init, load = (seconds(LOANFOREST, command, file) for command in ("init", "load"))
    return [f"{rows:,} rows, {columns} columns", duration(init), duration(load), f"{init / load:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=float, default=60, help="seconds for each EBM fit; 0 leaves them out")
    parser.add_argument("--million", action="store_true")
    options = parser.parse_args()
    print(machine("interpret-core"))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ.update(LOANFOREST_HOME=str(folder / "home"), DATABASE_URL="")
        if options.million:
            print(markdown(["Book", "`init`", "`load`", "Ratio (target: under 0.5)"], [million_row(folder)]))
        elif not (REAL_DATA / "books").is_dir():
            print("The books are not here: set LOANFOREST_DATA to the folder that holds books/.")
        else:
            header = [
                "Book",
                "AUC / log loss",
                "Target",
                "Three commands",
                "EBM",
                "One EBM fit",
                "Ratio (target: under 0.2)",
            ]
            print(markdown(header, [book_row(name, folder, options.limit) for name in BOOKS]))


if __name__ == "__main__":
    main()
