"""From a predicted grade to the range that it is likely to fall in, and the rates that go with it."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from loanforest.lending.evaluation import assessment
from loanforest.lending.evaluation.assessment import TARGET
from loanforest.lending.profile import Profile

# The range should hold 80% of later loans. Grading drifts, which costs about five points, so it is set for 85%.
TAILS = (0.075, 0.925)


@dataclass(frozen=True)
class Pricing:
    n_grades: int
    predicted: np.ndarray  # errors grow with the grade, so they are measured at several levels
    errors: np.ndarray  # the two tails' errors at each level
    rates: np.ndarray | None  # for each grade; None if the loans gave no rates
    month: str | None  # whose rates they are
    coverage: float | None = None  # the share of held-out loans that such a range held

    @classmethod
    def fit(cls, profile: Profile, predicted: np.ndarray, loans: pl.DataFrame) -> Self:
        """`predicted` must come from a model that had not seen these loans."""
        errors = loans[TARGET].to_numpy() - predicted
        # A shift in these months is no longer an error once the model has learned them. The next may go either way.
        either_way = np.array([errors, errors - 2 * errors.mean()])
        groups = np.array_split(np.argsort(predicted, kind="stable"), int(np.clip(len(loans) // 300, 1, 8)))
        levels = np.array([[predicted[group].mean()] for group in groups])
        tails = np.array([np.quantile(either_way[:, group], TAILS) for group in groups])
        ends = np.maximum.accumulate(levels + tails)  # a better prediction never has a worse end to its range
        dated = assessment.month_of(profile, loans)
        last = assessment.period(profile, loans)["last_month"]
        rates = _latest_rates(
            loans.select(TARGET, profile.role("rate", loans.columns), month=dated), len(profile.grades)
        )
        return cls(len(profile.grades), levels[:, 0], ends - levels, rates, last)

    def range(self, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The best, likely and worst grade, counted from 1."""
        low, high = (predicted + np.interp(predicted, self.predicted, tail) for tail in self.errors.T)
        likely = np.rint(predicted)
        best, worst = np.minimum(np.ceil(low), likely), np.maximum(np.floor(high), likely)
        return best.clip(1).astype(int), likely.astype(int), worst.clip(max=self.n_grades).astype(int)

    def covers(self, predicted: np.ndarray, actual: np.ndarray) -> np.ndarray:
        best, _, worst = self.range(predicted)
        return (best <= actual) & (actual <= worst)

    def to_state(self) -> dict[str, Any]:
        return asdict(self)


def _latest_rates(loans: pl.DataFrame, n_grades: int) -> np.ndarray | None:
    """Each grade's rate in the last month that had one. A worse grade is never cheaper."""
    priced = loans.drop_nulls("rate")
    if priced.is_empty():
        return None
    latest = pl.col("rate").filter(pl.col("month").eq_missing(pl.col("month").max())).median()
    table = priced.group_by(TARGET).agg(latest).sort(TARGET)
    return np.maximum.accumulate(np.interp(np.arange(n_grades) + 1, table[TARGET], table["rate"]))
