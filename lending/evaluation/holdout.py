"""Choosing the rows to learn from, with an account of the rest, and holding out the latest months."""

from collections import Counter
from collections.abc import Sequence
from datetime import date

import numpy as np
import polars as pl

from loanforest.lending import months
from loanforest.lending.errors import NotEnoughData
from loanforest.lending.reporting.reports import LeftOut, Period

HELD_OUT_MONTHS = 6


class Selection:
    """Rows that narrow step by step. Each row left out is counted once, under the first reason that applies."""

    def __init__(self, task: str, rows: pl.DataFrame) -> None:
        self.task = task
        self.rows = rows
        self._counts: Counter[str] = Counter()
        self._as_of: date | None = None

    @property
    def left_out(self) -> list[LeftOut]:
        return [LeftOut(reason=reason, rows=rows) for reason, rows in self._counts.items() if rows]

    def keep(self, condition: pl.Expr, otherwise: str) -> None:
        kept = self.rows.filter(condition)
        self.count(otherwise, len(self.rows) - len(kept))
        self.rows = kept

    def count(self, reason: str, rows: int) -> None:
        self._counts[reason] += rows

    def keep_issued_by(self, as_of: date | None) -> None:
        self._as_of = as_of
        self.keep(pl.col("issued").is_not_null(), "The month is unknown")
        if as_of:
            self.keep(pl.col("issued") <= as_of, f"After {as_of:%B %Y}")

    def keep_complete(self, required: Sequence[str]) -> None:
        for name in required:
            self.keep(pl.col(name).is_not_null(), f"No value for {name}")

    def too_little(self, problem: str) -> NotEnoughData:
        reasons = "; ".join(f"{part['reason']} ({part['rows']:,})" for part in self.left_out)
        account = f" Rows left out: {reasons}." if reasons else ""
        remedy = "Give a later --as-of, or add data" if self._as_of else "Add data"
        return NotEnoughData(f"Cannot train {self.task}: {problem}.{account} {remedy} with `loanforest load FILE`.")

    def split(self, minimum: int) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The earlier rows and the latest: six months of them, fewer if the earlier ones would be too thin."""
        counts = self.rows["issued"].value_counts().sort("issued")
        if len(self.rows) < minimum or len(counts) < 2:
            has = f"{len(self.rows):,} from {len(counts)}" if len(counts) else "none"
            raise self.too_little(
                f"it needs {minimum:,} usable rows from two or more months, so that the latest can be held out, "
                f"and has {has}"
            )
        held_out = min(HELD_OUT_MONTHS, max(1, len(counts) // 3))
        while held_out > 1 and counts["count"].tail(held_out).sum() > len(self.rows) / 2:
            held_out -= 1
        while counts["count"].tail(held_out).sum() < minimum / 5:  # stragglers are too few to judge by
            held_out += 1
        later = pl.col("issued") >= counts["issued"][-held_out]
        earlier = self.rows.filter(~later)
        if len(earlier) < minimum / 2:
            raise self.too_little(f"only {len(earlier):,} usable rows come before the months that it must hold out")
        return earlier, self.rows.filter(later)

    def require_both(self, label: str, parts: tuple[pl.DataFrame, ...], names: str) -> None:
        """A yes-or-no model needs some of each answer to learn from, and to be judged on."""
        if any(min(part[label].sum(), (~part[label]).sum()) < 5 for part in parts):
            raise self.too_little(f"it needs both {names}, in the earlier months and in the latest")


def period(rows: pl.DataFrame) -> Period:
    first, last = rows.select(first=pl.col("issued").min(), last=pl.col("issued").max()).row(0)
    return Period(first_month=months.iso(first), last_month=months.iso(last), rows=len(rows))


def recency(rows: pl.DataFrame, half_life: float) -> np.ndarray:
    """A weight for each row: 1 in the latest month, halving with every `half_life` months of age."""
    month = months.number("issued")
    return rows.select(0.5 ** ((month.max() - month) / half_life)).to_series().to_numpy()
