"""What an investor asks for, and what they get back."""

from dataclasses import dataclass
from typing import BinaryIO, TypedDict

import numpy as np
import polars as pl

from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.errors import UserError
from loanforest.lending.portfolio.simulation import Scenarios, Spread
from loanforest.lending.reporting import spreadsheet
from loanforest.lending.tasks.base import About

NOTE = 25.0
NOTE_LIMITS = 1, 40_000
LARGEST_BUDGET = 10_000_000


@dataclass(frozen=True)
class Order:
    """Money is in dollars. The caps for a grade and a state are percentages of the budget."""

    budget: float
    note: float = NOTE
    max_per_loan: float | None = None
    max_grade_percent: float | None = None
    max_state_percent: float | None = None

    def __post_init__(self) -> None:
        limits = {
            "note size": (self.note, *NOTE_LIMITS, "dollars"),
            "budget": (self.budget, self.note, LARGEST_BUDGET, "dollars, enough for a note"),
            "cap for a loan": (self.max_per_loan, self.note, LARGEST_BUDGET, "dollars, enough for a note"),
            "cap for a grade": (self.max_grade_percent, 1, 100, "percent"),
            "cap for a state": (self.max_state_percent, 1, 100, "percent"),
        }
        for name, (value, low, high, unit) in limits.items():
            if value is not None and not low <= value <= high:
                raise UserError(f"The {name} must be from {low:,.10g} to {high:,.10g} {unit}, but is {value:,.10g}.")

    def notes_in(self, dollars: Floats | float) -> Floats:
        return np.floor(np.asarray(dollars) / self.note + 1e-9)


class Summary(TypedDict):
    """Returns are annual and net."""

    budget: float
    invested: float
    loans: int
    listings: int
    expected_return: float  # the figure to lead with
    cautious: bool  # whether that is the cautious figure for any of the picks
    return_if_like_training: float
    return_if_edge_fades: float
    return_of_every_listing: float  # as much in each, so without choosing
    low: float  # these three are those of the `correlated` scenario
    high: float
    loss_probability: float
    scenarios: dict[str, Spread]
    warnings: list[str]
    model: About


@dataclass(frozen=True)
class Portfolio:
    ranked: pl.DataFrame  # every listing, best first, with its `row` in the file (from 1) and the dollars to `invest`
    summary: Summary
    draws: Scenarios

    @property
    def picks(self) -> pl.DataFrame:
        return self.ranked.filter(pl.col("invest") > 0)

    def write_csv(self, file: BinaryIO, *, every_listing: bool = False) -> None:
        rows = self.ranked if every_listing else self.picks
        in_cents = pl.col("invest", "rate", "amount", "left_to_fund").cast(pl.Decimal(38, 2))
        spreadsheet.write_csv(rows.with_columns(in_cents), file)
