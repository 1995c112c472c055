"""Scoring a frame with any task's model: what it must hold, and what happens to rows that fall short."""

import polars as pl

from loanforest.lending import progress
from loanforest.lending.errors import UserError
from loanforest.lending.modelling.applicability import notes
from loanforest.lending.tasks.base import Model
from loanforest.models.columns import COLUMNS
from ml._kernels.threads import run_all

BATCH = 50_000  # rows scored at a time, which bounds the memory that the matrices take


def score(model: Model, frame: pl.DataFrame) -> pl.DataFrame:
    """A row that lacks a required value keeps its place, with empty answers and a note that says why."""
    _require(model, frame.columns)
    # Lending Club itself leaves the DTI blank on some listed loans, so those are scored and noted.
    needed = [name for name in model.required if name != "dti"]
    complete = frame.select(pl.all_horizontal(pl.col(needed).is_not_null())).to_series()
    usable = frame if complete.all() else frame.filter(complete)
    if usable.is_empty():
        raise UserError(f"No row can be scored: each needs a value for {', '.join(needed)}.")

    answers = pl.concat(_in_batches(model, usable))
    if complete.all():
        return answers

    position = pl.when(complete).then(complete.cum_sum().cast(pl.Int64) - 1)
    gaps = notes(frame, [(pl.col(name).is_null(), f"not scored: {name} unknown") for name in needed])
    return answers.select(pl.all().gather(position)).with_columns(note=pl.coalesce(gaps, "note"))


def _in_batches(model: Model, frame: pl.DataFrame) -> list[pl.DataFrame]:
    if len(frame) <= BATCH:
        return [model.predict(frame)]
    with progress.bar("Scoring", len(frame)) as bar:

        def answer(batch: pl.DataFrame) -> pl.DataFrame:
            answers = model.predict(batch)
            bar.update(len(batch))
            return answers

        # A model's kernels use every core, but what comes between them does not, so two batches take turns.
        return run_all(answer, list(frame.iter_slices(BATCH)), n_threads=2)


def absent_columns(model: Model, columns: list[str]) -> list[str]:
    """The inputs that the model would use and the file does not have."""
    return [name for name in model.columns if name not in columns]


def _require(model: Model, columns: list[str]) -> None:
    absent = [f"{name} (or {COLUMNS[name].spellings[0]})" for name in model.required if name not in columns]
    if absent:
        raise UserError(f"The {model.task} model needs {' and '.join(absent)}. Add what is missing and try again.")
