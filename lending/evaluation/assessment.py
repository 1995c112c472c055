"""Putting a task's findings together into its report."""

from dataclasses import dataclass

import polars as pl

from loanforest.lending import store
from loanforest.lending.evaluation import drift
from loanforest.lending.evaluation.holdout import Selection, period
from loanforest.lending.reporting.charts import Section
from loanforest.lending.reporting.reports import Measured, Metric, Report


@dataclass(frozen=True)
class Findings:
    """What a task learned by fitting on the earlier months and scoring the later ones."""

    metrics: dict[str, Metric]
    baseline: str
    importances: list[Measured]
    verdict: str
    sections: list[Section]


def report(
    title: str, selection: Selection, earlier: pl.DataFrame, later: pl.DataFrame, asked: list[str], findings: Findings
) -> Report:
    """`asked` names the features that the task wanted; those that it got are the ones with an importance."""
    used = [item["feature"] for item in findings.importances]
    shifts = drift.drift(earlier, later, used)
    return Report(
        task=selection.task,
        title=title,
        synthetic=store.is_synthetic(),
        data=period(selection.rows),
        fitted=period(earlier),
        held_out=period(later),
        left_out=selection.left_out,
        missing_columns=drift.missing_columns(asked, used),
        metrics=findings.metrics,
        baseline=findings.baseline,
        importances=findings.importances,
        drift=shifts,
        verdict=f"{findings.verdict} {drift.drift_verdict(shifts)}",
        sections=findings.sections,
    )
