"""The loaded loans beside their histories: what the survival task, the backtest and the study all start from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl
from numpy.typing import NDArray

from loanforest.lending import store
from loanforest.lending.cashflows import inference
from loanforest.lending.cashflows.histories import DEFAULTED, Histories
from loanforest.lending.errors import NotEnoughData
from loanforest.lending.evaluation.holdout import Selection
from loanforest.lending.lendingclub.unemployment import FEATURE, Unemployment
from loanforest.lending.modelling import features
from loanforest.lending.months import month_number
from loanforest.lending.profile import Known, Profile

_DESCRIBING_ROLES = ("issued", "amount", "term", "rate", "region", "grade", "grade_group", "in_policy")


def inputs(profile: Profile) -> list[str]:
    return [*features.inputs(profile, "survival", Known.PRICING), *[FEATURE] * profile.built_in]


@dataclass(frozen=True)
class Book:
    listings: pl.DataFrame  # in order of issue
    histories: Histories

    def __len__(self) -> int:
        return len(self.histories)

    def __getitem__(self, rows: NDArray | slice) -> "Book":
        if isinstance(rows, np.ndarray) and rows.dtype == bool:
            rows = np.flatnonzero(rows)
        return Book(self.listings[rows], self.histories[rows])

    @property
    def profile(self) -> Profile:
        return self.histories.profile

    @property
    def defaults(self) -> int:
        return int(np.count_nonzero(self.histories.ending == DEFAULTED))

    @property
    def in_policy(self) -> NDArray[np.bool_]:
        """Loans outside the credit policy are learned from, but never picked or tested on: none are offered now."""
        return self.profile.by_role(self.listings, "in_policy").to_series().fill_null(True).to_numpy()

    @property
    def grade_group(self) -> pl.Series:
        return self.profile.by_role(self.listings, "grade_group").to_series()

    def between(self, first: int, after: int = 10**6) -> "Book":
        """Those issued from month `first` and before month `after`."""
        return self[slice(*np.searchsorted(self.histories.issued, [first, after]).tolist())]

    def known_at(self, month: int) -> "Book":
        """What could be learned from at that month's end."""
        seasoned = self.between(0, month - self.profile.reporting_lag)
        book = replace(seasoned, histories=seasoned.histories.known_at(month))
        return book if book.histories.months.all() else book[book.histories.months > 0]

    def sample(self, size: int) -> "Book":
        return self if len(self) <= size else self[np.sort(np.random.default_rng(0).choice(len(self), size, False))]


def read(profile: Profile, as_of: date | None = None, also: Sequence[str] = ()) -> tuple[Book, Selection, Unemployment]:
    """The selection accounts for the loans left out, and its rows are the book's listings, with any of `also`."""
    if lacking := inference.lacking(profile, "rate"):
        raise NotEnoughData(
            f"The survival model needs {lacking}. If the book has such columns, give them their `role` in profile.toml "
            "and load it again."
        )
    asked = features.columns_of(profile, features.inputs(profile, "survival", Known.PRICING))
    listed = list(dict.fromkeys([*asked, *profile.names(*_DESCRIBING_ROLES), *also]))
    selection = Selection(
        profile, "survival", store.loans(profile, list(dict.fromkeys([*listed, *inference.columns(profile)])))
    )
    selection.keep_issued_by(as_of)
    selection.keep_complete(profile.names("amount", "term", "rate"))
    reasons = inference.exclusions(profile, selection.rows)
    for reason, count in reasons.drop_nulls().value_counts().sort("reason").iter_rows():
        selection.count(reason, count)
    usable = selection.rows.filter(reasons.is_null())

    known_by = None if as_of is None else month_number(as_of)
    found = inference.infer(profile, usable)
    found = found if known_by is None else found.known_at(known_by)
    rates = Unemployment.read(profile, int(found.issued.min(initial=10**6)), known_by)
    book = Book(rates.add_to(profile, usable.select(listed)), found)
    if np.any(np.diff(found.issued) < 0):
        book = book[np.argsort(found.issued, kind="stable")]
    if not found.months.all():
        book = book[book.histories.months > 0]
    selection.count("Too recent: a default would not yet be known", len(usable) - len(book))
    selection.rows = book.listings
    return book, selection, rates
