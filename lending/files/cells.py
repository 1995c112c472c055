"""A table of text cells, as every format delivers it, and the test for rows that hold no data."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from lending.files.layouts import Layout

LINE = "_line"  # Where a row is in its file, for messages.
BLANKS = ("", "n/a", "na", "n.a.", "#n/a", "<na>", "null", "nan", "nat", "none", "-", "–", "—", "\\n")


@dataclass(frozen=True)
class Cells:
    layout: Layout
    batches: Callable[[dict[str, int]], Iterator[pl.DataFrame]]  # Given names and places: text columns, and LINE.
    row_word: str = "line"
    usual_mark: str | None = "."  # The decimal mark, where no cell proves it.


def is_blank(text: str) -> bool:
    return text.strip().lower() in BLANKS


def without_remarks(batch: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Drop blank rows, repeats of the header, and rows that hold only a sentence, such as a title or a trailer."""
    names = [name for name in batch.columns if name in layout.positions]
    anchor = next((name for name in ("amount", "rate") if name in names), names[0])
    suspects = batch.filter(pl.col(anchor).cast(pl.Float64, strict=False).fill_nan(None).is_null())
    if suspects.is_empty():
        return batch
    cells = [pl.col(name).fill_null("").str.strip_chars() for name in names]
    filled = pl.sum_horizontal(~cell.str.to_lowercase().is_in(BLANKS) for cell in cells)
    sentence = pl.any_horizontal(cell.str.contains(r"\pL{3}\S* \S|^#") for cell in cells)
    repeated_header = pl.col(anchor).str.strip_chars().eq_missing(layout.heading(anchor))
    remarks = suspects.filter((filled == 0) | ((filled == 1) & sentence) | repeated_header)
    return batch.join(remarks, on=LINE, how="anti", maintain_order="left") if len(remarks) else batch
