"""What an investor asks for, and what they get back. The command, the pages and the API all answer with `Summary`."""

from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict, Field

from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.errors import UserError
from loanforest.lending.portfolio.simulation import Spread
from loanforest.lending.profile import Profile
from loanforest.lending.reporting import spreadsheet
from loanforest.lending.reporting.money import money
from loanforest.lending.tasks.base import About

# In the profile's notes, so that they suit any currency.
NOTE_LIMITS = 1 / 25, 1_600
MAX_BUDGET = 400_000


class Setting(NamedTuple):
    label: str
    kind: str  # "money" or "percent"
    low: float
    high: float


def settings(profile: Profile) -> dict[str, Setting]:
    """Each field of an Order, with what it may be."""
    smallest, largest = (round(profile.note * limit, 6) for limit in NOTE_LIMITS)
    return {
        "budget": Setting("budget", "money", smallest, profile.note * MAX_BUDGET),
        "note": Setting("note size", "money", smallest, largest),
        "max_per_loan": Setting("cap for a loan", "money", smallest, profile.note * MAX_BUDGET),
        "max_grade_percent": Setting("cap for a grade", "percent", 1, 100),
        "max_state_percent": Setting(f"cap for a {region_word(profile)}", "percent", 1, 100),
    }


def region_word(profile: Profile) -> str:
    return profile.roles["region"].label.lower() if profile.has("region") else "region"


@dataclass(frozen=True)
class Order:
    """The caps for a grade and a state are percentages of the budget."""

    budget: float
    note: float
    max_per_loan: float | None = None
    max_grade_percent: float | None = None
    max_state_percent: float | None = None

    def problems(self, profile: Profile) -> dict[str, str]:
        found = {}
        for name, (label, kind, low, high) in settings(profile).items():
            if (value := getattr(self, name)) is None:
                continue
            if not low <= value <= high:
                ends = [money(end, profile.currency, None) if kind == "money" else f"{end:g}" for end in (low, high)]
                unit = " percent" * (kind == "percent")
                found[name] = f"The {label} must be from {ends[0]} to {ends[1]}{unit}, but is {value:,.15g}."
            elif kind == "money" and value < self.note < np.inf:
                found[name] = f"The {label} must cover at least one note of {money(self.note, profile.currency, None)}."
        return found

    def check(self, profile: Profile) -> None:
        if problems := self.problems(profile):
            raise UserError(" ".join(problems.values()))

    def notes_in(self, amount: Floats | float) -> Floats:
        return np.floor(np.asarray(amount) / self.note + 1e-9)


class Summary(BaseModel):
    """Returns are annual, net of fees, on the money invested."""

    model_config = ConfigDict(defer_build=True)

    budget: float
    invested: float
    currency: str | None
    loans: int
    listings: int
    expected_return: float = Field(description="Corrected by walk-forward testing, and cautious where it must be.")
    cautious: bool = Field(description="Whether any pick is unlike the training data. `warnings` says how.")
    return_if_like_training: float = Field(description="If every pick behaved like the loans learned from.")
    return_if_edge_fades: float = Field(description="If every pick were given the cautious figure.")
    return_of_every_listing: float = Field(description="Expected from an equal sum in every listing.")
    low: float = Field(description="Nine outcomes in ten lie between `low` and `high`, with correlated defaults.")
    high: float
    loss_probability: float
    scenarios: dict[str, Spread] = Field(description="`independent`, `correlated` and `recession`.")
    warnings: list[str]
    model: About


@dataclass(frozen=True)
class Portfolio:
    profile: Profile
    ranked: pl.DataFrame  # every listing, best first, with its `row` in the file (from 1) and the sum to `invest`
    summary: Summary
    draws: dict[str, Floats]  # for each scenario

    @property
    def picks(self) -> pl.DataFrame:
        return self.ranked.filter(pl.col("invest") > 0)

    def write_csv(self, file: BinaryIO, *, every_listing: bool = False) -> None:
        rows = self.ranked if every_listing else self.picks
        in_cents = pl.col("invest", "rate", "amount", "left_to_fund").cast(pl.Decimal(38, 2))
        spreadsheet.write_csv(rows.with_columns(in_cents), file)
