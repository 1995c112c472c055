"""Files and frames to typed frames, as the profile declares them, however they were saved.

archive -> delimited | workbook | records | frames -> layouts -> convert (marks, numbers, units, dates, words) -> frame
"""

from collections.abc import Callable, Collection, Iterator
from functools import cache
from typing import Any

import polars as pl

from loanforest.lending.profile import Column, Profile
from loanforest.lending.readers.cells import LINE, Cells
from loanforest.lending.readers.convert import NOTE, Converter
from loanforest.lending.readers.errors import BadFile, BadValue, Limits, about
from loanforest.lending.readers.layouts import Headings, Kind, Layout
from loanforest.lending.readers.reader import (
    OpenFile,
    Source,
    converter_for,
    file_digest,
    headings_of,
    name_of,
    open_file,
    open_table,
)
from loanforest.lending.readers.records import Records, read_records
from loanforest.lending.readers.text import is_blank
from loanforest.lending.readers.units import notation_of, number_reader, unit_factor
from loanforest.lending.readers.words import date_reader, with_codes

__all__ = [
    "LINE",
    "NOTE",
    "BadFile",
    "BadValue",
    "Kind",
    "OpenFile",
    "Source",
    "absent_fields",
    "file_digest",
    "from_records",
    "name_of",
    "open_file",
    "raw_batches",
    "read_column",
    "read_for_scoring",
    "unit_factor",
    "value_reader",
]


def _refuse_unemployment(kind: Kind) -> None:
    if kind is Kind.UNEMPLOYMENT:
        raise BadFile("it holds unemployment rates, not loans. Store them with `loanforest load`.")


def read_for_scoring(
    profile: Profile,
    source: Source,
    name: str | None = None,
    max_rows: int | None = None,
    max_bytes: int | None = None,
    columns: Collection[str] | None = None,
    allow_rejections: bool = True,
) -> pl.DataFrame:
    """One row per loan, rejection or listing, in the source's order, with those of `columns` that it has.

    `max_bytes` limits the size once unpacked. The frame has the column NOTE if some row needs one.
    """
    with open_file(profile, source, name, columns, Limits(max_rows, max_bytes)) as file:
        _refuse_unemployment(file.kind)
        if file.kind is Kind.REJECTIONS and not allow_rejections:
            raise BadFile("it holds rejected applications, which cannot be bought. Give a file of listings or loans.")
        frame = file.converter.for_scoring(pl.concat(file.batches(ahead=True)))
    return frame.drop(LINE if columns is None else set(frame.columns) - {*columns, NOTE})


def from_records(profile: Profile, records: Records, name: str = "The request") -> pl.DataFrame:
    """The same frame from JSON objects. Values are in the declared units, and may be typed as on a form: "12k"."""
    with about(name):
        cells = read_records([records], headings_of(profile), Limits())
        _refuse_unemployment(cells.layout.kind)
        converter = converter_for(profile)(cells, request=True)
        frame = converter.for_scoring(converter.convert(next(cells.batches(converter.places))))
    frame.drop_in_place(LINE)
    return frame


def absent_fields(profile: Profile, records: Records, columns: Collection[str]) -> list[frozenset[str]]:
    """For each record, those of `columns` that it has under no heading. A frame can only show them as blanks."""
    names = cache(headings_of(profile).names)
    absent = cache(lambda keys: frozenset(columns).difference(*map(names, keys)))
    return [absent(tuple(record)) for record in records]


def value_reader(profile: Profile, column: Column) -> Callable[[Any], Any]:
    """Reads one value of a request as it is stored, or raises BadValue. A number's limits are the caller's to check."""
    read = converter_for(profile).word_reader(profile, column)
    if column.is_date:
        read = date_reader(column, column.date_format)
    elif column.is_number and not read:
        return number_reader(column, notation_of(profile, column, profile.decimal_mark or ".", hedges=True))
    words = with_codes(column, read or (lambda text: None if is_blank(text) else text.strip()))
    return lambda value: words("" if value is None else str(value))


def raw_batches(source: Source) -> Iterator[pl.DataFrame]:
    """Every named column as text, under its heading, with no profile. Rows that hold no data are left out."""
    with open_table(source, Headings(), None, Limits()) as table:
        places = {heading: place for heading, (place,) in table.cells.layout.places.items()}
        for batch in table.cell_batches(list(places.values()), ahead=True):
            yield pl.DataFrame({heading: batch[str(place)].cast(pl.String) for heading, place in places.items()})


def read_column(
    column: Column, cells: pl.Series, currency: str | None = None, decimal_mark: str | None = None, strict: bool = True
) -> pl.Series:
    """Cells as `load` would read them under a draft. One that cannot be read is a BadValue, or null unless `strict`."""
    profile = Profile.model_construct(columns={column.name: column}, currency=currency, decimal_mark=decimal_mark)
    layout = Layout([column.name], {column.name: [0]}, 1, profile)
    converter = Converter(Cells(layout, NotImplemented, usual_mark=decimal_mark or "."), strict=strict)
    try:
        return converter.convert(cells.to_frame("0").with_row_index(LINE))[column.name]
    except BadFile as error:
        raise error.__cause__ or error from None
