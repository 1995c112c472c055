"""What a borrower tells us, and what they get back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from loanforest.lending.tasks.base import About

Level = Literal["good", "fair", "low", "very_low"]
Values = Mapping[str, Any]  # by column name, in a typed frame's units


@dataclass(frozen=True)
class Applicant:
    values: Values  # a question that was left unanswered has no key
    guessed: frozenset[str] = frozenset()  # the columns whose value stands in for a description


@dataclass(frozen=True)
class Chance:
    """Of approval or, where the lender's book has no decisions, of repaying."""

    probability: float
    average: float
    level: Level
    verdict: str
    model: About


@dataclass(frozen=True)
class Offer:
    """Each figure is None if the book or the form lacks what it needs."""

    grade: str
    rate: float | None = None  # percent a year
    monthly_payment: float | None = None
    total_interest: float | None = None
    apr: float | None = None  # percent a year, with the origination fee


@dataclass(frozen=True)
class Price:
    likely: Offer
    best: Offer
    worst: Offer
    fee: float | None  # taken out of the amount
    coverage: float | None  # the share of held-out loans whose grade fell between `best` and `worst`
    rates_month: str | None  # YYYY-MM: whose rates these are
    model: About


@dataclass(frozen=True)
class Reason:
    name: str  # of the model's input
    helps: bool
    fact: str  # such as "Credit score: 740"
    context: str  # how that compares


@dataclass(frozen=True)
class Step:
    changes: dict[str, float]  # the figures to type instead
    text: str  # such as "Ask for €7,500 instead"
    merit: float  # what `Estimator.merit` would then be


@dataclass(frozen=True)
class Grid:
    """The chance at other values of two answers. The applicant's own are among them."""

    row_name: str
    rows: list[float]  # the best first
    column_name: str
    columns: list[float]  # the best first
    chances: list[list[float]]  # [row][column]


@dataclass(frozen=True)
class Answer:
    chance: Chance | None = None
    price: Price | None = None
    price_note: str | None = None  # why a lender that has grades gives no price
    reasons: list[Reason] = field(default_factory=list)  # the weightiest first
    steps: list[Step] = field(default_factory=list)  # the most helpful first
    grid: Grid | None = None


@dataclass(frozen=True)
class NoEstimate:
    """The lender's record holds next to nobody like this, so any figure would be a guess."""

    causes: list[str]
    too_large: bool  # for the income
    nearest_amount: float | None  # one that the record does cover
