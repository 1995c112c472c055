"""Scoring from Python, reasons, `evaluate` and `losses`. Run `python -m benchmarks.scoring`."""

import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import loanforest
from benchmarks.commands import row
from benchmarks.harness import THREADS, best_time, machine, markdown
from benchmarks.loading import loanforest as command
from loanforest.lending import readers, tasks
from loanforest.lending.drafting import draft
from loanforest.lending.modelling.blend import Boosted, Forest
from loanforest.lending.sample_book import make_book

FRAME_ROWS, EXPLAINED_ROWS, RUNNING_LOANS = 100_000, 2_000, 1_000_000


def like_lightgbm(model: Any, X: np.ndarray) -> tuple[Any, str]:
    """A LightGBM model with as many trees and leaves as the blend's members have together."""
    from lightgbm import LGBMClassifier

    sizes = [
        (member.ensemble.n_iter_, member.ensemble.n_leaves_)
        if isinstance(member, Boosted)
        else (len(member.trees._trees.roots), member.trees.n_leaves_)
        for _, member in model.pipelines[0].learner.members
        if isinstance(member, Boosted | Forest)
    ]
    trees, leaves = np.sum(sizes, axis=0).tolist()
    X = X[:20_000]
    y = np.random.default_rng(0).random(len(X)) < model.pipelines[0].predict(X.copy())
    peer = LGBMClassifier(n_estimators=trees, num_leaves=max(round(leaves / trees), 2), n_jobs=THREADS, verbose=-1)
    return peer.fit(X, y), f"{trees:,} trees of {leaves / trees:.0f} leaves"


def frame_rows(loans: pl.DataFrame) -> list[list[str]]:
    model, frame = tasks.current("quality"), loans.head(FRAME_ROWS)
    typed = readers.read_for_scoring(model.profile, frame)
    peer, size = like_lightgbm(model, X := model.pipelines[0].encoder.transform(typed))
    ours, theirs = best_time(lambda: loanforest.predict("quality", frame)), best_time(lambda: peer.predict_proba(X))
    reasons = best_time(lambda: model.reasons(typed.head(EXPLAINED_ROWS)))
    shap = best_time(lambda: peer.predict(X[:EXPLAINED_ROWS], pred_contrib=True))
    return [
        row(f"`loanforest.predict`, {FRAME_ROWS:,} rows", ours, f"LightGBM, {size}", theirs, "at least 3×"),
        row(f"Reasons, {EXPLAINED_ROWS:,} rows", reasons, "its `pred_contrib`", shap, "at least 2×"),
    ]


def command_rows(loans: pl.DataFrame, folder: Path) -> list[list[str]]:
    def seconds(*arguments: object) -> tuple[float, int]:
        return min(command(*arguments) for _ in range(2))

    loans.write_csv(later := folder / "later.csv")
    evaluated, predicted = seconds("evaluate", "quality", later)[0], seconds("predict", "quality", later)[0]
    running = loans.filter(contract_state="Active").sample(RUNNING_LOANS, with_replacement=True, seed=0)
    running.with_columns(application_no=pl.format("B{}", pl.int_range(pl.len()))).write_csv(
        file := folder / "running.csv"
    )
    loanforest.load(file)
    (losses, peak), survival = seconds("losses", "--json"), seconds("predict", "survival", file)[0]
    return [
        row(f"`evaluate quality`, {len(loans):,} loans", evaluated, "`predict quality`", predicted, "at most 2×"),
        row(
            f"`losses`, a million running loans, in {peak / 1e9:.1f} GB",
            losses,
            "`predict survival`",
            survival,
            "at most 1.5×",
        ),
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ.update(LOANFOREST_HOME=str(folder), DATABASE_URL="")
        make_book(50_000).write_csv(book := folder / "book.csv")
        (folder / "profile.toml").write_text(draft([book]).text, encoding="utf-8")
        loanforest.load(book)
        loanforest.train("quality", "survival")
        loans = make_book(450_000, seed=1).filter(decision="Approved")
        rows = frame_rows(loans) + command_rows(loans, folder)
    print(machine("lightgbm", "polars"))
    print(markdown(["Path", "Loanforest", "Beside", "Ratio", "Target"], rows))


if __name__ == "__main__":
    main()
