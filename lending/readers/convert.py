"""Cells to typed columns. A cell is read correctly, or refused with its line, column and text."""

from collections.abc import Collection, Iterable
from functools import cached_property

import numpy as np
import polars as pl

from loanforest.lending.profile import Column, Profile, Type
from loanforest.lending.readers import units
from loanforest.lending.readers.cells import LINE, Cells
from loanforest.lending.readers.dates import DAY_FIRST, MONTH_FIRST, TIME_OF_DAY, date_orders
from loanforest.lending.readers.errors import BadFile, BadValue, or_none, refuse_first, shown
from loanforest.lending.readers.layouts import DeclaredHeadings, Kind
from loanforest.lending.readers.marks import decimal_marks_by_place, sole
from loanforest.lending.readers.words import (
    Lookup,
    Read,
    date_reader,
    listed_reader,
    read_texts,
    refuse_overlong,
    with_codes,
)

NOTE = "_note"  # Why a row was not read as it stands, for the answer that it gets.
MIN_TO_DOUBT = 5  # One ratio in a hundred is truly below 1%, so a few such values together are no accident.
_MIN_TO_CONTRADICT = 100
Typed = dict[str, pl.Series]


class Converter:
    """Types the batches of one file. Its first batch settles the decimal mark and the order of day and month.

    A built-in lender's quirks override the public methods.
    """

    headings: type[DeclaredHeadings] = DeclaredHeadings
    decimals = ((Type.MONEY, 8), (Type.PERCENT, 6), (Type.COUNT, 0))  # So that two exports of a value are equal.

    def __init__(
        self, cells: Cells, wanted: Collection[str] | None = None, *, request: bool = False, strict: bool = True
    ) -> None:
        """Nothing is inferred from a `request`. Unless `strict`, a cell that cannot be read is unknown."""
        assert cells.layout.profile is not None
        self.cells, self.layout, self.profile = cells, cells.layout, cells.layout.profile
        self.request, self.strict = request, strict
        needed = self.layout.places if wanted is None else {*wanted, *self.companions(wanted)}
        self.read = {name: places for name, places in self.layout.places.items() if name in needed}
        self._first: pl.DataFrame | None = None
        self._lookups: dict[tuple[str, int], Lookup] = {}
        self._converted: dict[tuple[str, int], bool] = {}  # Whether a column has proved to be in its other unit.

    @property
    def places(self) -> list[int]:
        return sorted({place for places in self.read.values() for place in places}) or self.layout.named[:1]

    @cached_property
    def columns(self) -> list[str]:
        """What each typed batch has, besides LINE."""
        nothing = {name: pl.Series(dtype=self.profile.columns[name].dtype) for name in self.read}
        cells = pl.DataFrame(schema={LINE: pl.Int64, **dict.fromkeys(map(str, self.places), pl.String)})
        return self._frame(nothing, cells).columns[:-1]

    def companions(self, wanted: Collection[str]) -> Iterable[str]:
        """The columns to read as well, as others follow from them, or they show the decimal mark."""
        sources = {"issued": "listed", "left_to_fund": "funded_amount", "grade_group": "grade"}
        roles = (sources[role] for role in sources if set(self.profile.names(role)) & set(wanted))
        return self.profile.names("amount", "rate", *roles)

    @classmethod
    def word_reader(cls, profile: Profile, column: Column, heading: str = "") -> Read | None:
        """How a column's cells are read one by one, unless they are numbers, dates or text."""
        return listed_reader(profile, column) if column.type in (Type.CATEGORY, Type.FLAG) else None

    def date_orders(self, texts: pl.Series) -> set[str]:
        return date_orders(texts.filter(texts.str.contains(r"^\s*\d\d?[-/.]")).str.replace(TIME_OF_DAY, "").unique())

    def numbers(self, column: Column, place: int, batch: pl.DataFrame) -> np.ndarray:
        """In the typed frame's unit, on the profile's word."""
        mark = self._marks.get(place, self.profile.decimal_mark or ".")
        notation, cells = units.notation_of(self.profile, column, mark, hedges=self.request), batch[str(place)]
        values = units.read_numbers(column, cells, notation, self.strict)
        if (
            column.role in ("amount", "income")
            and column.scale == 1
            and mark != self.profile.decimal_mark
            and self.strict
        ):
            units.refuse_lost_thousands(column, cells, values)
        return values

    def in_other_unit(self, column: Column, values: np.ndarray, batch: pl.DataFrame) -> bool | None:
        """For values that are implausible as declared: what is proved, if anything. The others are NaN."""
        return True if units.outside_limits(column, values[values > 0]).all() else None

    def completed(self, typed: Typed, batch: pl.DataFrame) -> Typed:
        """With the columns that follow from others."""
        grade, group = (self.profile.roles.get(role) for role in ("grade", "grade_group"))
        if grade and group and grade.name in typed and self.profile.grade_groups:
            found = self._groups(typed[grade.name])
            typed[group.name] = (
                found.fill_null(typed[group.name]) if group.name in typed and found.has_nulls() else found
            )
        return typed

    def for_scoring(self, frame: pl.DataFrame) -> pl.DataFrame:
        """A listing is taken as issued in the month that it was listed."""
        flags = (name for name, column in self.profile.stored.items() if column.true_for and name not in self.read)
        if absent := [pl.repeat(False, pl.len()).alias(name) for name in flags]:  # as for an empty cell
            frame = frame.with_columns(absent)
        if self.layout.kind is not Kind.LISTINGS:
            return frame
        roles = {role: column.name for role, column in self.profile.roles.items()}
        if "issued" in roles and roles["listed"] in frame:
            frame = frame.with_columns(frame[roles["listed"]].alias(roles["issued"]))
        amount, funded, left = map(roles.get, ("amount", "funded_amount", "left_to_fund"))
        if amount and funded and left and amount in frame and funded in frame and left not in frame:
            frame = frame.with_columns((frame[amount] - frame[funded]).clip(0).alias(left))
        return frame

    def convert(self, batch: pl.DataFrame) -> pl.DataFrame:
        self._first = batch if self._first is None else self._first
        return self._frame({name: self.column(name, batch) for name in self.read}, batch)

    def _frame(self, typed: Typed, batch: pl.DataFrame) -> pl.DataFrame:
        typed = self.completed(typed, batch)
        return pl.DataFrame({name: typed[name] for name in self.profile.stored if name in typed} | {LINE: batch[LINE]})

    def column(self, name: str, batch: pl.DataFrame) -> pl.Series:
        column = self.profile.columns[name]
        first, *others = (self._typed(column, place, batch) for place in self.read[name])
        for other in others:
            first = first.fill_null(other) if first.has_nulls() else first
        return first

    def refusal(self, column: Column, place: int, batch: pl.DataFrame, error: BadValue) -> BadFile:
        cells = batch[str(place)]
        found = cells.cast(pl.String) == error.text if isinstance(error.text, str) else cells == error.text
        where = f"{self.cells.row_word} {batch[LINE][found.arg_max() or 0]}, column {self.layout.header[place]}"
        key = "" if self.profile.built_in else error.key.format(f"columns.{column.name}")
        return BadFile(f"{where}: {shown(error.text)} {error.reason}" + (key and f" Or edit {key} in profile.toml."))

    def _typed(self, column: Column, place: int, batch: pl.DataFrame) -> pl.Series:
        cells, key = batch[str(place)], (column.name, place)
        if cells.null_count() == len(cells) and not column.true_for:
            return pl.Series(dtype=column.dtype).clear(len(cells))
        try:
            if self.strict:
                refuse_overlong(column, cells)
            if key not in self._lookups and (read := self._reader(column, place)):
                read = with_codes(column, read)
                self._lookups[key] = Lookup(read if self.strict else or_none(read), column.dtype)
            if column.is_date and _has_times(cells):
                cells = cells.str.replace(TIME_OF_DAY, "")  # Or every time stamp would be a distinct text.
            if key in self._lookups:
                typed = self._lookups[key](cells)
                return typed.fill_null(False) if column.true_for else typed
            if column.type is Type.TEXT:
                return read_texts(column, cells.cast(pl.String))
            values = self._in_proved_unit(column, place, self.numbers(column, place, batch), batch)
            return units.checked(column, cells, values, dict(self.decimals).get(column.type), self.strict)
        except BadValue as error:
            raise self.refusal(column, place, batch.with_columns(cells), error) from error

    def _reader(self, column: Column, place: int) -> Read | None:
        if not column.is_date:
            return self.word_reader(self.profile, column, self.layout.header[place])
        order = column.date_format
        if order is None:
            order = sole(set().union(*self._orders.values()))
        elif order in (DAY_FIRST, MONTH_FIRST) and self._orders.get(place, set()) - {order}:
            order = None  # The file contradicts the profile, so only the dates that speak for themselves are read.
        return date_reader(column, order)

    def _in_proved_unit(self, column: Column, place: int, values: np.ndarray, batch: pl.DataFrame) -> np.ndarray:
        other, cells, key = units.other_unit(column), batch[str(place)], (column.name, place)
        if not other or self.request or not self.strict:
            return values
        if not self._converted.get(key) and not other.covers(values).any():
            if (values > 0).any():
                self._converted[key] = False
            return values
        bare = units.is_bare(cells)
        sizes = values[bare & (values > 0)]
        doubted = other.suggested_by(sizes)
        if key not in self._converted and len(sizes):
            proved = doubted and self.in_other_unit(column, np.where(bare, values, np.nan), batch)
            if proved is None and self._is_enough(column, place, sizes):
                refuse_first(cells, bare & other.covers(values), other.reason, "{}.unit or .typical")
            self._converted[key] = bool(proved)
        elif len(sizes) >= _MIN_TO_CONTRADICT and doubted != self._converted[key]:
            refuse_first(cells, bare & (values > 0), "begins a mix of two units in its column. Use one throughout.")
        if self._converted.get(key):
            return units.without_codes(column, np.where(bare, values * other.factor, values))
        return values

    def _is_enough(self, column: Column, place: int, sizes: np.ndarray) -> bool:
        """Whether these values are reason to refuse. A lone odd one is, where much hangs on it or nothing vouches."""
        if column.type is Type.MONEY:
            return len(sizes) >= MIN_TO_DOUBT or column.scale > 1
        percents = sum(self.profile.columns[name].type is Type.PERCENT for name in self.layout.places)
        alone = (column.required or column.role or percents == 1) and place == self.read[column.name][-1]
        return column.role == "term" or bool((len(sizes) >= MIN_TO_DOUBT or alone) and (sizes != 1).any())

    def _texts_of(self, test: str) -> dict[int, pl.Series]:
        """The first batch's cells, for the columns of numbers or of dates that came as text."""
        assert self._first is not None
        places = (p for name, places in self.read.items() if getattr(self.profile.columns[name], test) for p in places)
        found = {place: self._first[str(place)] for place in places}
        return {place: cells for place, cells in found.items() if cells.dtype == pl.String}

    @cached_property
    def _groups(self) -> Lookup:
        groups = {grade: name for name, grades in self.profile.grade_groups.items() for grade in grades}
        return Lookup(groups.get, pl.String())

    @cached_property
    def _marks(self) -> dict[int, str | None]:
        return {} if self.request else decimal_marks_by_place(self._texts_of("is_number"), self.cells)

    @cached_property
    def _orders(self) -> dict[int, set[str]]:
        texts = {} if self.request else self._texts_of("is_date")
        return {place: self.date_orders(cells.drop_nulls().unique()) for place, cells in texts.items()}


def _has_times(cells: pl.Series) -> bool:
    return cells.dtype == pl.String and len(cells) > 100 and ":" in "".join(cells.drop_nulls().head(20))
