"""Scoring a frame with any task's model: what it must hold, and what happens to rows that fall short."""

from collections.abc import Callable

import polars as pl

from loanforest.lending import progress, readers
from loanforest.lending.errors import UserError
from loanforest.lending.modelling.applicability import notes
from loanforest.lending.tasks.base import Model
from ml._kernels.threads import run_all

BATCH = 50_000  # rows scored at a time, which bounds the memory that the matrices take
# The output that a model is judged by.
SCORES = {
    "approval": "probability",
    "grade": "grade_index",
    "quality": "charge_off_probability",
    "survival": "default_probability",
}


def needed(model: Model) -> list[str]:
    """The columns in which a row must have a value. A blank in any other is scored, with a note."""
    return [name for name in model.required if model.profile.columns[name].role]


def columns_to_read(model: Model) -> list[str]:
    """Those that `score` uses, the id, and those that a note may speak of."""
    roles = model.profile.names("id", "status", "issued", "applied", "listed")
    return list(dict.fromkeys([*roles, *model.required, *model.columns]))


def score(model: Model, frame: pl.DataFrame, reasons: bool = False) -> pl.DataFrame:
    """A row that lacks a needed value keeps its place, with empty answers and a note that says why."""

    def answer(batch: pl.DataFrame) -> pl.DataFrame:
        answers = model.predict(batch)
        return answers.drop("note").hstack(model.reasons(batch)).hstack([answers["note"]]) if reasons else answers

    _require(model, frame.columns)
    gapped = [name for name in needed(model) if frame[name].has_nulls()]
    usable = frame.drop_nulls(gapped) if gapped else frame
    if usable.is_empty():
        cause = f"each needs a value for {', '.join(needed(model))}" if gapped else "there are none"
        raise UserError(f"No row can be scored: {cause}.")
    answers = pl.concat(_in_batches(answer, usable))
    if gapped:
        complete = frame.select(pl.all_horizontal(pl.col(gapped).is_not_null())).to_series()
        position = pl.when(complete).then(complete.cum_sum().cast(pl.Int64) - 1)
        gaps = notes(frame, [(pl.col(name).is_null(), f"not scored: {name} unknown") for name in gapped])
        answers = answers.select(pl.all().gather(position)).with_columns(note=pl.coalesce(gaps, "note"))
    if readers.NOTE in frame.columns:
        note = pl.concat_str(frame[readers.NOTE], "note", separator="; ", ignore_nulls=True)
        answers = answers.with_columns(note=pl.when(note != "").then(note))
    return answers


def score_source(model: Model, source: readers.Source, reasons: bool = False) -> tuple[pl.DataFrame, list[str]]:
    """The answers for a file or a frame, led by `id` if it has one, and the inputs that it lacks."""
    frame = readers.read_for_scoring(model.profile, source, columns=columns_to_read(model))
    ids = [frame[name].alias("id") for name in model.profile.names("id") if name in frame.columns]
    return pl.DataFrame([*ids, *score(model, frame, reasons)]), absent_columns(model, frame.columns)


def _in_batches(answer: Callable[[pl.DataFrame], pl.DataFrame], frame: pl.DataFrame) -> list[pl.DataFrame]:
    if len(frame) <= BATCH:
        return [answer(frame)]
    with progress.bar("Scoring", len(frame)) as bar:

        def counted(batch: pl.DataFrame) -> pl.DataFrame:
            answers = answer(batch)
            bar.update(len(batch))
            return answers

        # A model's kernels use every core, but what comes between them does not, so two batches take turns.
        return run_all(counted, list(frame.iter_slices(BATCH)), n_threads=2)


def absent_columns(model: Model, columns: list[str]) -> list[str]:
    """The inputs that the model would use and the file does not have."""
    return [name for name in model.columns if name not in columns]


def _require(model: Model, columns: list[str]) -> None:
    def spelled(name: str) -> str:
        headings = model.profile.columns[name].headings
        return f"{name} (or {headings[0]})" if headings else name

    if absent := [spelled(name) for name in model.required if name not in columns]:
        raise UserError(f"The {model.task} model needs {' and '.join(absent)}. Add what is missing and try again.")
    if not set(model.columns) & set(columns):
        examples = ", ".join(model.columns[:5])
        raise UserError(f"The rows have none of the {model.task} model's inputs, such as {examples}. Check the header.")
