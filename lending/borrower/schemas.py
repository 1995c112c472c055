"""What a borrower tells us, and what they get back."""

from dataclasses import dataclass
from typing import Literal

from loanforest.lending.tasks.base import About

Level = Literal["good", "fair", "low", "very_low"]


@dataclass(frozen=True)
class Applicant:
    amount: float
    credit_score: float
    dti: float  # monthly debt payments, without mortgage or rent, as a percentage of monthly income
    income: float | None = None  # yearly; without it there is no price
    term: int = 36


@dataclass(frozen=True)
class Approval:
    probability: float
    average: float  # the share of all applications that became loans
    level: Level
    verdict: str
    outside: list[str]  # sentences; if there are any, the model has seen nobody like this and a page shows no figure
    model: About


@dataclass(frozen=True)
class Offer:
    sub_grade: str
    rate: float  # percent a year
    monthly_payment: float
    total_interest: float


@dataclass(frozen=True)
class Price:
    likely: Offer
    best: Offer
    worst: Offer
    coverage: float  # the share of held-out loans whose sub-grade fell between `best` and `worst`
    rates_month: str  # YYYY-MM: whose rates these are
    model: About


@dataclass(frozen=True)
class Reason:
    helps: bool
    text: str
    points: float  # its share of the gap to the average applicant's chance, as a signed fraction


@dataclass(frozen=True)
class Step:
    kind: Literal["amount", "debt", "score"]
    text: str  # such as "Ask for $7,500 instead"
    probability: float  # the chance that it would give


@dataclass(frozen=True)
class Grid:
    """The chance at the applicant's own debt. Their own amount and score are among the axes' values."""

    amounts: list[float]  # rising
    scores: list[float]  # falling
    chances: list[list[float]]  # [score][amount]


@dataclass(frozen=True)
class Answer:
    """When `approval.outside` says anything, only `nearest_amount` may be given."""

    approval: Approval
    price: Price | None
    price_note: str | None  # why there is no price
    reasons: list[Reason]  # up to three, the weightiest first
    steps: list[Step]  # the most helpful first
    grid: Grid | None
    nearest_amount: float | None = None  # one that the model has seen, when it has not seen the amount asked for
