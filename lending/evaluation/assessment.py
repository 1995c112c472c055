"""Putting a task's findings together into its report."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from loanforest.lending import months, store
from loanforest.lending.evaluation import drift
from loanforest.lending.evaluation.holdout import Selection
from loanforest.lending.modelling import features
from loanforest.lending.profile import Profile, Use
from loanforest.lending.reporting.charts import Section
from loanforest.lending.reporting.reports import Measured, Metric, Period, Report

TARGET = "_target"  # a row's answer: approved, defaulted, or the grade counted from 1
MONTH = "_month"  # where a task dates its rows in a way of its own


@dataclass(frozen=True)
class Findings:
    """What a task learned by fitting on the training rows and scoring the test rows."""

    metrics: dict[str, Metric]
    baseline: str
    importances: list[Measured]
    verdict: str
    sections: list[Section]


@dataclass(frozen=True)
class HeldOut:
    """What the model document is made from. Both frames have the model's columns and `document_columns`."""

    fitted: pl.DataFrame  # the rows that the saved model learned from
    test: pl.DataFrame
    truth: np.ndarray
    predicted: np.ndarray  # by a model that had not seen the row


def document_columns(profile: Profile) -> list[str]:
    """What to read beside a task's inputs: the columns with a role, and the protected ones."""
    return [name for name, column in profile.stored.items() if column.role or column.use is Use.PROTECTED]


def month_of(profile: Profile, rows: pl.DataFrame) -> pl.Series:
    """Each row's month, or null."""
    if MONTH in rows.columns:
        return rows[MONTH]
    return profile.by_role(rows, "issued", "applied", "listed").select(pl.coalesce(pl.all())).to_series()


def period(profile: Profile, rows: pl.DataFrame) -> Period:
    dated = month_of(profile, rows).drop_nulls().sort()
    first, last = (months.iso(dated[end]) if len(dated) else None for end in (0, -1))
    return Period(first_month=first, last_month=last, rows=len(rows))


def report(
    profile: Profile,
    title: str,
    selection: Selection,
    train: pl.DataFrame,
    test: pl.DataFrame,
    asked: list[str],
    findings: Findings,
    folds: int = 0,
) -> Report:
    """`asked` names the features that the task wanted; those that it got are the ones with an importance.

    With cross-validation, give the number of `folds`, and all the rows as both `train` and `test`.
    """
    used = [item["feature"] for item in findings.importances]
    shifts = [] if folds else drift.measure(profile, drift.references(profile, train, used), test)
    unused = [name for name in features.columns_of(profile, asked) if name not in features.columns_of(profile, used)]
    rows = selection.rows
    return Report(
        task=selection.task,
        title=title,
        synthetic=store.is_synthetic(),
        as_of=None,
        data=period(profile, rows),
        fitted=period(profile, train),
        held_out=period(profile, test),
        folds=folds,
        left_out=selection.left_out,
        inputs=features.columns_of(profile, used),
        missing_columns=[name for name in unused if name not in rows.columns or not rows[name].count()],
        metrics=findings.metrics,
        baseline=findings.baseline,
        importances=findings.importances,
        drift=shifts,
        verdict=f"{findings.verdict} {drift.verdict(shifts)}".strip(),
        sections=findings.sections,
        document=[],
        fairness=[],
    )
