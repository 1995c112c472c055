"""From a predicted sub-grade to the range that it is likely to fall in, and the rates that go with it."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from loanforest.lending import months
from loanforest.lending.tasks.grade.stack import grade_index
from loanforest.models.columns import SUB_GRADES

# The range should hold 80% of later loans. Grading drifts, which costs about five points, so it is set for 85%.
TAILS = (0.075, 0.925)


@dataclass(frozen=True)
class Pricing:
    predicted: np.ndarray  # errors grow with the grade, so they are measured at several levels
    errors: np.ndarray  # the two tails' errors at each level
    rates: np.ndarray | None  # for each sub-grade; None if the loans gave no rates
    month: str

    @classmethod
    def fit(cls, predicted: np.ndarray, loans: pl.DataFrame) -> Self:
        """`predicted` must come from a model that was fitted before these loans."""
        errors = grade_index(loans) - predicted
        # A shift in these months is no longer an error once the model has learned them. The next may go either way.
        either_way = np.array([errors, errors - 2 * errors.mean()])
        groups = np.array_split(np.argsort(predicted, kind="stable"), int(np.clip(len(loans) // 300, 1, 8)))
        return cls(
            predicted=np.array([predicted[group].mean() for group in groups]),
            errors=np.array([np.quantile(either_way[:, group], TAILS) for group in groups]),
            rates=_latest_rates(loans),
            month=months.iso(loans.select(pl.col("issued").max()).item()),
        )

    def range(self, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The best, likely and worst sub-grade, counted from A1 = 1."""
        low, high = (predicted + np.interp(predicted, self.predicted, tail) for tail in self.errors.T)
        likely = np.rint(predicted)
        best, worst = np.minimum(np.ceil(low), likely), np.maximum(np.floor(high), likely)
        return best.clip(1).astype(int), likely.astype(int), worst.clip(max=len(SUB_GRADES)).astype(int)

    def covers(self, predicted: np.ndarray, loans: pl.DataFrame) -> np.ndarray:
        best, _, worst = self.range(predicted)
        actual = grade_index(loans)
        return (best <= actual) & (actual <= worst)

    def to_state(self) -> dict[str, Any]:
        return asdict(self)


def _latest_rates(loans: pl.DataFrame) -> np.ndarray | None:
    """Each sub-grade's rate in the last month that had one. A worse sub-grade is never cheaper."""
    priced = loans.with_columns(index=grade_index(loans)).drop_nulls("rate")
    if priced.is_empty():
        return None
    latest = pl.col("rate").filter(pl.col("issued") == pl.col("issued").max()).median()
    table = priced.group_by("index").agg(latest).sort("index")
    return np.maximum.accumulate(np.interp(np.arange(len(SUB_GRADES)) + 1, table["index"], table["rate"]))
