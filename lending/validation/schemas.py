"""What an evaluation holds. It is all JSON types."""

from typing import Literal, TypedDict

from loanforest.lending.reporting.reports import LeftOut, Measured, Metric, Period
from loanforest.lending.tasks.base import About

Action = Literal["keep", "watch", "retrain"]


class Change(TypedDict):
    feature: str
    label: str
    new_categories: list[str]  # the first ten
    new_share: float
    blank_share: float
    usual_blank_share: float


class Comparison(TypedDict):
    version: int
    differences: dict[str, Metric]  # this version less that one, whose own figure is the baseline


class Evaluation(TypedDict):
    task: str
    version: int
    model: About
    evaluated: str
    files: list[str]
    rows: int
    data: Period  # the rows whose drift is measured: the new ones, or all if none is new
    seen: int  # rows that the model learned from, which are set apart
    judged: int  # rows behind `metrics`
    left_out: list[LeftOut]
    absent: list[str]  # inputs that the files lack
    drift: list[Measured]
    score_drift: float | None
    changes: list[Change]
    metrics: dict[str, Metric]  # each baseline is the model's own held-out figure
    comparison: Comparison | None
    action: Action
    verdict: str
