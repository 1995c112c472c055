"""A table of text cells, as every format delivers it, and the test for rows that hold no data."""

import re
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass

import polars as pl

from loanforest.lending.readers.layouts import Layout

LINE = "_line"  # Where a row is in its file, for messages.
BLANKS = ("", "n/a", "na", "n.a.", "#n/a", "<na>", "null", "nan", "nat", "none", "-", "–", "—", "\\n")
_TOTALS = ("total", "totals", "grand total", "sum")
_WORD_OR_DATE = re.compile(r"[^\W\d_]{2}|\d[-/]\d")


@dataclass(frozen=True)
class Cells:
    layout: Layout
    # Given names and places: text columns, and LINE. Close it before its file, as it may be reading ahead.
    batches: Callable[[dict[str, int]], Generator[pl.DataFrame]]
    row_word: str = "line"
    usual_mark: str | None = "."  # The decimal mark, where no cell proves it.


def is_blank(text: str) -> bool:
    return text.strip().lower() in BLANKS


def _says_only_total(cells: Sequence[str]) -> bool:
    """A loan's free text may say "total" too, but a loan has other words or a date."""
    words = [cell for cell in cells if _WORD_OR_DATE.search(cell) and not is_blank(cell)]
    return bool(words) and all(word.strip(" :").lower() in _TOTALS for word in words)


def without_remarks(batch: pl.DataFrame, layout: Layout, whole_row: Callable[[int], Sequence[str]]) -> pl.DataFrame:
    """Drop blank rows, repeats of the header, rows that hold only a sentence, and a closing row of totals.

    `whole_row` gives all the cells on a line, those that the batch leaves out included.
    """
    names = [name for name in batch.columns if name in layout.positions]
    anchor = next((name for name in ("amount", "rate") if name in names), names[0])
    suspects = batch.filter(batch[anchor].cast(pl.Float64, strict=False).is_nan().fill_null(True))
    if len(suspects):
        cells = {name: pl.col(name).fill_null("").str.strip_chars() for name in names}
        filled = pl.sum_horizontal(~cell.str.to_lowercase().is_in(BLANKS) for cell in cells.values())
        leading = [cells[name] for name in (names[0], anchor, "id") if name in cells]
        sentence = pl.any_horizontal(cell.str.contains(r"\pL{3}\S* \S|^#") for cell in leading)
        repeated_header = pl.col(anchor).str.strip_chars().eq_missing(layout.heading(anchor))
        remarks = suspects.filter((filled == 0) | ((filled == 1) & sentence) | repeated_header)
        batch = batch.filter(~batch[LINE].is_in(remarks[LINE].implode()))
    if len(batch) and any(map(_says_only_total, ([batch[names[0]][-1] or ""], whole_row(batch[LINE][-1])))):
        return batch.head(-1)
    return batch
