"""What a model has seen, so that it can say when a row is unlike it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import polars as pl

from loanforest.lending import months
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.modelling import features

# Where a value past the training range changes the meaning of an answer. Any count may be a record without harm.
RANGED = ("amount", "term", "income", "dti", "credit_score", "rate")
STALE_MONTHS = 12


@dataclass(frozen=True)
class Familiar:
    ranges: dict[str, tuple[float, float]]
    categories: dict[str, list[str]]
    usually_known: list[str]  # a blank in one of these is a gap; elsewhere it can mean "never happened"
    last_month: str

    @classmethod
    def fit(cls, frame: pl.DataFrame, columns: Sequence[str]) -> Self:
        columns = [name for name in columns if name in frame.columns and name != "issued"]
        ranges = frame.select(pl.col(name).cast(pl.Float64) for name in columns if name in RANGED)
        return cls(
            ranges={c.name: (c.to_frame().min().item(), c.to_frame().max().item()) for c in ranges},
            categories={
                name: frame[name].drop_nulls().unique().sort().to_list()
                for name in columns
                if features.is_category(LENDING_CLUB, name)
            },
            usually_known=[name for name in columns if frame[name].null_count() <= 0.02 * len(frame)],
            last_month=months.iso(frame.select(pl.col("issued").max()).item()),
        )

    def outside(self, **values: float) -> list[str]:
        """Which of one row's values lie beyond the ranges seen."""
        return [n for n, (low, high) in self.ranges.items() if n in values and not low <= values[n] <= high]

    def notes(self, frame: pl.DataFrame) -> pl.Series:
        """For each row, how it differs from the training data, or null."""
        remarks: list[tuple[pl.Expr, str]] = []
        for name, (low, high) in self.ranges.items():
            seen = " to ".join(dict.fromkeys(f"{limit:.10g}" for limit in (low, high)))
            if name in frame.columns:
                remarks.append((~pl.col(name).is_between(low, high), f"{name} outside the range seen ({seen})"))
        for name, categories in self.categories.items():
            if name in frame.columns:
                remarks.append((~pl.col(name).is_in(categories), f"{name} not seen in training"))
        for name in self.usually_known:
            if name in frame.columns:
                remarks.append((pl.col(name).is_null(), f"{name} unknown"))
        if "issued" in frame.columns:
            stale = pl.col("issued") > months.shift(months.parse(self.last_month), STALE_MONTHS)
            remarks.append((stale, f"dated long after the model's last month ({self.last_month})"))
        absent = [name for name in self.usually_known if name not in frame.columns]
        if absent:
            listed = ", ".join(absent) if len(absent) <= 3 else f"{len(absent)} of the model's inputs"
            remarks.append((pl.lit(True), f"scored without {listed}"))
        return notes(frame, remarks)

    def to_state(self) -> dict[str, Any]:
        return asdict(self)


def notes(frame: pl.DataFrame, remarks: Sequence[tuple[pl.Expr, str]]) -> pl.Series:
    """For each row, the remarks (at most 64) whose condition holds, or null.

    Rows are keyed by a bit for each remark, so the text is joined once for each distinct set and not for each row.
    """
    held = frame.with_columns(condition.alias(str(i)) for i, (condition, _) in enumerate(remarks))
    made = [i for i in range(len(remarks)) if held[str(i)].any()]
    bits = [pl.col(str(i)).fill_null(False).cast(pl.UInt64) * (1 << i) for i in made]
    keys = held.select(key=pl.sum_horizontal(pl.repeat(0, pl.len(), dtype=pl.UInt64), *bits))["key"]
    texts = {key: "; ".join(t for i, (_, t) in enumerate(remarks) if key >> i & 1) or None for key in keys.unique()}
    return keys.replace_strict(texts, return_dtype=pl.String).cast(pl.String).alias("note")
