"""Files to typed frames, whatever the layout and however it was saved.

archive -> delimited | workbook | records -> layouts -> habits -> convert -> frame
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import IO, Any

import polars as pl

from loanforest.lending.profile import Profile
from loanforest.lending.readers.cells import LINE
from loanforest.lending.readers.conventions import Habits, employment_in_months
from loanforest.lending.readers.errors import BadFile
from loanforest.lending.readers.layouts import Kind
from loanforest.lending.readers.prefetch import one_ahead
from loanforest.lending.readers.reader import about, open_cells, open_path, typed_batches
from loanforest.lending.readers.records import read_records
from loanforest.models.columns import COLUMNS, Type

__all__ = ["from_records", "read_for_scoring"]

# Read whether asked for or not: they tell data from remarks and percentages from fractions, or others derive from them.
_ALWAYS_READ = {"id", "amount", "term", "rate", "dti", "listed", "funded_amount", "sub_grade"}


def with_grade(frame: pl.DataFrame) -> pl.DataFrame:
    if "sub_grade" not in frame.columns:
        return frame
    given = [pl.col("grade")] if "grade" in frame.columns else []
    return frame.with_columns(grade=pl.coalesce(pl.col("sub_grade").str.head(1), *given))


def _for_scoring(batches: Iterable[pl.DataFrame], kind: Kind, max_rows: int | None = None) -> pl.DataFrame:
    if kind is Kind.UNEMPLOYMENT:
        raise BadFile("it holds unemployment rates, not loans. Store them with `loanforest load`.")
    kept, rows = [], 0
    for batch in batches:
        kept.append(batch.drop(LINE))
        rows += len(batch)
        if max_rows is not None and rows > max_rows:
            raise BadFile(f"it has more than the limit of {max_rows:,} rows. Split it into smaller files.")
    frame = with_grade(pl.concat(kept)).rename({"listed": "issued"}, strict=False)
    if kind is Kind.LISTINGS and {"amount", "funded_amount"} <= set(frame.columns) and "left_to_fund" not in frame:
        frame = frame.with_columns(left_to_fund=(pl.col("amount") - pl.col("funded_amount")).clip(0))
    return frame


def read_for_scoring(
    profile: Profile,
    source: Path | IO[bytes],
    name: str | None = None,
    max_rows: int | None = None,
    max_bytes: int | None = None,
    columns: Collection[str] | None = None,
    allow_rejections: bool = True,
) -> pl.DataFrame:
    """One row per loan, rejection or listing, in the file's order, with those of `columns` that the file has.

    `max_bytes` limits the size once unpacked. A listing's `issued` is the month it was listed.
    """
    with ExitStack() as stack:
        stack.enter_context(about(name or (source.name if isinstance(source, Path) else "The file")))
        file = stack.enter_context(open_path(source)) if isinstance(source, Path) else source
        cells = open_cells(file, max_bytes)
        if cells.layout.kind is Kind.REJECTIONS and not allow_rejections:
            raise BadFile("it holds rejected applications, which cannot be bought. Give a file of listings or loans.")
        wanted = None if columns is None else {*columns, *_ALWAYS_READ, *list(cells.layout.positions)[:1]}
        if wanted and "in_policy" in wanted:
            wanted.add("status")
        texts = stack.enter_context(closing(cells.batches(cells.layout.only(wanted))))
        batches = stack.enter_context(one_ahead(texts))
        frame = _for_scoring(typed_batches(cells, batches), cells.layout.kind, max_rows)
    return frame if columns is None else frame.drop(set(frame.columns) - set(columns))


def from_records(profile: Profile, records: Sequence[Mapping[str, Any]], name: str = "The request") -> pl.DataFrame:
    """The same frame from JSON objects. Nothing is inferred from the values: percentages are in percent."""
    with about(name):
        cells = read_records(records)
        habits = Habits(
            fractions={column.name: False for column in COLUMNS.values() if column.type is Type.PERCENT},
            employment_in_months=employment_in_months(cells.layout, None),
            declared=True,
        )
        return _for_scoring(typed_batches(cells, cells.batches(cells.layout.positions), habits), cells.layout.kind)
