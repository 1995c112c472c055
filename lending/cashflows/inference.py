"""Each loan's history, inferred from what a book keeps of it: totals or dates, but no record of single payments.

A defaulted loan missed the instalment after its last one. The number that it paid comes from the first of these that
the book gives: its payment totals, its last payment's month, the month `ended` less the reporting lag, the principal
repaid. A late loan counts as a default where its payments date one; the reporting lag censors nearly all of those.

A repaid loan ended in the month `ended`, or else where instalments plus the scheduled balance come nearest to what it
paid, or else with its last payment. With none of them it ran its term.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from loanforest.lending.cashflows import amortization
from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.cashflows.histories import CENSORED, DEFAULTED, PREPAID, Histories, Ints
from loanforest.lending.months import number
from loanforest.lending.profile import SNAPSHOT, Profile

NEEDED_ROLES = ("issued", "amount", "term", "status")
DATING_ROLES = ("ended", "last_payment", "total_payment", "principal_received", "written_off")  # one is needed
_ROLES = (
    *(*NEEDED_ROLES, *DATING_ROLES, "funded_amount", "rate"),
    *("interest_received", "late_fees", "recoveries", "collection_fees"),
)

_LENT = pl.coalesce("funded_amount", "amount")
_RUNNING = pl.col("status").is_in(["running", "grace", "late"])
_REPAID, _DEFAULTED = pl.col("status") == "repaid", pl.col("status") == "defaulted"


def columns(profile: Profile) -> list[str]:
    """What to ask the store for."""
    return [*profile.names(*_ROLES), SNAPSHOT]


def lacking(profile: Profile, *also: str) -> str | None:
    """In words, the roles without which there are no histories, and any of `also`, that the profile lacks."""
    absent = [role for role in (*NEEDED_ROLES, *also) if not profile.has(role)]
    parts = [f"the role{'s' * (len(absent) > 1)} {', '.join(absent)}"] if absent else []
    if not profile.names(*DATING_ROLES):
        parts.append(f"one of the roles that date a default ({', '.join(DATING_ROLES)})")
    return ", and ".join(parts) or None


def exclusions(profile: Profile, loans: pl.DataFrame) -> pl.Series:
    """For each loan, why its history cannot be inferred without bias, or null."""
    horizon = pl.col("term").clip(upper_bound=profile.outcome_months)
    # The month that a file describes is itself inferred, and can be early.
    young = (number("issued") + horizon > number("snapshot") + (horizon // 6).clip(upper_bound=6)).fill_null(False)
    dated = pl.any_horizontal(pl.col(DATING_ROLES).is_not_null())
    reasons = {
        "The month of issue is unknown": pl.col("issued").is_null(),
        "The status is unknown": pl.col("status").is_null(),
        "Cancelled": pl.col("status") == "cancelled",
        "The term is unknown": pl.col("term").fill_null(0) < 1,
        "The amount lent is unknown or zero": _LENT.fill_null(0) <= 0,
        "Its file has no payment totals or dates to place a default by": (_DEFAULTED.any() & ~dated.any()).over(
            "snapshot"
        ),
        "Its term had not run, in a file of ended loans only, which holds just the early endings": young
        & ~(_RUNNING.any().over("snapshot", young) | _RUNNING.any().over("issued")),
    }
    kind = pl.Enum(list(reasons))
    first = pl.coalesce(pl.when(test).then(pl.lit(reason, kind)) for reason, test in reasons.items())
    return profile.by_role(loans, *_ROLES, "snapshot").select(reason=first).to_series()


def infer(profile: Profile, loans: pl.DataFrame, *, count_recoveries: bool = False) -> Histories:
    """The histories of loans that have no `exclusions`.

    `count_recoveries` reads `total_payment` as instalments, as Lennon's study does.
    """
    book = _figures(profile.by_role(loans, *_ROLES, "snapshot"), count_recoveries)
    issued, term, rate = book["issued"], book["term"], np.nan_to_num(book["rate"])
    repaid, defaulted, running = book["repaid"], book["defaulted"], book["running"]

    paid = _instalments_paid(book, rate, profile.reporting_lag)
    failed = defaulted | (book["late"] & ~np.isnan(paid))
    months = np.clip(np.where(repaid, _payoff_month(book), paid + 1), 1, term)
    if (undated := defaulted & np.isnan(months)).any():  # leaving them out would make the book look safer
        shares = (months / term)[defaulted & ~undated]
        months[undated] = np.ceil(term[undated] * (np.median(shares) if len(shares) else 0.5))
    months = np.where(np.isnan(months), term, months)
    ending = np.select([failed, repaid & (months < term)], [DEFAULTED, PREPAID], CENSORED)

    watched = _watched(issued, term, book["snapshot"], running, paid, profile.reporting_lag)
    if profile.outcome_months and not np.any(months[defaulted] > profile.outcome_months):
        watched = np.minimum(watched, profile.outcome_months)  # the book follows its loans no further
    seen = (ending != CENSORED) & (months <= watched)
    # A loan that paid erratically went on for longer than its totals suggest, and its ending came out later.
    came_out = _first_known(book["ended"], book["last_payment"] + profile.reporting_lag * failed, 0.0)
    found = Histories(
        profile,
        issued,
        term,
        rate,
        months=np.where(seen, months, watched).astype(np.int32),
        ending=np.where(seen, ending, CENSORED).astype(np.int32),
        watched=watched,
        public=np.where(seen, np.fmin(came_out, book["snapshot"]), 0).astype(np.int32),
        extras=book["fees"],
    )
    recovered = _first_known(book["recovered"], profile.recovery_rate * found.defaulted_balance())
    return replace(found, extras=np.where(seen | (watched == term), book["fees"] + recovered, 0.0))


def _figures(loans: pl.DataFrame, count_recoveries: bool) -> dict[str, NDArray]:
    """Money for each unit lent, and months as numbers. Unknown is NaN."""
    from_total = pl.col("total_payment") - pl.sum_horizontal("late_fees", "recoveries")
    received = pl.coalesce(pl.col("principal_received") + pl.col("interest_received"), from_total)
    owed = pl.coalesce(_LENT - pl.col("principal_received"), pl.when(pl.col("written_off") > 0).then("written_off"))
    # A blank says "never paid" only in a file whose repaid loans show that it records last payments.
    recorded = pl.col("last_payment").is_not_null()
    recording = (recorded.any() & ((recorded & _REPAID).sum() >= 0.9 * _REPAID.sum())).over("snapshot")
    figures = loans.select(
        number("issued"),
        pl.col("term").cast(pl.Int32),
        pl.col("rate").cast(pl.Float64),
        *(number(name).cast(pl.Float64) for name in ("last_payment", "snapshot")),
        ended=pl.when(~_RUNNING).then(number("ended").cast(pl.Float64)),
        received=(pl.coalesce("total_payment", received) if count_recoveries else received) / _LENT,
        owed=owed / _LENT,
        fees=pl.sum_horizontal("late_fees", -pl.col("collection_fees").abs()) / _LENT,
        recovered=pl.when(pl.col("recoveries").count().over("snapshot") > 0).then(
            pl.col("recoveries").fill_null(0) / _LENT
        ),
        never_paid=recording & ~recorded,
        repaid=_REPAID,
        defaulted=_DEFAULTED,
        late=pl.col("status") == "late",
        running=_RUNNING,
    )
    return {column.name: column.to_numpy() for column in figures}


def _instalments_paid(book: dict[str, NDArray], rate: Floats, lag: int) -> Floats:
    issued, term = book["issued"], book["term"]
    paid = _first_known(
        np.round(book["received"] / amortization.instalment(book["rate"], term)),
        book["last_payment"] - issued,
        book["ended"] - lag - 1 - issued,
    )
    rows = np.flatnonzero(np.isnan(paid) & ~np.isnan(book["owed"]))
    rate, term = rate[rows], term[rows]
    paid[rows] = _nearest_month(lambda month: -amortization.balance(rate, term, month), -book["owed"][rows], 0, term)
    return np.where(np.isnan(paid) & book["never_paid"], 0, paid)


def _payoff_month(book: dict[str, NDArray]) -> Floats:
    """An interest-free loan pays the same total whenever it ends, so its totals say nothing."""
    month = book["ended"] - book["issued"]
    rows = np.flatnonzero(book["repaid"] & np.isnan(month) & ~np.isnan(book["received"]) & (book["rate"] > 0))
    rate, term = book["rate"][rows], book["term"][rows]
    instalment = amortization.instalment(rate, term)
    month[rows] = _nearest_month(
        lambda month: month * instalment + amortization.balance(rate, term, month), book["received"][rows], 1, term
    )
    return _first_known(month, book["last_payment"] - book["issued"])


def _nearest_month(rising: Callable[[Floats], Floats], wanted: Floats, first: int, term: Ints) -> Floats:
    """By bisection, the month from `first` to the term in which a figure that grows with age is nearest to `wanted`."""
    low, high = np.full(len(term), float(first)), term.astype(np.float64)
    for _ in range(int(term.max(initial=0)).bit_length()):
        middle = (low + high) // 2
        enough = rising(middle) >= wanted
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return np.where(wanted - rising(low) <= rising(high) - wanted, low, high)


def _watched(issued: Ints, term: Ints, snapshot: Floats, running: NDArray, paid: Floats, lag: int) -> Ints:
    """Months on view. Where no loan of the file or of the month still runs, nothing is left to come out."""
    paid_up_to = (issued + paid)[running & ~np.isnan(paid)]
    implied = np.median(paid_up_to).round() if len(paid_up_to) else issued.max(initial=0)
    cut_off = _first_known(snapshot, implied) - lag
    unfinished = np.isin(cut_off, np.unique(cut_off[running])) | np.isin(issued, np.unique(issued[running]))
    return np.where(unfinished, np.clip(cut_off - issued, 0, term), term).astype(np.int32)


def _first_known(values: Floats, *others: Floats | float) -> Floats:
    for other in others:
        values = np.where(np.isnan(values), other, values)
    return values
