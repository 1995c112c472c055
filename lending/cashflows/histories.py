"""When and how each loan ended, inferred from its totals, as far as that was known at a date.

The files hold no payment history. A repaid loan ended in the month where instalments plus the scheduled balance come
nearest to what it paid. A charged-off or late loan paid that sum's worth of instalments and defaulted the next month.
A default takes four months to become known, so every loan is watched only until four months before the date: any
later, and prepayments would be counted while the defaults beside them were not. That also hides nearly all late
loans, whose first missed instalment is more recent.
"""

from dataclasses import dataclass, fields

import numpy as np
import polars as pl
from numpy.typing import NDArray

from loanforest.lending.cashflows import amortization
from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.months import REPORTING_LAG, number
from loanforest.models.columns import TERMS, schema

Ints = NDArray[np.int32]

CENSORED, DEFAULTED, PREPAID = 0, 1, 2  # a loan that ran its full term is censored at its term
_NEVER = 10**6

COLUMNS = (
    *("issued", "amount", "funded_amount", "term", "rate", "status", "last_payment", "snapshot"),
    *("total_payment", "principal_received", "interest_received", "late_fees", "recoveries", "collection_fees"),
)


@dataclass(frozen=True)
class Histories:
    """One entry a loan. Calendar months are numbered as by `month_number`; the others are ages."""

    issued: Ints
    term: Ints
    rate: Floats
    months: Ints  # the month of the ending, or the last month watched
    ending: Ints
    watched: Ints  # how long the loan would have been watched had it not ended; at most its term
    public: Ints  # the calendar month by which the ending had become known
    extras: Floats  # late fees and recoveries less collection fees, per $1

    def __len__(self) -> int:
        return len(self.issued)

    def __getitem__(self, rows: NDArray | slice) -> "Histories":
        return Histories(*(getattr(self, field.name)[rows] for field in fields(self)))

    @staticmethod
    def join(parts: "list[Histories]") -> "Histories":
        return Histories(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(Histories)))

    def known_at(self, month: int) -> "Histories":
        """The same loans as seen at that month's end. Those too young to say anything have 0 `months`."""
        watched = np.clip(month - REPORTING_LAG - self.issued, 0, self.watched).astype(np.int32)
        seen = (self.ending != CENSORED) & (self.months <= watched) & (self.public <= month)
        return Histories(
            self.issued,
            self.term,
            self.rate,
            months=np.where(seen, self.months, watched),
            ending=np.where(seen, self.ending, CENSORED),
            watched=watched,
            public=np.where(seen, self.public, 0),
            extras=np.zeros(len(self)),  # the files do not say when these arrived
        )


def usable(loans: pl.DataFrame) -> pl.DataFrame:
    """The loans whose history can be inferred without bias, with every column that `infer` reads."""
    absent = schema([name for name in COLUMNS if name not in loans.columns])
    loans = loans.with_columns(pl.lit(None, kind).alias(name) for name, kind in absent.items())
    has_record = _running() | _received().is_not_null() | pl.col("last_payment").is_not_null()
    loans = loans.filter(
        pl.col("issued").is_not_null(),
        pl.col("term").is_in(TERMS),
        pl.col("rate") > 0,
        _lent() > 0,
        pl.col("status").is_not_null(),
        has_record,
    )
    # An export of finished loans alone keeps, of its young loans, just those that ended early.
    young = (number("issued") + pl.col("term") > number("snapshot") + 6).fill_null(False)
    return loans.filter(~young | _running().any().over("snapshot", young))


def infer(loans: pl.DataFrame, *, count_recoveries: bool = False) -> Histories:
    """The histories of `usable` loans. `count_recoveries` reads `total_payment` as instalments, as Lennon does."""
    received = pl.coalesce(pl.col("total_payment") / _lent(), _received()) if count_recoveries else _received()
    extras = pl.sum_horizontal("late_fees", "recoveries", -pl.col("collection_fees")) / _lent()
    issued, last_payment, snapshot, term, rate, paid_in, extra, repaid, failed, running = (
        column.to_numpy()
        for column in loans.select(
            number("issued"),
            number("last_payment").cast(pl.Float64),
            number("snapshot").cast(pl.Float64),
            pl.col("term").cast(pl.Int32),
            pl.col("rate").cast(pl.Float64),
            paid_in=received.cast(pl.Float64),
            extra=extras.cast(pl.Float64),
            repaid=pl.col("status") == "paid",
            failed=pl.col("status").is_in(["charged_off", "default", "late"]),
            running=_running(),
        )
    )
    undated = np.isnan(paid_in)
    instalments = np.where(undated, last_payment - issued, np.round(paid_in / amortization.instalment(rate, term)))
    payoff = np.where(undated, last_payment - issued, _payoff_month(rate, term, paid_in))
    months = np.clip(np.nan_to_num(np.where(repaid, payoff, instalments + 1), nan=_NEVER), 1, term)
    ending = np.select([failed, repaid & (months < term)], [DEFAULTED, PREPAID], CENSORED)

    watched = _watched(issued, term, snapshot, running, instalments)
    seen = (ending != CENSORED) & (months <= watched)
    # A loan that paid erratically went on for longer than its totals suggest, and its ending came out later.
    public = np.fmin(np.nan_to_num(last_payment) + REPORTING_LAG * failed, snapshot)
    return Histories(
        issued,
        term,
        rate,
        months=np.where(seen, months, watched).astype(np.int32),
        ending=np.where(seen, ending, CENSORED).astype(np.int32),
        watched=watched,
        public=np.where(seen, public, 0).astype(np.int32),
        extras=np.where(seen | (watched == term), extra, 0.0),
    )


def _watched(issued: Ints, term: Ints, snapshot: Floats, running: NDArray, instalments: Floats) -> Ints:
    """Months on view in the file. A file in which no loan still runs has nothing left to come out."""
    paid_up_to = (issued + instalments)[running & ~np.isnan(instalments)]
    implied = np.median(paid_up_to).round() if len(paid_up_to) else issued.max(initial=0)
    cut_off = np.where(np.isnan(snapshot), implied, snapshot) - REPORTING_LAG
    unfinished = np.isin(cut_off, np.unique(cut_off[running]))
    return np.where(unfinished, np.clip(cut_off - issued, 0, term), term).astype(np.int32)


def _payoff_month(rate: Floats, term: Ints, paid_in: Floats) -> Floats:
    """Instalments plus balance grow with every month, so the nearest month is found by halving."""
    instalment = amortization.instalment(rate, term)

    def cost(month: NDArray) -> Floats:
        return month * instalment + amortization.balance(rate, term, month)

    low, high = np.ones(len(term)), term.astype(np.float64)
    for _ in range(amortization.LONGEST_TERM.bit_length()):
        middle = (low + high) // 2
        enough = cost(middle) >= paid_in
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return np.where(paid_in - cost(low) <= cost(high) - paid_in, low, high)


def _lent() -> pl.Expr:
    return pl.coalesce("funded_amount", "amount")


def _running() -> pl.Expr:
    return pl.col("status").is_in(["current", "grace", "late"])


def _received() -> pl.Expr:
    """Principal and interest per $1."""
    from_total = pl.col("total_payment") - pl.sum_horizontal("late_fees", "recoveries")
    return pl.coalesce(pl.col("principal_received") + pl.col("interest_received"), from_total) / _lent()
