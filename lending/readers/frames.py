"""Tables whose columns have types: Parquet, and polars and pandas frames. Every row is data."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import replace
from decimal import Decimal
from typing import IO, Any

import polars as pl

from loanforest.lending.readers.cells import LINE, Cells, batch_rows
from loanforest.lending.readers.errors import BadFile, Limits
from loanforest.lending.readers.layouts import HEAD_ROWS, SYNTHETIC_MARK, Headings, Layout


def from_values(values: list[Any]) -> pl.Series:
    """Python's values: as numbers if all of them are, otherwise as text."""
    kinds = set(map(type, values)) - {type(None)}
    try:
        if kinds <= {str}:
            return pl.Series(values, dtype=pl.String)
        if kinds <= {int, float}:
            return pl.Series(values, dtype=pl.Float64 if float in kinds else pl.Int64)
        if all(issubclass(kind, float | Decimal) for kind in kinds):
            return pl.Series([None if value is None else float(value) for value in values], dtype=pl.Float64)
    except (TypeError, OverflowError, UnicodeError):
        pass
    return pl.Series([None if value is None else _text(value) for value in values], dtype=pl.String)


def _text(value: object) -> str:
    text = str(value).encode(errors="replace").decode()
    # 1.1250 cannot be taken for 1125, whatever the profile's decimal mark.
    return f"{text}0" if isinstance(value, float) and text[-4:-3] == "." else text


def _from_pandas(column: Any) -> pl.Series:
    if column.dtype != object and not str(column.dtype).startswith(("period", "interval", "Sparse", "category")):
        try:
            return pl.Series("", pl.from_pandas(column.rename("")))
        except ImportError:  # Without pyarrow, polars takes NumPy's own types only.
            pass
    return from_values(column.astype(object).where(column.notna(), None).tolist())


def _simple(column: pl.Series) -> pl.Series:
    """As text, whole numbers, Float64, flags or dates."""
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return from_values(
            [cell.decode(errors="replace") if isinstance(cell, bytes) else cell for cell in column.to_list()]
        )
    if column.dtype in (pl.Categorical, pl.Enum) and len(labels := column.drop_nulls().unique()):
        # A cast would copy a label for each row that has it.
        return column.to_physical().replace_strict(labels.to_physical(), labels.cast(pl.String), default=None)
    if column.dtype == pl.Float32:  # Its shortest digits are what was meant: 10.65, not 10.649999619.
        column = column.cast(pl.String).cast(pl.Float64)
    if column.dtype.is_float() or column.dtype.is_decimal():
        return column.cast(pl.Float64).fill_nan(None)
    if column.dtype in (pl.Datetime, pl.Date):
        return column.dt.date()
    return column if column.dtype.is_integer() or column.dtype == pl.Boolean else column.cast(pl.String)


def find_columns(
    header: list[str], headings: Headings, head: Iterable[Iterable[object]], mixed: bool = False
) -> Layout:
    layout = headings.layout(header, mixed)
    if not layout.places:
        raise BadFile(headings.missing)
    synthetic = any(isinstance(cell, str) and cell == SYNTHETIC_MARK for row in head for cell in row)
    return replace(layout, synthetic=True) if synthetic else layout


def _cells(layout: Layout, rows: int, parts: Callable[[list[int]], Iterable[Iterable[pl.Series]]]) -> Cells:
    def batches(places: list[int]) -> Generator[pl.DataFrame]:
        done = 0
        for part in parts(places):
            batch = pl.DataFrame(dict(zip(map(str, places), part, strict=True)))
            yield batch.with_row_index(LINE, done + 1)
            done += len(batch)

    return Cells(layout, batches, row_word="row", rows=rows)


def read_frame(frame: Any, headings: Headings) -> Cells:
    """A polars or a pandas frame. Neither pandas nor pyarrow is imported here."""
    native = isinstance(frame, pl.DataFrame)
    if not native and any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    head = frame.head(1).iter_rows() if native else frame.head(1).itertuples()

    def parts(places: list[int]) -> Iterable[list[pl.Series]]:
        found = (frame.to_series(place) if native else _from_pandas(frame.iloc[:, place]) for place in places)
        columns, step = list(map(_simple, found)), batch_rows(len(places))
        return ([each.slice(start, step) for each in columns] for start in range(0, len(frame) or 1, step))

    return _cells(find_columns(list(map(str, frame.columns)), headings, head), len(frame), parts)


def read_parquet(file: IO[bytes] | bytes, headings: Headings, limits: Limits) -> Cells:
    damage = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
    message = "the Parquet file is cut short or damaged. Save or copy it again."

    def parts(places: list[int]) -> Generator[list[pl.Series]]:
        size = 0
        try:
            for part in table.select(pl.nth(places)).collect_batches(chunk_size=batch_rows(len(places))):
                columns = list(map(_simple, part))
                limits.check_bytes(size := size + int(sum(column.estimated_size() for column in columns)))
                yield columns
        except damage as error:
            raise BadFile(message) from error

    try:
        table = pl.scan_parquet(file)
        limits.check_rows(rows := table.select(pl.len()).collect().item())
        head = table.head(HEAD_ROWS).select(pl.col(pl.String)).collect().iter_rows()
        return _cells(find_columns(table.collect_schema().names(), headings, head), rows, parts)
    except damage as error:
        raise BadFile(message) from error
