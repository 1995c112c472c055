"""A table of cells, as every format delivers it, and the test for rows that hold no data."""

import math
import re
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from loanforest.lending.readers.errors import BadFile, or_none
from loanforest.lending.readers.layouts import Layout
from loanforest.lending.readers.numbers import Notation, parse_number, parse_numbers
from loanforest.lending.readers.text import BLANKS, is_blank

LINE = "_line"  # Where a row is in its file, for messages.
BATCH_ROWS, BATCH_CELLS = 50_000, 4_000_000  # A batch is full at either.
MAX_REMARKS = 200_000
_TOTALS = ("total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "totale", "totaal", "итого", "合計")
_LABEL = re.compile(rf"({'|'.join(_TOTALS)})[ :.]*(\(.*\))?", re.IGNORECASE)
_WORD_OR_DATE = re.compile(r"^\D*[^\W\d_]\D*$|\d[-/]\d|[^\W\d_]-?\d")
_SENTENCE = r"\pL{3}\S* \S|^#"
WholeRows = Callable[[pl.Series], Iterable[Sequence[str]]]  # All the cells on these lines, read or not.


@dataclass(frozen=True)
class Cells:
    layout: Layout
    # Given places in the header: LINE, and a column named str(place) for each, as text unless the format has types.
    batches: Callable[[list[int]], Generator[pl.DataFrame]]
    row_word: str = "line"
    usual_mark: str | None = "."  # The decimal mark, where no cell proves it.
    rows: int | None = None  # If known beforehand.
    typed: bool = False  # Its numbers were numbers, and we wrote them out with a point.


def batch_rows(columns: int) -> int:
    return min(BATCH_ROWS, BATCH_CELLS // max(columns, 1))


def _cased(words: Iterable[str]) -> list[str]:
    return [form for word in words for form in (word, word.upper(), word.capitalize())]


class Remarks:
    """Drops blank rows, repeats of the header, rows that hold only a sentence, and totals.

    The columns in hand pick out a few suspects. Each is then judged on all its cells, so that the rows of a file do
    not depend on which columns are read.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._dropped = 0
        first = layout.header[layout.named[0]]
        self._openers = _cased([first, first.lower(), *_TOTALS, *(f"{word}:" for word in _TOTALS)])

    def drop(self, batch: pl.DataFrame, whole_rows: WholeRows) -> pl.DataFrame:
        """`batch` has the first named column."""
        lines = self._suspects(batch)
        if remarks := [line for line, row in zip(lines, whole_rows(lines), strict=True) if self._is_remark(row)]:
            self._dropped += len(remarks)
            if self._dropped > MAX_REMARKS:
                raise BadFile(f"over {MAX_REMARKS:,} of its lines hold no data. Remove them.")
            batch = batch.filter(~batch[LINE].is_in(remarks))
        for last in whole_rows(batch[LINE].tail(1)):
            if self._is_total(last, lambda: whole_rows(batch[LINE].head(-1))):
                return batch.head(-1)
        return batch

    def _suspects(self, batch: pl.DataFrame) -> pl.Series:
        columns = [column for column in batch.get_columns() if column.name.isdigit()]
        names, blanks = [column.name for column in columns], [*_cased(BLANKS), "NaN", "NaT"]
        fullest = (pl.col(column.name) for column in sorted(columns, key=pl.Series.null_count)[:2])
        gaps = pl.any_horizontal(cells.is_in(blanks) | cells.str.ends_with(" ") for cells in fullest).fill_null(True)
        opener = pl.col(str(self._layout.named[0])).is_in(self._openers).fill_null(False)
        suspects = batch.select(gaps | opener | (len(names) == 1)).to_series().arg_true()
        if len(suspects) <= 100:
            return batch[LINE].gather(suspects)
        cells = [pl.col(name).str.strip_chars() for name in names]
        filled = pl.sum_horizontal(~cell.is_in(blanks) for cell in cells)
        sentence = pl.any_horizontal(cell.str.contains(_SENTENCE) for cell in cells)
        return batch[suspects].filter((filled == 0) | ((filled == 1) & sentence) | opener)[LINE]

    def _filled(self, row: Sequence[str]) -> dict[int, str]:
        places = (place for place in self._layout.named if place < len(row)) if len(row) > 1 else range(len(row))
        return {place: row[place].strip() for place in places if not is_blank(row[place])}

    def _is_remark(self, row: Sequence[str]) -> bool:
        layout, cells = self._layout, self._filled(row)
        if len(cells) == 1:
            ((place, text),) = cells.items()
            free = place not in layout.wordless and len(row) > layout.named[-1]
            if re.search(r"[^\W\d]{3}\S* \S|^#", text) and not (free and len(text.split()) < 4):
                return not free or place == layout.named[0]
        repeats = sum(text.lower() == layout.header[place].lower() for place, text in cells.items())
        return not cells or 2 * repeats > len(cells) or self._is_total(row, list)

    def _is_total(self, row: Sequence[str], rows_above: Callable[[], Iterable[Sequence[str]]]) -> bool:
        """Only if it cannot be a loan: someone may work at Total."""
        cells = self._filled(row)
        labels = {place for place, text in cells.items() if _LABEL.fullmatch(text)}
        figures = {place: text for place, text in cells.items() if place not in labels}
        if labels & self._layout.wordless:
            return True
        if not labels or any(map(_WORD_OR_DATE.search, figures.values())):
            return False
        if not figures or 4 * len(cells) <= len(self._layout.named):
            return True
        above = [row for row in rows_above() if len(row) > max(figures)]
        found = [_summary(text, [row[place] for row in above]) for place, text in figures.items()]
        gaps = len(cells) < len(self._layout.named)
        return "sum" in found and 2 * found.count("") <= len(found) and (len(above) > 1 or gaps)


def _summary(text: str, above: list[str]) -> str:
    """Whether a cell is the "sum" or the "mean" of those above it, of which a long file has only the last in hand."""
    for mark in ".,":
        read = or_none(partial(parse_number, notation=Notation(mark)))
        column = parse_numbers(pl.Series(above, dtype=pl.String), Notation(mark), read).drop_nulls().to_numpy()
        if (value := read(text)) and column.any():
            if math.isclose(value, column.sum(), rel_tol=1e-5) or value >= max(column.sum(), 20 * abs(column).max()):
                return "sum"
            if math.isclose(value, column.mean(), rel_tol=1e-3):
                return "mean"
    return ""
