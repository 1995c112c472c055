"""Text cells to typed columns. A cell is read correctly, or refused with its line, column and text."""

import re
from collections.abc import Callable
from functools import partial

import polars as pl

from loanforest.lending.readers import words
from loanforest.lending.readers.cells import LINE, Cells, is_blank
from loanforest.lending.readers.conventions import Habits, look_like_fractions
from loanforest.lending.readers.dates import LOST_YEARS, TIME_OF_DAY, parse_date, refuse_years_as_days
from loanforest.lending.readers.errors import BadFile, BadValue, refuse_first, shown
from loanforest.lending.readers.layouts import Kind
from loanforest.lending.readers.lookup import Glossary
from loanforest.lending.readers.numbers import parse_numbers, refuse_lost_thousands
from loanforest.models.columns import COLUMNS, Column, Type

_UNKNOWN_CODES = {"credit_score": [0.0], "dti": [-1.0, 9999.0, 99999.0, 199998.0]}
_DECIMALS = {Type.MONEY: 2, Type.PERCENT: 4, Type.COUNT: 0}  # So that two exports of one value compare equal.
_LARGEST = 1e12
_ENOUGH_TO_DOUBT = 100
_WIDE = 25


class Converter:
    """Types the batches of one file."""

    def __init__(self, cells: Cells, habits: Habits) -> None:
        self.layout = cells.layout
        self.row_word = cells.row_word
        self.habits = habits
        readers: dict[str, Callable[[str], object]] = dict(words.READERS)
        readers["employment_years"] = partial(words.employment, in_months=habits.employment_in_months)
        if self.layout.kind is Kind.UNEMPLOYMENT:
            readers["state"] = words.state_or_none  # BLS also lists a few cities and counties.
        readers |= {name: self._day for name, column in COLUMNS.items() if column.is_date}
        self._glossaries = {
            name: Glossary(read, COLUMNS[name].dtype, words.NOT_BLANK.get(name))
            for name, read in readers.items()
            if name in self.layout.positions
        }
        self._policy = Glossary(words.in_policy, pl.Boolean())

    def convert(self, batch: pl.DataFrame) -> pl.DataFrame:
        if "year" in batch.columns:
            dated = pl.col("month").str.contains(r"\d{4}")
            joined = pl.concat_str(pl.col("year").str.extract(r"(\d+)"), pl.col("month"), separator="-")
            batch = batch.with_columns(month=pl.when(dated).then("month").otherwise(joined)).drop("year")
        # The rate comes first: it alone always shows whether percentages are fractions.
        names = sorted((name for name in batch.columns if name != LINE), key=lambda name: name != "rate")
        typed = {name: self._column(batch, COLUMNS[name]) for name in names}
        if "status" in typed and "in_policy" not in typed:
            typed["in_policy"] = self._policy.look_up(batch["status"])
        frame = pl.DataFrame({name: typed[name] for name in COLUMNS if name in typed}).with_columns(batch[LINE])
        self._check_credit_dates(frame, batch)
        return frame

    def _column(self, batch: pl.DataFrame, column: Column) -> pl.Series:
        cells = batch[column.name]
        if cells.null_count() == len(cells):
            return cells.cast(column.dtype)
        try:
            if column.is_date and cells.head(100).str.contains(":", literal=True).any():
                cells = cells.str.replace(TIME_OF_DAY, "")  # Or every time stamp would be a distinct text.
            if column.is_date:
                return self._dates(cells, column)
            if column.name in self._glossaries:
                return self._glossaries[column.name].look_up(cells)
            return self._numbers(cells, column) if column.is_number else self._ids(cells)
        except BadValue as error:
            line = batch[LINE].filter(cells == error.text)[0]
            raise self._at(line, column.name, error.text, error.reason) from error

    def _at(self, line: int, name: str, text: str, reason: str) -> BadFile:
        return BadFile(f"{self.row_word} {line}, column {self.layout.heading(name)}: {shown(text)} {reason}")

    def _day(self, text: str) -> object:
        return parse_date(re.sub(TIME_OF_DAY, "", text), self.habits.order)

    def _dates(self, cells: pl.Series, column: Column) -> pl.Series:
        days = self._glossaries[column.name].look_up(cells)
        if self.layout.heading(column.name).lower() == "issue_d":
            refuse_years_as_days(cells, days)
        # Five times as fast as month_start.
        return (days.to_physical() - days.dt.day() + 1).cast(pl.Date) if column.type is Type.MONTH else days

    def _ids(self, cells: pl.Series) -> pl.Series:
        if cells.cast(pl.UInt64, strict=False).null_count() == cells.null_count():
            return cells.str.strip_chars()
        ids = cells.str.strip_chars().str.replace(r"^(\d+)[.,]0{1,2}$", "$1")
        grouped = ids.str.contains(r"^\d{1,3}([.,' \u00a0\u202f’]\d{3})+$")
        ids = ids.str.replace_all(r"\D", "").zip_with(grouped, ids).str.replace_all("\0", "", literal=True)
        if (rounded := ids.str.contains(r"^\d[.,]\d+[eE]\+\d+$")).any():
            refuse_first(
                cells, rounded, "is an id that a spreadsheet has rounded. Export ids as text, or leave them out."
            )
        blanks = [text for text in ids.filter(ids.str.len_chars() <= 4).unique().drop_nulls() if is_blank(text)]
        return ids.replace(blanks, None) if blanks else ids

    def _numbers(self, cells: pl.Series, column: Column) -> pl.Series:
        values = parse_numbers(cells, self.habits.marks.get(column.name, "."))
        if column.type is Type.PERCENT:
            values = self._in_percent(cells, values, column.name)
        if column.name in ("amount", "income"):
            refuse_lost_thousands(cells, values)
        values = values.round(_DECIMALS[column.type])
        if codes := _UNKNOWN_CODES.get(column.name):
            values = values.set(values.is_in(codes).fill_null(False), None)
        low, high = max(column.limits[0], -_LARGEST), min(column.limits[1], _LARGEST)
        if (outside := ~values.is_between(low, high)).any():
            unit = f" {column.unit}" if column.unit else ""
            refuse_first(cells, outside, f"is not between {low:,.0f} and {high:,.0f}{unit}. Correct it.")
        return values.cast(column.dtype)

    def _in_percent(self, cells: pl.Series, values: pl.Series, name: str) -> pl.Series:
        unsigned = ~cells.str.contains("%", literal=True)
        bare = values.filter(unsigned)
        verdict = look_like_fractions(name, bare)
        fractions = self.habits.fractions
        if name not in fractions and (bare > 0).any():
            verdict = self._likely_fractions(name) if verdict is None else verdict
            if verdict is None:
                reason = "could be a percentage or a fraction. Write it with a percent sign, as in 0.5% or 50%."
                refuse_first(cells, unsigned & (values > 0), reason)
            fractions[name] = verdict
        elif not self.habits.declared and (bare > 0).sum() >= _ENOUGH_TO_DOUBT and verdict != fractions[name]:
            refuse_first(cells, unsigned & (values > 0), "begins a mix of fractions and percentages. Use one form.")
        return (values * 100).zip_with(unsigned, values) if fractions.get(name) else values

    def _likely_fractions(self, name: str) -> bool | None:
        """For a column with too few values to speak for itself."""
        if name == "dti":  # In Lending Club's own wide layouts it has no sign for a spreadsheet to act on.
            return False if len(self.layout.positions) >= _WIDE else None
        return self.habits.fractions.get("rate", False)

    def _check_credit_dates(self, frame: pl.DataFrame, batch: pl.DataFrame) -> None:
        """A spreadsheet may take `Dec-11` for 11 December of the current year, which loses the real year."""
        if not {"issued", "earliest_credit"} <= set(frame.columns):
            return
        late = frame["earliest_credit"] > frame["issued"]
        if late.sum() > 0.2 * len(frame):
            line, text = batch.filter(late).select(LINE, "earliest_credit").row(0)
            reason = f"is later than the loan. {LOST_YEARS}"
            raise self._at(line, "earliest_credit", text, reason)
