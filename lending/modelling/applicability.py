"""A model's applicability domain: what it has seen, so that it can say when a row is unlike that."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple, Self

import polars as pl

from loanforest.lending import months
from loanforest.lending.modelling import features
from loanforest.lending.modelling.derived import Values
from loanforest.lending.profile import Profile
from loanforest.lending.reporting.money import money

DATE_ROLES = ("issued", "listed", "applied")
# Where a value past the training range changes the meaning of an answer. Any count may be a record without harm.
KEY_ROLES = ("amount", "term", "rate", "income", "score")
STALE_MONTHS = 12
MARGIN = 0.01  # of a range's end: 30 is not beyond a range that stops at 29.99
MAX_CATEGORIES = 1000
_BITS = 62


class _Remark(NamedTuple):
    column: str
    test: str  # a key of _TESTS
    limit: Any
    words: str


# Each test for a frame's column, and for one value that is not None.
_TESTS: dict[str, tuple[Any, Any]] = {
    "outside": (lambda x, ends: ~x.is_between(*ends), lambda x, ends: not ends[0] <= x <= ends[1]),
    "unseen": (lambda x, seen: ~x.cast(pl.String).is_in(list(seen)), lambda x, seen: x not in seen),
    "blank": (lambda x, _: x.is_null(), lambda x, _: False),
    "after": (lambda x, day: x.cast(pl.Date) >= day, lambda x, day: x >= day),
}


@dataclass(frozen=True)
class Domain:
    profile: Profile
    ranges: dict[str, tuple[float, float]]  # of every numeric column
    categories: dict[str, list[str]]  # the commonest first
    usually_known: list[str]  # a blank in one of these is a gap; elsewhere it can mean "never happened"
    last_month: str | None

    @classmethod
    def fit(cls, profile: Profile, frame: pl.DataFrame, columns: Sequence[str], strays: float = 0) -> Self:
        """`strays` is the share of rows to disregard at the top of each range, and at the bottom of the amount's."""
        declared = [profile.columns[name] for name in columns if name in frame.columns and name in profile.columns]
        ranges, categories = {}, {}
        for column in declared:
            known = frame[column.name].drop_nulls()
            if column.is_number and len(known):
                low = known.quantile(strays if column.role == "amount" else 0, "lower")
                high = known.quantile(1 if column.role == "score" else 1 - strays, "higher")
                ranges[column.name] = (float(low or 0), float(high or 0))
            elif features.is_category(profile, column.name):
                counts = known.alias("value").value_counts().sort("count", "value", descending=[True, False])
                categories[column.name] = counts["value"].head(MAX_CATEGORIES).to_list()
        dated = [column.name for column in declared if column.role in DATE_ROLES]
        usual = [c.name for c in declared if c.name not in dated and frame[c.name].null_count() <= 0.02 * len(frame)]
        last = frame.select(pl.coalesce(profile.role(role, frame.columns) for role in DATE_ROLES).max()).item()
        return cls(profile, ranges, categories, usual, last and months.iso(last))

    @property
    def dates(self) -> list[str]:
        """The columns that say whether a row comes long after the model."""
        return self.profile.names(*DATE_ROLES) if self.last_month else []

    def outside(self, values: Values) -> list[str]:
        """The columns in which one row lies so far from what was seen that no answer should be given.

        Someone better than the best seen is inside, and gets the best's answer. An amount can be too small, though.
        """
        found = []
        for name, (low, high) in self._key_ranges.items():
            value, column = values.get(name), self.profile.columns[name]
            if value is not None:
                too_low = value < low - MARGIN * abs(low) and (column.more_is != "worse" or column.role == "amount")
                too_high = value > high + MARGIN * abs(high) and column.more_is != "better"
                found += [name] * (too_low or too_high)
        return found

    def beyond(self, columns: Iterable[str]) -> list[tuple[pl.Expr, str]]:
        """Each way in which a loan can be later, larger, dearer or longer than any seen, as a test and in words."""
        phrases = {
            "amount": lambda high: f"larger than any loan learned from ({money(high, self.profile.currency)})",
            "rate": lambda high: f"at a higher rate than any loan learned from ({high:g}%)",
            "term": lambda high: f"longer than any loan learned from ({high:g} months)",
        }
        present, found = set(columns), []
        if self.last_month and (dates := [name for name in self.dates if name in present]):
            words = f"listed over a year after the model's data ends ({months.parse(self.last_month):%B %Y})"
            found.append((pl.coalesce(dates).cast(pl.Date) >= self._stale, words))
        for role, phrase in phrases.items():
            for name in present.intersection(self.profile.names(role), self.ranges):
                found.append((pl.col(name) > self.ranges[name][1], phrase(self.ranges[name][1])))
        return found

    def notes(self, frame: pl.DataFrame, skipped: Iterable[str] = ()) -> pl.Series:
        """For each row, how it differs from the training data, or null. `skipped` columns are not missed."""
        present = set(frame.columns)
        tests: dict[str, pl.Expr] = {}
        for column, test, limit, words in self._remarks:
            if column in present and (test != "blank" or frame[column].has_nulls()):
                holds = _TESTS[test][0](pl.col(column), limit)
                tests[words] = tests[words] | holds if words in tests else holds
        remarks = [(holds, words) for words, holds in tests.items()]
        return notes(frame, remarks + [(pl.lit(True), words) for words in self._without({*present, *skipped})])

    def note(self, values: Values, skipped: Iterable[str] = ()) -> str | None:
        """The same for one row of plain values."""
        said = [
            words
            for column, test, limit, words in self._remarks
            if column in values
            and (test == "blank" if values[column] is None else _TESTS[test][1](values[column], limit))
        ]
        return "; ".join(dict.fromkeys(said + self._without({*values, *skipped}))) or None

    def to_state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("ranges", "categories", "usually_known", "last_month")}

    @classmethod
    def from_state(cls, profile: Profile, state: dict[str, Any]) -> Self:
        return cls(profile, **state)

    @cached_property
    def _key_ranges(self) -> dict[str, tuple[float, float]]:
        key = {name for name, c in self.profile.columns.items() if c.role in KEY_ROLES or c.required or c.ask}
        return {name: ends for name, ends in self.ranges.items() if name in key}

    @cached_property
    def _stale(self) -> date:
        assert self.last_month
        return months.shift(months.parse(self.last_month), STALE_MONTHS + 1)

    @cached_property
    def _remarks(self) -> list[_Remark]:
        found = []
        for name, ends in self._key_ranges.items():
            seen = " to ".join(dict.fromkeys(f"{end:.10g}" for end in ends))
            found.append(_Remark(name, "outside", ends, f"{name} outside the range seen ({seen})"))
        for name, categories in self.categories.items():
            if len(categories) < MAX_CATEGORIES:
                found.append(_Remark(name, "unseen", frozenset(categories), f"{name} not seen in training"))
        found += [_Remark(name, "blank", None, f"{name} unknown") for name in self.usually_known]
        words = f"dated long after the model's last month ({self.last_month})"
        return found + [_Remark(name, "after", self._stale, words) for name in self.dates]

    def _without(self, present: set[str]) -> list[str]:
        absent = [name for name in self.usually_known if name not in present]
        listed = ", ".join(absent) if len(absent) <= 3 else f"{len(absent)} of the model's inputs"
        return [f"scored without {listed}"] if absent else []


def notes(frame: pl.DataFrame, remarks: Sequence[tuple[pl.Expr, str]]) -> pl.Series:
    """For each row, the remarks whose condition holds, or null.

    Rows are keyed by a bit for each remark, so the text is joined once for each distinct set and not for each row.
    """
    conditions = [condition.fill_null(False).alias(str(i)) for i, (condition, _) in enumerate(remarks)]
    held = frame.select(pl.repeat(False, len(frame)), *conditions)
    made = [i for i in range(len(remarks)) if held[str(i)].any()]
    parts = []
    for start in range(0, len(made), _BITS):
        some = list(enumerate(made[start : start + _BITS]))
        keys = held.select(pl.sum_horizontal(pl.col(str(i)).cast(pl.Int64) * (1 << bit) for bit, i in some)).to_series()
        texts = {key: "; ".join(remarks[i][1] for bit, i in some if key >> bit & 1) or None for key in keys.unique()}
        parts.append(keys.replace_strict(texts, return_dtype=pl.String).cast(pl.String).alias(str(start)))
    if len(parts) > 1:
        parts = pl.select(pl.concat_str(parts, separator="; ", ignore_nulls=True).replace("", None)).get_columns()
    return (parts[0] if parts else pl.repeat(None, len(frame), dtype=pl.String, eager=True)).alias("note")
