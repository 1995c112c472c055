"""Which decimal mark each of a file's columns of numbers is written with, as far as anything shows it."""

import re
from collections.abc import Collection

import polars as pl

from loanforest.lending.readers.cells import Cells
from loanforest.lending.readers.numbers import decimal_marks

_SAMPLE = 40


def sole(found: Collection[str | None]) -> str | None:
    return next(iter(found)) if len(found) == 1 else None


def decimal_marks_by_place(texts: dict[int, pl.Series], cells: Cells) -> dict[int, str | None]:
    """A column's own cells decide, then the other columns', then the profile and what is usual for the format."""
    marked = pl.all().filter(pl.all().str.contains_any([".", ","])).head(50 * _SAMPLE).unique(maintain_order=True)
    columns = pl.DataFrame({str(place): column for place, column in texts.items()})
    samples = {int(each.name): each[0] for each in columns.select(marked.head(_SAMPLE).implode())}
    proved = {place: decimal_marks(sample) for place, sample in samples.items()}
    everywhere = set().union(*proved.values(), "." * cells.typed)
    declared = cells.layout.profile.decimal_mark if cells.layout.profile else None
    # In a file with commas between its cells, a decimal comma would have shown itself.
    borrowed = sole(everywhere or {cells.usual_mark or declared, declared or cells.usual_mark})
    return {
        place: sole(marks) if marks else _mark_of(samples[place], borrowed, declared) for place, marks in proved.items()
    }


def _mark_of(unproved: pl.Series, borrowed: str | None, declared: str | None) -> str | None:
    """`$25,000` and `25,000-49,999` are text, which a program that changes a file's decimal mark leaves as it is."""
    text = "\n".join(unproved)
    if (
        borrowed == declared
        or not re.search(rf"\d\{borrowed or '.'}\d", text)
        or not re.search(r"[^\d\s.,%-]|\d-", text)
    ):
        return borrowed
    return declared if declared and borrowed else None
