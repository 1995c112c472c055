"""A file of any supported format, as batches of typed rows."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import polars as pl

from loanforest.lending.errors import UserError
from loanforest.lending.readers import delimited
from loanforest.lending.readers.archive import ZIP, unpacked
from loanforest.lending.readers.cells import Cells
from loanforest.lending.readers.conventions import Habits, find_habits
from loanforest.lending.readers.convert import Converter
from loanforest.lending.readers.errors import BadFile
from loanforest.lending.readers.records import read_json
from loanforest.lending.readers.workbook import read_workbook

_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\{|\[\s*[\[\]{"0-9])')


@contextmanager
def about(name: str) -> Iterator[None]:
    """Report what is wrong with a file under its name."""
    try:
        yield
    except BadFile as error:
        raise UserError(f"{name}: {error}") from error


def open_path(path: Path) -> IO[bytes]:
    """The file, opened so that it can be read twice. A pipe is first drained into a temporary file."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise BadFile(f"cannot be opened ({error.strerror}). Check the name and its permissions.") from error
    if file.seekable():
        return file
    with file:
        copy = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
        shutil.copyfileobj(file, copy)
    copy.seek(0)
    return copy


def open_cells(file: IO[bytes], max_bytes: int | None = None) -> Cells:
    content = unpacked(file, max_bytes)
    head = content.read(delimited.HEAD_BYTES)
    if head.startswith(ZIP):
        return read_workbook(head + content.rest(), max_bytes)
    if _JSON.match(head):
        return read_json(head + content.rest())
    return delimited.read_delimited(head, content)


def typed_batches(
    cells: Cells, batches: Iterable[pl.DataFrame], habits: Habits | None = None
) -> Iterator[pl.DataFrame]:
    """Batches from `cells`, typed. There is at least one, though it may be empty."""
    converter = Converter(cells, habits) if habits else None
    empty = None
    for batch in batches:
        if batch.is_empty():
            empty = batch
            continue
        converter = converter or Converter(cells, find_habits(cells.layout, batch, cells.usual_mark))
        yield converter.convert(batch)
    if converter is None and empty is not None:
        yield Converter(cells, Habits()).convert(empty)
