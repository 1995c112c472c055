"""Credit models from a lender's own loan book.

    import loanforest

    loanforest.load("book.csv")
    loanforest.train()
    answers = loanforest.predict("quality", applications)

These are the `loanforest` command's own steps, and give its numbers. Data and models are kept in the folder that the
environment variable LOANFOREST_HOME names. The lender is the one that `loanforest init FILE` described there, or else
Lending Club, for which starter models answer until you train your own.

A task is "approval" (will the application become a loan?), "grade" (which grade?), "quality" (will it default?) or
"survival" (when, and what will it return?). Rows are a path, or a pandas or polars frame with a file's headings and
units. Every mistake of yours raises `UserError`, whose message names the cause and the remedy.
"""

from __future__ import annotations

import warnings
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, overload

from loanforest.lending.errors import UserError

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

    from loanforest.lending.losses.schemas import Summary
    from loanforest.lending.store import Loaded
    from loanforest.lending.validation.schemas import Evaluation

    Rows: TypeAlias = str | PathLike[str] | pd.DataFrame | pl.DataFrame

__all__ = ["UserError", "evaluate", "load", "losses", "predict", "report", "train"]

# On a processor without AVX2, polars warns and then dies with "Illegal instruction". Stop at the warning, which names
# the cure. That runtime is not installed for everyone, because polars prefers it and it is slower.
warnings.filterwarnings("error", "Missing required CPU features", RuntimeWarning)


def load(*files: Rows) -> list[Loaded]:
    """Store loans, rejections or applications with their decisions. What overlaps with stored rows counts once.

    Each file goes in whole or not at all. Returns what became of each: the rows `added`, `updated` and `skipped`.
    """
    from loanforest.lending import store
    from loanforest.lending.profile import current_profile

    return [store.load(current_profile(), rows) for rows in files]


def train(
    *tasks: str, model: Literal["blend", "forest", "scorecard"] = "blend", as_of: str | None = None
) -> dict[str, dict[str, Any]]:
    """Train these tasks on the stored data or, with none named, all that it allows.

    Each model is saved as a new version, and put to use unless it fails to beat chance or rests on too little. That,
    and a task that is skipped, give a warning. `model` is for approval and quality. `as_of`, as "YYYY-MM", uses only
    what was known at that month's end. Returns each trained task's `report`.
    """
    from loanforest.lending import months
    from loanforest.lending.profile import current_profile
    from loanforest.lending.tasks import training
    from loanforest.lending.tasks.base import Options

    reports = {}
    for trained in training.train_all(tasks, Options(current_profile(), months.given(as_of), model=model)):
        if trained.problem:
            warnings.warn(trained.outcome, stacklevel=2)
        if trained.model:
            reports[trained.task] = report(trained.task, trained.version)
    return reports


def predict(task: str, rows: Rows, reasons: bool = False, version: int | None = None) -> Any:
    """One row of answers for each of `rows`, in order, led by `id` if they have one.

    The columns are `probability` for approval; `sub_grade` and `grade_index` (1 is the best) for grade;
    `charge_off_probability` for quality; `default_probability`, `expected_return` and more for survival. All are
    fractions. The last, `note`, says when a row has gaps or is unlike the training data. `reasons` adds `reason_1` to
    `reason_4`. `version` is a saved version, in place of the one in use.

    A pandas frame gives a pandas frame with the same index, and anything else a polars frame. Either has `attrs`, a
    dictionary with the `version` that answered and its `description`.
    """
    from loanforest.lending import frames, tasks
    from loanforest.lending.tasks import scoring

    model = tasks.current(task, version)
    return frames.like(rows, scoring.score_source(model, rows, reasons)[0], dict(model.about()))


def report(task: str, version: int | None = None) -> dict[str, Any]:
    """How good a model is, and what it learned from, as plain data.

    `metrics` has each held-out measure's `value`, its 95% interval (`low`, `high`) and a `baseline`. `inputs` names the
    columns that the model reads, `importances` and `drift` rank them, `left_out` counts the rows not used by reason,
    `fairness` has each protected group's approval rate, and `verdict` is the conclusion in words.
    """
    from loanforest.lending import tasks

    return tasks.report(task, version)


def evaluate(task: str, rows: Rows | list[Rows], version: int | None = None, against: int | None = None) -> Evaluation:
    """Check a saved model on later rows, which are not stored. Give a list where decisions come in two files.

    `drift` and `score_drift` are population stability indexes. Where rows have outcomes, and are new to the model and
    old enough to judge, `metrics` is filled as in `report`. `action` is "keep", "watch" or "retrain", and `verdict`
    says why. `against` is another version, and fills `comparison` with paired differences.
    """
    from loanforest.lending.validation import evaluation

    return evaluation.evaluate(task, rows if isinstance(rows, list) else [rows], version, against)


@overload
def losses(as_of: str | None = None, *, by_loan: Literal[False] = False) -> Summary: ...
@overload
def losses(as_of: str | None = None, *, by_loan: Literal[True]) -> pl.DataFrame: ...
def losses(as_of: str | None = None, *, by_loan: bool = False) -> Summary | pl.DataFrame:
    """Expected losses on the stored loans that are still running. It needs no `train`, and saves nothing.

    `performing` has the `loans`, their `balance`, and the principal expected to default (`default_12m` and
    `default_lifetime`, before recoveries and discounting). `allowance` has `cecl` and `ifrs9`, and `range` what should
    hold nine times in ten. `as_of`, as "YYYY-MM", fits on what was known then, and fills `followed` with what happened.
    With `by_loan`, it returns a polars frame of every running loan, from which the totals add up.
    """
    from loanforest.lending import months
    from loanforest.lending.losses.forecast import forecast
    from loanforest.lending.profile import current_profile

    found = forecast(current_profile(), months.given(as_of))
    return found.loans if by_loan else found.summary
