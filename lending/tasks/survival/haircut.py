"""What to expect of listings unlike any that the model has seen, where no test of it is possible.

A model of 2007 to 2011 is reported to have promised 10.6% for its picks among the loans of 2012 to 2016, which earned 6
to 7%. The cautious return assumes as much again: most of a loan's edge goes, and every loan earns a little less.
"""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import polars as pl

from loanforest.lending import months
from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.modelling.applicability import STALE_MONTHS

EDGE_KEPT = 1 / 3
DECLINE = 0.01


@dataclass(frozen=True)
class Caution:
    last_month: str
    largest_amount: float
    highest_rate: float
    longest_term: int
    average_return: float

    @classmethod
    def fit(cls, listings: pl.DataFrame, as_of: date | None, average_return: float) -> Self:
        issued, amount, rate, term = listings.select(pl.col("issued", "amount", "rate", "term").max()).row(0)
        return cls(months.iso(as_of or issued), amount, rate, term, average_return)

    def reasons(self, columns: list[str]) -> list[tuple[pl.Expr, str]]:
        """Each way in which a listing can be unlike the training data, as a test and in words."""
        last = months.parse(self.last_month)
        tests: dict[str, tuple[date | float, str]] = {
            "issued": (
                months.shift(last, STALE_MONTHS),
                f"listed over a year after the model's data ends ({last:%B %Y})",
            ),
            "amount": (self.largest_amount, f"larger than any loan learned from (${self.largest_amount:,.0f})"),
            "rate": (self.highest_rate, f"at a higher rate than any loan learned from ({self.highest_rate:g}%)"),
            "term": (self.longest_term, f"longer than any loan learned from ({self.longest_term} months)"),
        }
        return [(pl.col(name) > limit, why) for name, (limit, why) in tests.items() if name in columns]

    def apply(self, expected: Floats) -> Floats:
        return np.minimum(expected, self.average_return + EDGE_KEPT * (expected - self.average_return)) - DECLINE
