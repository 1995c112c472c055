"""A file or a frame of any supported format, as batches of typed rows."""

import hashlib
import io
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import polars as pl

from loanforest.lending.profile import Profile
from loanforest.lending.readers import delimited
from loanforest.lending.readers.archive import PARQUET, ZIP, refuse_other_kinds, unpacked
from loanforest.lending.readers.cells import Cells
from loanforest.lending.readers.convert import Converter
from loanforest.lending.readers.errors import BadFile, Limits, about
from loanforest.lending.readers.frames import read_frame, read_parquet
from loanforest.lending.readers.layouts import DeclaredHeadings, Headings
from loanforest.lending.readers.prefetch import one_ahead
from loanforest.lending.readers.records import read_json
from loanforest.lending.readers.workbook import read_workbook

Source = Any  # A path, a stream of bytes, or a polars or pandas frame.
NO_ROWS = "it has a header, but no rows. Export it again, with its rows."
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\{|\[\s*[\[\]{"0-9])')


def converter_for(profile: Profile) -> type[Converter]:
    if profile.built_in:
        from loanforest.lending.lendingclub.converter import LendingClubConverter

        return LendingClubConverter
    return Converter


@lru_cache(maxsize=8)
def headings_of(profile: Profile) -> DeclaredHeadings:
    return converter_for(profile).headings(profile)


def name_of(source: Source) -> str:
    if isinstance(source, str | os.PathLike):
        return Path(source).name.encode(errors="replace").decode()
    return "The file" if hasattr(source, "seekable") else "The table"


def _digest(file: IO[bytes]) -> str:
    place, digest = file.tell(), hashlib.sha256()
    file.seek(0)
    while block := file.read(2**18):
        digest.update(block)
    file.seek(place)
    return digest.hexdigest()


def file_digest(path: Path) -> str:
    with about(str(path)), ExitStack() as stack:
        return _digest(_seekable(path, stack))


def _seekable(source: Source, stack: ExitStack) -> IO[bytes]:
    """The file, opened so that it can be read twice. A pipe is first drained into a temporary file."""
    try:
        file = stack.enter_context(Path(source).open("rb")) if isinstance(source, str | os.PathLike) else source  # noqa: SIM115
    except OSError as error:
        raise BadFile(f"cannot be opened ({error.strerror}). Check the name and its permissions.") from error
    if not hasattr(file, "seekable") or isinstance(file, io.TextIOBase):
        raise BadFile(
            f"a {type(source).__name__} cannot be read. Give a path, a binary file, or a pandas or polars frame."
        )
    if file.seekable():
        return file
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(file, copy)
    return copy


def _file_cells(file: IO[bytes], headings: Headings, limits: Limits) -> Cells:
    content = unpacked(file, limits)
    head = content.read(delimited.HEAD_BYTES)
    if head.startswith(PARQUET + b"\x15"):
        on_disk = content.stream is file and isinstance(file, io.BufferedReader) and not file.seek(0)
        return read_parquet(file if on_disk else head + content.rest(), headings, limits)
    if head.startswith(ZIP):
        return read_workbook(head + content.rest(), headings, limits)
    refuse_other_kinds(head)
    if _JSON.match(head):
        return read_json(head, content.read, headings, limits)
    return delimited.read_delimited(head, content.read, headings)


class Table:
    """An open source, with its header found."""

    def __init__(self, source: Source, name: str, headings: Headings, limits: Limits, stack: ExitStack) -> None:
        self.name, self._limits, self._stack, self._rows = name, limits, stack, 0
        source = source.collect() if isinstance(source, pl.LazyFrame) else source
        self._file = None if hasattr(source, "columns") and hasattr(source, "shape") else _seekable(source, stack)
        self.size = self._file.seek(0, os.SEEK_END) if self._file else 8 * source.shape[0] * source.shape[1]
        self.cells = _file_cells(self._file, headings, limits) if self._file else read_frame(source, headings)

    def position(self) -> int:
        """How much of `size` has been read."""
        if self._file and self.cells.rows is None:
            return self._file.tell()
        return self.size * self._rows // (self.cells.rows or 1)

    def digest(self) -> str:
        """The same for a copy."""
        if self._file:
            return _digest(self._file)
        digest = hashlib.sha256(repr(self.cells.layout.header).encode())
        for batch in self.cells.batches(self.cells.layout.named):
            digest.update(batch.hash_rows().to_numpy().tobytes())
        return digest.hexdigest()

    def cell_batches(self, places: list[int], ahead: bool = False) -> Iterator[pl.DataFrame]:
        """At least one. Only a frame's can be empty."""
        batches: Iterator[pl.DataFrame] = self._stack.enter_context(closing(self.cells.batches(places)))
        for batch in self._stack.enter_context(one_ahead(batches)) if ahead else batches:
            self._rows += len(batch)
            self._limits.check_rows(self._rows)
            if len(batch) or not self._file:
                yield batch
        if self._file and not self._rows:
            raise BadFile(NO_ROWS)


@contextmanager
def open_table(source: Source, headings: Headings, name: str | None, limits: Limits) -> Iterator[Table]:
    name = name or name_of(source)
    with about(name), ExitStack() as stack:
        yield Table(source, name, headings, limits, stack)


class OpenFile:
    """What a source holds under a profile."""

    def __init__(self, profile: Profile, table: Table, wanted: Collection[str] | None) -> None:
        layout = table.cells.layout
        self.converter = converter_for(profile)(table.cells, wanted)
        self.name, self.size, self.position, self.digest = table.name, table.size, table.position, table.digest
        self.kind, self.synthetic, self.row_word = layout.kind, layout.synthetic, table.cells.row_word
        self.passed_over, self.unpublished = layout.passed_over, headings_of(profile).unpublished(layout)
        self.header = [layout.header[place] for place in layout.named]
        self._table = table

    @property
    def columns(self) -> list[str]:
        return self.converter.columns

    def heading(self, name: str) -> str:
        """A column's name as the file spells it."""
        return self.converter.layout.heading(name) if name in self.converter.layout.places else name

    def batches(self, also: Collection[str] = (), ahead: bool = False) -> Iterator[pl.DataFrame]:
        """Typed rows with LINE, and the cells under the headings `also` as text.

        With `ahead`, the next batch is parsed on another thread while this one is typed.
        """
        others = {heading: self.converter.layout.header.index(heading) for heading in also}
        for batch in self._table.cell_batches(sorted({*self.converter.places, *others.values()}), ahead):
            texts = [batch[str(place)].cast(pl.String).alias(heading) for heading, place in others.items()]
            yield self.converter.convert(batch).hstack(texts)


@contextmanager
def open_file(
    profile: Profile,
    source: Source,
    name: str | None = None,
    columns: Collection[str] | None = None,
    limits: Limits = Limits(),  # noqa: B008 (it is frozen)
) -> Iterator[OpenFile]:
    """A `BadFile` raised inside the block becomes a `UserError` that names the file."""
    with open_table(source, headings_of(profile), name, limits) as table:
        yield OpenFile(profile, table, columns)
