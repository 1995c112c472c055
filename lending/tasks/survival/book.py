"""The loaded loans beside their histories: what the survival task, the backtest and the study all start from."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl
from numpy.typing import NDArray

from loanforest.lending import store
from loanforest.lending.cashflows import histories
from loanforest.lending.cashflows.histories import DEFAULTED, Histories
from loanforest.lending.evaluation.holdout import Selection
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.modelling import features
from loanforest.lending.months import REPORTING_LAG, month_number
from loanforest.lending.profile import Known
from loanforest.lending.tasks.survival.unemployment import Unemployment

FEATURES = features.inputs(LENDING_CLUB, "survival", Known.PRICING)
REQUIRED = ("amount", "term", "income", "dti", "rate")

_COLUMNS = [*features.columns_of(LENDING_CLUB, FEATURES), "state", "grade", "in_policy"]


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
    def defaults(self) -> int:
        return int(np.count_nonzero(self.histories.ending == DEFAULTED))

    @property
    def in_policy(self) -> NDArray[np.bool_]:
        """Loans outside the credit policy are learned from, but never picked or judged by: none are offered now."""
        return self.listings["in_policy"].fill_null(True).to_numpy()

    def between(self, first: int, after: int = 10**6) -> "Book":
        """Those issued from month `first` and before month `after`."""
        return self[slice(*np.searchsorted(self.histories.issued, [first, after]).tolist())]

    def known_at(self, month: int) -> "Book":
        """What could be learned from at that month's end."""
        seasoned = self.between(0, month - REPORTING_LAG)
        book = replace(seasoned, histories=seasoned.histories.known_at(month))
        return book if book.histories.months.all() else book[book.histories.months > 0]

    def sample(self, most: int) -> "Book":
        return self if len(self) <= most else self[np.sort(np.random.default_rng(0).choice(len(self), most, False))]


def read(as_of: date | None = None, *, with_outcomes: bool = False) -> tuple[Book, Selection, Unemployment]:
    """The selection accounts for the loans left out, and its rows are the book's listings."""
    selection = Selection("survival", store.loans(LENDING_CLUB, [*_COLUMNS, *histories.COLUMNS]))
    selection.keep_issued_by(as_of)
    selection.keep_complete([name for name in REQUIRED if name != "dti"])
    usable = histories.usable(selection.rows)
    selection.count("No record of payments, or young in a file of ended loans only", len(selection.rows) - len(usable))

    known_by = None if as_of is None else month_number(as_of)
    found = histories.infer(usable)
    found = found if known_by is None else found.known_at(known_by)
    unemployment = Unemployment.of(store.unemployment(), int(found.issued.min(initial=10**6)), known_by)
    book = Book(unemployment.add_to(usable if with_outcomes else usable.select(*dict.fromkeys(_COLUMNS))), found)
    if not found.months.all():
        book = book[found.months > 0]
    selection.count("Too recent: a default would not yet be known", len(usable) - len(book))
    selection.rows = book.listings
    return book, selection, unemployment
