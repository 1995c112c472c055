"""Choosing the rows to learn from, with an account of the rest, and holding out the latest months."""

from collections import Counter
from collections.abc import Sequence
from datetime import date

import numpy as np
import polars as pl

from loanforest.lending import months
from loanforest.lending.errors import NotEnoughData
from loanforest.lending.profile import Profile
from loanforest.lending.reporting.reports import LeftOut

HELD_OUT_MONTHS = 6
# With fewer rows than these, a holdout by time says less than cross-validation does.
MIN_TRAIN_ROWS, MIN_TEST_ROWS = 1000, 400
# Of each outcome, in the test rows and in the training rows: what is wanted, and what will do. Cross-validation would
# hide a shift over time, so a rare outcome alone is no reason to give up the holdout.
OF_EACH_OUTCOME = ((100, 100), (50, 20))
MAIN_SHARE, MIN_OF_EACH_TERM = 0.2, 30  # a term that this share of the rows have must be among the test rows
RECENT_ROWS = 1000


class Selection:
    """Rows that narrow step by step. Each row left out is counted once, under the first reason that applies.

    `month` dates the rows: by default the month of issue, application or listing. It is None if most have no date.
    """

    def __init__(self, profile: Profile, task: str, rows: pl.DataFrame, month: pl.Expr | None = None) -> None:
        self.profile, self.task, self.rows = profile, task, rows
        if month is None:
            month = pl.coalesce(profile.role(role, rows.columns) for role in ("issued", "applied", "listed"))
        self.month = month.alias("month") if 2 * rows.select(month.count()).item() > len(rows) else None
        self._counts: Counter[str] = Counter()
        self._as_of: date | None = None

    @property
    def left_out(self) -> list[LeftOut]:
        return [LeftOut(reason=reason, rows=rows) for reason, rows in self._counts.items() if rows]

    def keep(self, condition: pl.Expr, otherwise: str) -> None:
        kept = self.rows.select(condition.fill_null(False)).to_series()
        if not kept.all():
            self.count(otherwise, len(self.rows) - len(rows := self.rows.filter(kept)))
            self.rows = rows

    def count(self, reason: str, rows: int) -> None:
        self._counts[reason] += rows

    def keep_issued_by(self, as_of: date | None) -> None:
        if self.month is None:
            if as_of and len(self.rows):
                raise NotEnoughData(
                    f"Cannot train {self.task} as of a month: its rows have no dates. Leave out --as-of."
                )
            return
        self._as_of = as_of
        self.keep(self.month.is_not_null(), "The month is unknown")
        if as_of:
            self.keep(self.month <= as_of, f"After {as_of:%B %Y}")

    def keep_complete(self, required: Sequence[str]) -> None:
        for name in required:
            self.keep(pl.col(name).is_not_null(), f"No value for {name}")

    def too_little(self, problem: str) -> NotEnoughData:
        reasons = "; ".join(f"{part['reason']} ({part['rows']:,})" for part in self.left_out)
        account = f" Rows left out: {reasons}." if reasons else ""
        remedy = "Give a later --as-of, or add data" if self._as_of else "Add data"
        return NotEnoughData(f"Cannot train {self.task}: {problem}.{account} {remedy} with `loanforest load FILE`.")

    def can_split(self, minimum: int) -> bool:
        return len(self.rows) >= minimum and self._first_held_out(minimum / 2, minimum / 5) is not None

    def split(self, minimum: int) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The training rows and the test rows, which are the latest months. Raises NotEnoughData."""
        n_months = 0 if self.month is None else self.rows.select(self.month.n_unique()).item()
        if len(self.rows) < minimum or n_months < 2:
            has = f"{len(self.rows):,} from {n_months}" if len(self.rows) else "none"
            raise self.too_little(
                f"it needs {minimum:,} usable rows from two or more months, so that the latest can be held out, "
                f"and has {has}"
            )
        if (first := self._first_held_out(minimum / 2, minimum / 5)) is None:
            raise self.too_little("too few usable rows come before the months that it must hold out")
        return self._divided(first)

    def holdout(self, label: str, matured: bool = False) -> tuple[pl.DataFrame, pl.DataFrame] | None:
        """The same, or None where the rows have no dates or are too few, and had better be cross-validated.

        Of `matured` loans the latest have only the short terms, so the holdout reaches back to the main ones.
        """
        min_train = max(MIN_TRAIN_ROWS, len(self.rows) / 2)
        for outcomes in OF_EACH_OUTCOME:
            if first := self._first_held_out(min_train, MIN_TEST_ROWS, label, matured, outcomes):
                return self._divided(first)
        return None

    def _divided(self, first: date) -> tuple[pl.DataFrame, pl.DataFrame]:
        assert self.month is not None
        tested = self.rows.select(self.month >= first).to_series()
        if tested.is_sorted() and not tested.has_nulls():  # as the store gives them: slices take no memory
            return self.rows.head(n_train := int((~tested).sum())), self.rows.slice(n_train)
        return self.rows.filter(~tested), self.rows.filter(tested)

    def _first_held_out(
        self,
        min_train: float,
        min_test: float,
        label: str | None = None,
        matured: bool = False,
        outcomes: tuple[int, int] = (0, 0),
    ) -> date | None:
        """Six months are held out: fewer if they would be most of the rows, and more if they are stragglers."""
        if self.month is None or self.rows.is_empty():
            return None
        tallies = [pl.len()]
        needs = [(0, 0)]  # of each tally, in the test rows and in the training rows
        if label:  # rows on each side of the commonest answer, and of each main term
            common = pl.col(label) == self.rows[label].mode().min()
            term = self.profile.role("term", self.rows.columns)
            shares = self.rows.select(term).to_series().drop_nulls().value_counts(normalize=True)
            terms = [term == main for main, share in shares.iter_rows() if share >= MAIN_SHARE] * matured
            tallies += [kind.sum().alias(str(i)) for i, kind in enumerate([common, ~common, *terms])]
            needs += [outcomes] * 2 + [(MIN_OF_EACH_TERM, MIN_OF_EACH_TERM)] * len(terms)
        in_test, in_train = np.array(needs).T
        by_month = self.rows.group_by(self.month).agg(tallies).sort("month", descending=True)
        test = by_month.drop("month").to_numpy().astype(np.int64).cumsum(axis=0)
        n_months = min(HELD_OUT_MONTHS, max(1, len(test) // 3))
        while n_months > 1 and test[n_months - 1, 0] > len(self.rows) / 2:
            n_months -= 1
        for last in range(n_months - 1, len(test)):
            if test[last, 0] >= min_test and (test[last] >= in_test).all():
                train = test[-1] - test[last]
                return by_month["month"][last] if train[0] >= min_train and (train >= in_train).all() else None
        return None


def recency(dates: pl.Series, half_life: int) -> np.ndarray:
    """A weight for each row: 1 in the latest month, halving with every `half_life` months of age. 1 without a date.

    Where rows are few, the half-life stretches to take in RECENT_ROWS of them.
    """
    month = months.number(pl.first())
    age = month.max() - month
    stretched = (age.bottom_k(RECENT_ROWS).max() + 1).clip(lower_bound=half_life)
    return dates.to_frame().select((0.5 ** (age / stretched)).fill_null(1)).to_series().to_numpy()
