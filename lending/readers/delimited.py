"""Delimited text, read a block at a time so that memory does not grow with the file.

polars parses the cells. It pads a short row and, when asked for some columns only, trims a long one without a word,
so each block's records and fields are also counted here, with one bit per byte.
"""

import csv
import io
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
import polars as pl

from loanforest.lending.readers.archive import Content
from loanforest.lending.readers.cells import BLANKS, LINE, Cells, without_remarks
from loanforest.lending.readers.errors import BadFile
from loanforest.lending.readers.layouts import HEAD_ROWS, NO_HEADER, Layout, find_layout
from loanforest.lending.readers.prefetch import one_ahead

BLOCK_BYTES = 8 * 2**20
BATCH_ROWS, BATCH_BLOCKS = 50_000, 8  # Blocks are joined until there are that many of either.
HEAD_BYTES = 120_000  # Below the csv module's limit on one field.
MAX_RECORD_BYTES = 2**20
MAX_UNNAMED_COLUMNS = 100
SEPARATORS = ",;\t|"
_SPARE_CELLS = 2_000_000  # An empty line takes one byte in the file, but a full row of cells in memory.
_CACHED_BYTES = 2**19  # Small enough to stay in the processor's cache between passes.
_FIELDS = "_fields"
_ONE, _LAST = np.uint64(1), np.uint64(63)


@dataclass(frozen=True)
class _Dialect:
    separator: str
    newline: str


@dataclass(frozen=True)
class _Records:
    """The whole records at the start of a block."""

    text: memoryview
    lines: np.ndarray  # The line of the file that each begins on, then the line after the last.
    starts: np.ndarray  # The same in bytes of `text`.
    fields: np.ndarray

    def cells_on(self, line: int, separator: str) -> list[str]:
        """Roughly: a quoted separator splits its cell, which does no harm in a search for words."""
        start, end = self.starts[np.searchsorted(self.lines, line) :][:2]
        return [cell.strip('"\r\n') for cell in str(self.text[start:end], errors="replace").split(separator)]


def _bits(data: np.ndarray, characters: str) -> np.ndarray:
    """For each character a row of 64-bit words with one bit per byte, set where the byte is that character."""
    bits = np.zeros((len(characters), -(-len(data) // 64) * 8), np.uint8)
    for start in range(0, len(data), _CACHED_BYTES):
        for row, character in zip(bits, characters, strict=True):
            packed = np.packbits(data[start : start + _CACHED_BYTES] == ord(character), bitorder="little")
            row[start // 8 :][: len(packed)] = packed
    return bits.view("<u8")


def _in_quotes(quotes: np.ndarray) -> np.ndarray:
    """Set from each opening quote to just before its closing one: the running parity of the quote bits."""
    parity = quotes.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        parity ^= parity << np.uint64(shift)
    open_after_word = np.bitwise_xor.accumulate(parity >> _LAST)
    parity[1:] ^= -open_after_word[:-1]
    return parity


def _count_before(bits: np.ndarray, places: np.ndarray) -> np.ndarray:
    counts = np.bitwise_count(bits)
    words = places >> 6
    earlier_words = np.cumsum(counts, dtype=np.int64)[words] - counts[words]
    return earlier_words + np.bitwise_count(bits[words] & ((_ONE << (places & 63).astype(np.uint64)) - _ONE))


def _places(bits: np.ndarray) -> np.ndarray:
    octets = bits.view(np.uint8)
    occupied = np.flatnonzero(octets != 0)
    found = np.flatnonzero(np.unpackbits(octets[occupied], bitorder="little").view(bool))
    return occupied[found >> 3] * 8 + (found & 7)


def _split(block: bytes, dialect: _Dialect, first_line: int) -> _Records:
    data = np.frombuffer(block, np.uint8)
    quotes, separators, newlines = _bits(data, '"' + dialect.separator + dialect.newline)
    quoted = _in_quotes(quotes)

    # A quote that opens in mid-cell would swallow the rows up to the next quote.
    boundary = quotes | separators | newlines
    after_boundary = (boundary << _ONE) | np.concatenate(([_ONE], boundary[:-1] >> _LAST))
    stray = quotes & quoted & ~after_boundary
    if stray.any():
        line = first_line + _count_before(newlines, _places(stray)[:1])[0]
        raise BadFile(f'line {line} has a stray quotation mark. Remove it, or quote the cell and write it as "".')

    ends = _places(newlines & ~quoted)
    lines = first_line + np.concatenate(([0], _count_before(newlines, ends) + 1))
    fields = np.diff(_count_before(separators & ~quoted, ends), prepend=0) + 1
    starts = np.concatenate(([0], ends + 1))
    return _Records(memoryview(block)[: starts[-1]], lines, starts, fields)


def _records(head: bytes, stream: Content, dialect: _Dialect, line: int) -> Iterator[_Records]:
    pending, newline = head, dialect.newline.encode()
    while True:
        more = stream.read(BLOCK_BYTES)
        at_end = len(more) < BLOCK_BYTES
        unfinished = at_end and not (more or pending).endswith(newline)
        block = b"".join((pending, more, newline if unfinished else b""))
        records = _split(block, dialect, line)
        pending, line = block[len(records.text) :], int(records.lines[-1])
        if len(pending) > (0 if at_end else MAX_RECORD_BYTES):
            raise BadFile(f"the row on line {line} never ends: a quotation mark is open, or the file is cut short.")
        if len(records.fields):
            yield records
        if at_end:
            return


def _parse(records: _Records, dialect: _Dialect, positions: dict[str, int], width: int) -> pl.DataFrame:
    if len(records.fields) * len(positions) > 2 * len(records.text) + _SPARE_CELLS:
        raise BadFile(f"most lines from line {records.lines[0]} on are empty or too short. Remove them.")
    header = (dialect.separator.join(map(str, range(width))) + dialect.newline).encode()
    try:
        table = pl.read_csv(
            b"".join((header, records.text)),
            columns=[str(place) for place in positions.values()],
            separator=dialect.separator,
            eol_char=dialect.newline,
            infer_schema=False,
            null_values=[""],
            truncate_ragged_lines=True,
            encoding="utf8-lossy",
        )
        return table.rename({str(place): name for name, place in positions.items()}).with_columns(
            pl.Series(LINE, records.lines[:-1]), pl.Series(_FIELDS, records.fields)
        )
    except pl.exceptions.PolarsError as error:
        first, last = records.lines[0], records.lines[-1] - 1
        raise BadFile(f"a cell in lines {first} to {last} is badly quoted. Save the file as CSV again.") from error


def _parsed(
    blocks: Iterator[_Records], dialect: _Dialect, layout: Layout, positions: dict[str, int]
) -> Iterator[pl.DataFrame]:
    named = max(place for place, cell in enumerate(layout.header) if cell.strip()) + 1
    width = 0
    for records in blocks:
        if not width:
            # Some files end every row with a separator, so the usual row sets the width, not the header.
            full = records.fields[(records.fields >= named) & (records.fields <= named + MAX_UNNAMED_COLUMNS)]
            width = int(np.bincount(full).argmax()) if len(full) else len(layout.header)
        surplus = {f"_surplus{place}": place for place in range(len(layout.header), width)}
        batch = _parse(records, dialect, positions | surplus, width)
        batch = without_remarks(batch, layout, partial(records.cells_on, separator=dialect.separator))
        overflows = (~pl.col(name).fill_null("").str.strip_chars().is_in(BLANKS) for name in surplus)
        ragged = batch.filter(pl.any_horizontal(pl.col(_FIELDS) != width, *overflows))
        if len(ragged):
            row, fields = ragged[LINE][0], ragged[_FIELDS][0]
            expected = len(layout.header) if fields == width else width
            cause = (
                "The file may be cut short" if fields < width else f"Quote any cell that holds {dialect.separator!r}"
            )
            raise BadFile(f"line {row} should have {expected} cells, but has {fields}. {cause}.")
        yield batch.select(*positions, LINE)


def _gathered(blocks: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """A block of a wide file has so few rows that typing its columns would be mostly overhead."""
    waiting: list[pl.DataFrame] = []
    for block in blocks:
        waiting.append(block)
        if sum(map(len, waiting)) >= BATCH_ROWS or len(waiting) == BATCH_BLOCKS:
            yield pl.concat(waiting)
            waiting = []
    if waiting:
        yield pl.concat(waiting)


def read_delimited(head: bytes, stream: Content) -> Cells:
    """`head` is the first HEAD_BYTES, already taken from the stream."""
    head = head.removeprefix(b"\xef\xbb\xbf")
    if not head.strip():
        raise BadFile("the file is empty.")
    if head.count(b"\0") > len(head) / 10:
        raise BadFile("this is not UTF-8 text. Save it as CSV (UTF-8) or as .xlsx.")
    newline = "\r" if head.count(b"\r") > 2 * head.count(b"\n") else "\n"
    lines = head.decode(errors="replace")
    found = []
    for separator in SEPARATORS:
        rows = list(islice(csv.reader(io.StringIO(lines, newline=""), delimiter=separator), HEAD_ROWS))
        if layout := find_layout(rows):
            found.append((layout, separator))
    if not found:
        raise BadFile(NO_HEADER)
    layout, separator = max(found, key=lambda candidate: len(candidate[0].positions))

    above = csv.reader(io.StringIO(lines, newline=""), delimiter=separator)
    list(islice(above, layout.rows_above_data))
    rest = b"".join(head.splitlines(keepends=True)[above.line_num :])
    dialect = _Dialect(separator, newline)

    def batches(positions: dict[str, int]) -> Generator[pl.DataFrame]:
        with one_ahead(_records(rest, stream, dialect, above.line_num + 1)) as blocks:
            yield from _gathered(_parsed(blocks, dialect, layout, positions))

    return Cells(layout, batches, usual_mark="." if separator == "," else None)
