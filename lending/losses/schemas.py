"""What `loanforest losses --json` prints. Money is in the lender's currency, and every figure is scenario-weighted."""

from typing import Any, TypedDict

from loanforest.lending.reporting.reports import LeftOut


class Totals(TypedDict):
    loans: int
    balance: float
    default_12m: float  # principal expected to default, before recoveries and discounting
    default_lifetime: float
    cecl: float
    ifrs9: float


class Allowance(TypedDict):
    cecl: float
    ifrs9: float


class Check(TypedDict):
    month: str
    forecast: float
    happened: float
    error: float


class Followed(TypedDict):
    """The principal of the performing loans that defaulted, beside the forecast for the same months."""

    months: int
    complete: bool  # whether those are all the months asked about
    forecast: float
    happened: float
    error: float | None
    within_range: bool | None  # only if complete


class ScenarioResult(TypedDict):
    name: str
    weight: float
    default_multiplier: float
    months: int
    recovery_change: float
    cecl: float
    ifrs9: float


class Month(TypedDict):
    month: str
    exposure: float
    cash: float  # instalments and prepayments
    default: float
    loss: float  # after recoveries, not discounted


class Curve(TypedDict):
    """The share of a vintage's principal that has defaulted by each age, from 0; past `known_to`, with the forecast."""

    known_to: int
    share: list[float]


class Summary(TypedDict):
    as_of: str
    currency: str | None
    synthetic: bool
    performing: Totals
    book: Totals
    allowance: Allowance
    # Nine times in ten: the performing loans' default_12m and default_lifetime, and both allowances.
    range: dict[str, tuple[float, float]]
    by_stage: dict[str, Totals]
    by_grade: dict[str, Totals]
    by_vintage: dict[str, Totals]
    scenarios: list[ScenarioResult]
    months: list[Month]
    curves: dict[str, Curve]
    settings: dict[str, Any]
    checks: list[Check]
    followed: dict[str, Followed] | None  # with --as-of: for default_12m and default_lifetime
    left_out: list[LeftOut]
    notes: list[str]
