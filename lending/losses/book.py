"""The stored loans in a month: their histories so far, and each running loan's age, balance and arrears."""

from collections import Counter
from dataclasses import dataclass, fields
from datetime import date

import numpy as np
import polars as pl
from numpy.typing import NDArray

from loanforest.lending import months, store
from loanforest.lending.cashflows import amortization, inference
from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.cashflows.histories import CENSORED, DEFAULTED, Histories, Ints
from loanforest.lending.errors import NotEnoughData
from loanforest.lending.modelling import features
from loanforest.lending.profile import SNAPSHOT, Known, Profile

DAYS_A_MONTH = 30
MIN_RECOVERED = 20  # defaults old enough to have had their recoveries, below which the profile's rate stands
RECOVERY_MONTHS = 12
_ROLES = ("id", "grade", "grade_group", "outstanding", "days_late")


@dataclass(frozen=True)
class Running:
    """One entry for each loan that is on the book."""

    row: NDArray[np.intp]  # its place among all the loans
    age: Ints  # instalments due so far; at most the term less one
    balance: Floats
    days_late: Ints

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, rows: NDArray) -> "Running":
        return Running(*(getattr(self, field.name)[rows] for field in fields(self)))


def inputs(profile: Profile) -> list[str]:
    """Whether a loan was within policy is no input elsewhere, as no listing is outside it. A book's loans can be."""
    return list(dict.fromkeys([*features.inputs(profile, "survival", Known.PRICING), *profile.names("in_policy")]))


@dataclass(frozen=True)
class Book:
    profile: Profile
    loans: pl.DataFrame
    histories: Histories  # with hindsight, if `month` is before the book's own
    lent: Floats
    month: int
    last_month: int  # that the book's files describe
    left_out: Counter[str]  # running loans that cannot be forecast, by reason

    @classmethod
    def read(cls, profile: Profile, as_of: date | None) -> "Book":
        if lacking := inference.lacking(profile):
            raise NotEnoughData(
                f"Expected losses need {lacking}. If the book has such columns, give them their `role` in profile.toml "
                "and load it again."
            )
        store.require_loans()
        wanted = [*features.columns_of(profile, inputs(profile)), *profile.names(*_ROLES), *inference.columns(profile)]
        loans = store.loans(profile, list(dict.fromkeys(wanted)))
        reasons = inference.exclusions(profile, loans)
        ended = (
            profile.by_role(loans, "status").to_series().is_in(["repaid", "defaulted", "cancelled"]).fill_null(False)
        )
        left_out = Counter(
            dict(reasons.filter(~ended).drop_nulls().cast(pl.String).value_counts(sort=True).iter_rows())
        )
        if reasons.count():
            loans = loans.filter(reasons.is_null())
        if loans.is_empty():
            raise NotEnoughData(f"No loan's history can be worked out. The commonest cause: {reasons.mode()[0]}.")
        last = loans.select(months.number(SNAPSHOT).max()).item()
        month = last if as_of is None else months.month_number(as_of)
        if month > last:
            raise NotEnoughData(
                f"The book ends in {months.month_name(last)}. Give that --as-of, an earlier one, or none."
            )
        # Looking back, even the latest endings are wanted, which are otherwise censored for the reporting lag.
        later = pl.col(SNAPSHOT).dt.offset_by(f"{profile.reporting_lag}mo")
        histories = inference.infer(profile, loans.with_columns(later) if month < last else loans)
        lent = profile.by_role(loans, "funded_amount", "amount").select(pl.coalesce(pl.all())).to_series().to_numpy()
        return cls(profile, loans, histories, lent, month, last, left_out)

    @property
    def looks_back(self) -> bool:
        return self.month < self.last_month

    def known(self) -> Histories:
        return self.histories.known_at(self.month) if self.looks_back else self.histories

    def running(self) -> Running:
        return running_at(self.histories, self.lent, self.month) if self.looks_back else self._as_recorded()

    def _as_recorded(self) -> Running:
        profile, thresholds = self.profile, self.profile.losses
        status, word = pl.col("status"), self.loans[profile.roles["status"].name]
        roles = ("status", "snapshot", "issued", "last_payment", "days_late", "outstanding", "principal_received")
        loans = profile.by_role(self.loans, *roles).with_columns(
            lent=self.lent, in_default=word.is_in(thresholds.on_book)
        )
        unpaid = DAYS_A_MONTH * (months.number("snapshot") - months.number("last_payment") - 1)
        by_status = (
            pl.when(status == "late")
            .then(pl.max_horizontal(unpaid, DAYS_A_MONTH))
            .when(status == "grace")
            .then(1)
            .otherwise(0)
        )
        recorded = pl.when(pl.col("days_late") > 0).then("days_late").otherwise(by_status)
        found = (
            loans.with_row_index("row")
            .filter(status.is_in(["running", "grace", "late"]) | pl.col("in_default"))
            .select(
                "row",
                age=(months.number("snapshot") - months.number("issued")).clip(0),
                balance=pl.coalesce("outstanding", pl.col("lent") - pl.col("principal_received")).clip(0),
                days_late=pl.max_horizontal(recorded, pl.col("in_default") * thresholds.default_days).cast(pl.Int32),
            )
        )
        row, age, balance, days_late = (column.to_numpy() for column in found)
        rate, term = self.histories.rate[row], self.histories.term[row]
        paid = np.clip(age - days_late // DAYS_A_MONTH, 0, term - 1)
        balance = np.where(np.isnan(balance), self.lent[row] * amortization.balance(rate, term, paid), balance)
        return Running(row.astype(np.intp), np.minimum(age, term - 1).astype(np.int32), balance, days_late)

    def recovery_rate(self) -> tuple[float, bool]:
        """The share of a defaulted balance that comes back, and whether it is the book's own figure.

        A book does not date its recoveries, so a look back cannot tell which were known.
        """
        loans = self.histories
        money = self.profile.by_role(self.loans, "recoveries", "collection_fees")
        old = (loans.ending == DEFAULTED) & (loans.issued + loans.months <= self.month - RECOVERY_MONTHS)
        if self.looks_back or not money["recoveries"].count() or old.sum() < MIN_RECOVERED:
            return self.profile.recovery_rate, False
        net = money.select(pl.sum_horizontal("recoveries", -pl.col("collection_fees").abs())).to_series().to_numpy()
        return float(np.clip(net[old].sum() / (self.lent[old] @ loans[old].defaulted_balance()), 0, 1)), True


def running_at(loans: Histories, lent: Floats, month: int) -> Running:
    """The loans on the book at a past month's end, owing what their schedule says.

    The only arrears that can be rebuilt are those that ended in default. They stay on the book for the reporting lag.
    """
    age = month - loans.issued
    ends = np.where(loans.ending == CENSORED, loans.term, loans.months)
    missed = np.where(loans.ending == DEFAULTED, age - loans.months + 1, 0).clip(0)
    row = np.flatnonzero((age >= 0) & np.where(missed > 0, missed <= loans.profile.reporting_lag, age < ends))
    age, missed, term = age[row], missed[row], loans.term[row]
    balance = lent[row] * amortization.balance(loans.rate[row], term, age - missed)
    return Running(row, np.minimum(age, term - 1).astype(np.int32), balance, (DAYS_A_MONTH * missed).astype(np.int32))


def what_followed(loans: Histories, running: Running, month: int) -> Floats:
    """The principal of these performing loans that defaulted in each later month, from 1."""
    theirs = loans[running.row]
    failed = theirs.ending == DEFAULTED
    principal = (
        theirs.defaulted_balance() / amortization.balance(theirs.rate, theirs.term, running.age) * running.balance
    )
    return np.bincount((theirs.issued + theirs.months - month)[failed], principal[failed], minlength=13)[1:].astype(
        float
    )
