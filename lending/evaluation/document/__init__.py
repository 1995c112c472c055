"""The model document: what a validation committee asks for beyond a task's own report. It holds aggregates only."""

from collections.abc import Callable

import numpy as np
import polars as pl

from loanforest.lending.evaluation.assessment import HeldOut
from loanforest.lending.evaluation.document import cutoffs, effects, fairness, segments, vintages
from loanforest.lending.modelling import features
from loanforest.lending.profile import Column, Known, Profile, Use
from loanforest.lending.reporting.charts import Format, Section, Table
from loanforest.lending.reporting.reports import Report

_ANSWERS: dict[str, tuple[str, Format]] = {
    "approval": ("Chance of approval", "percent"),
    "grade": ("Grade, from 1 for the best", "number"),
    "quality": ("Chance of default", "percent"),
    "survival": ("Chance of default", "percent"),
}


def complete(
    report: Report, profile: Profile, held_out: HeldOut, predict: Callable[[pl.DataFrame], np.ndarray]
) -> None:
    task, ranked = report["task"], [item["feature"] for item in report["importances"]]
    columns = list(dict.fromkeys([*features.columns_of(profile, ranked), *report["inputs"]]))
    sections = [_kept_out(profile, report), effects.section(profile, held_out.fitted, columns, predict, _ANSWERS[task])]
    if task != "survival":  # its held-out loans may still be running, so their outcomes are not a plain yes or no
        sections += segments.sections(profile, held_out, ranked)
    if task == "quality":
        sections += [*vintages.sections(profile, report["as_of"]), cutoffs.section(profile, held_out)]
    if task != "survival":
        report["fairness"], by_trait = fairness.assess(profile, task, held_out, ranked)
        sections += by_trait
    report["document"] = sections


def _kept_out(profile: Profile, report: Report) -> Section:
    def direction(name: str) -> str:
        more_is = profile.variable(name).more_is if name in profile.columns or name in profile.derived else None
        return f"more is {more_is}" if more_is else ""

    def source(name: str) -> str:
        return profile.derived[name].value if name in profile.derived else name

    used = [[item["label"], source(item["feature"]), direction(item["feature"])] for item in report["importances"]]
    unused = [
        [name, _why_not(column, report)]
        for name, column in profile.columns.items()
        if name not in report["inputs"] and column.use is not Use.FORM
    ]
    return Section(
        title="Inputs, and what was kept out",
        text=["A column that the profile does not list is never read."],
        tables=[
            Table(title="Inputs", columns=["Input", "From", "Direction declared"], rows=used),
            Table(title="Kept out", columns=["Column", "Why"], rows=unused),
        ],
    )


def _why_not(column: Column, report: Report) -> str:
    task = report["task"]
    if column.use is Use.PROTECTED:
        return column.why or "Protected: never an input"
    if column.role and column.use is not Use.INPUT and column.known is not Known.OUTCOME:
        return column.why or f"Kept for its role, {column.role}"
    if column.use is not Use.INPUT or task in column.not_for:
        return column.why or (
            "Known only afterwards" if column.known is Known.OUTCOME else "Not an input in the profile"
        )
    if column.known is Known.PRICING and task in ("approval", "grade"):
        return "Not known until the loan is priced"
    if task == "approval":
        return "Not known alike for approved and declined applications, or too seldom known"
    return "No values in the rows learned from" if column.name in report["missing_columns"] else "Too seldom known"
