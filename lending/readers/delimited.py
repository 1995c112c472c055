"""Delimited text, read a block at a time so that memory does not grow with the file.

polars parses the cells. It pads a short row and, when asked for some columns only, trims a long one without a word,
so each block's records and fields are also counted here, with one bit per byte.
"""

import codecs
import csv
import io
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
import polars as pl

from loanforest.lending.readers.cells import LINE, Cells, Remarks, batch_rows
from loanforest.lending.readers.errors import BadFile
from loanforest.lending.readers.layouts import HEAD_ROWS, Headings, Layout
from loanforest.lending.readers.prefetch import one_ahead
from loanforest.lending.readers.text import BLANKS, LOST, NOT_UTF8

BLOCK_BYTES = 8 * 2**20
BLOCK_LINES = 2**18  # Each line costs memory, however short it is.
HEAD_BYTES = 120_000  # Below the csv module's limit on one field.
MAX_RECORD_BYTES = 2**20
MAX_UNNAMED_COLUMNS = 100
SEPARATORS = ",;\t|"
_SPARE_CELLS = 2_000_000  # A short line takes a few bytes in the file, but a full row of cells in memory.
_CACHED_BYTES = 2**19  # Small enough to stay in the processor's cache between passes.
_BATCH_BLOCKS = 8
_BULKY_CELL_BYTES = 100  # Blocks of such long cells are not gathered.
_FIELDS = "_fields"
Read = Callable[[int], bytes]  # No bytes only at the end.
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

    def _texts(self, rows: np.ndarray) -> Iterator[memoryview]:
        return map(self.text.__getitem__, map(slice, self.starts[rows].tolist(), self.starts[rows + 1].tolist()))

    def whole_rows(self, lines: pl.Series, separator: str) -> Iterator[list[str]]:
        for text in self._texts(np.searchsorted(self.lines, lines.to_numpy())):
            line = str(text[:HEAD_BYTES], errors="replace").replace("\r", " ").replace("\n", " ")
            yield next(csv.reader([line], delimiter=separator))

    def without_blanks(self, dialect: _Dialect) -> "_Records":
        """Where lines of nothing but separators are many, they go before they can become cells."""
        sizes = np.diff(self.starts)
        returns = np.frombuffer(self.text, np.uint8)[np.maximum(self.starts[1:] - 2, 0)] == ord("\r")
        kept = np.flatnonzero(sizes > self.fields + (returns & (dialect.newline == "\n")))
        if len(kept) > 0.99 * len(sizes):
            return self
        lines, starts = np.append(self.lines[kept], self.lines[-1]), np.append(0, np.cumsum(sizes[kept]))
        return _Records(memoryview(b"".join(self._texts(kept))), lines, starts, self.fields[kept])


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
    words_before = np.cumsum(counts, dtype=np.int64)[words] - counts[words]
    return words_before + np.bitwise_count(bits[words] & ((_ONE << (places & 63).astype(np.uint64)) - _ONE))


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


def _blocks(head: bytes, read: Read, newline: bytes) -> Iterator[bytes]:
    """The last one ends in a newline."""
    more = head + read(BLOCK_BYTES)
    while block := more:
        more = read(BLOCK_BYTES)
        block += b"" if more or block.endswith(newline) else newline
        dense = np.count_nonzero(np.frombuffer(block, np.uint8)[::17] == ord(newline)) * 17 > BLOCK_LINES
        step = BLOCK_LINES if dense else len(block)
        yield from (block[start : start + step] for start in range(0, len(block), step))


def _records(head: bytes, read: Read, dialect: _Dialect, line: int) -> Iterator[_Records]:
    pending = b""
    for more in _blocks(head, read, dialect.newline.encode()):
        block = pending + more
        records = _split(block, dialect, line)
        pending, line = block[len(records.text) :], int(records.lines[-1])
        if len(records.fields) and len((records := records.without_blanks(dialect)).fields):
            yield records
        if len(pending) > MAX_RECORD_BYTES:
            break
    if pending:
        raise BadFile(f"the row on line {line} never ends: a quotation mark is open, or the file is cut short.")


def _parse(records: _Records, dialect: _Dialect, places: list[int], width: int) -> pl.DataFrame:
    if len(records.fields) * len(places) > 2 * len(records.text) + _SPARE_CELLS:
        raise BadFile(f"most lines from line {records.lines[0]} on are too short. Remove them.")
    header = (dialect.separator.join(map(str, range(width))) + dialect.newline).encode()
    try:
        table = pl.read_csv(
            b"".join((header, records.text)),
            columns=list(map(str, places)),
            separator=dialect.separator,
            eol_char=dialect.newline,
            infer_schema=False,
            null_values=[""],
            truncate_ragged_lines=True,
            encoding="utf8-lossy",
        )
        return table.hstack([pl.Series(LINE, records.lines[:-1]), pl.Series(_FIELDS, records.fields)])
    except pl.exceptions.PolarsError as error:
        first, last = records.lines[0], records.lines[-1] - 1
        raise BadFile(f"a cell in lines {first} to {last} is badly quoted. Save the file as CSV again.") from error


def _parsed(blocks: Iterator[_Records], dialect: _Dialect, layout: Layout, places: list[int]) -> Iterator[pl.DataFrame]:
    named, width, remarks = layout.named[-1] + 1, 0, Remarks(layout)
    for records in blocks:
        if not width:
            # Some files end every row with a separator, so the usual row sets the width, not the header.
            full = records.fields[(records.fields >= named) & (records.fields <= named + MAX_UNNAMED_COLUMNS)]
            width = int(np.bincount(full).argmax()) if len(full) else len(layout.header)
        surplus = range(len(layout.header), width)
        batch = _parse(records, dialect, sorted({*places, layout.named[0], *surplus}), width)
        batch = remarks.drop(batch, partial(records.whole_rows, separator=dialect.separator))
        overflows = (~pl.col(str(place)).fill_null("").str.strip_chars().is_in(BLANKS) for place in surplus)
        ragged = batch.select(LINE, _FIELDS, bad=pl.any_horizontal(pl.col(_FIELDS) != width, *overflows)).filter("bad")
        for line, fields, _ in ragged.iter_rows():
            expected = len(layout.header) if fields == width else width
            cause = (
                "The file may be cut short" if fields < width else f"Quote any cell that holds {dialect.separator!r}"
            )
            raise BadFile(f"line {line} should have {expected} cells, but has {fields}. {cause}.")
        yield batch


def _gathered(blocks: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """A block of a wide file has so few rows that typing its columns would be mostly overhead."""
    waiting: list[pl.DataFrame] = []
    for block in filter(len, blocks):
        waiting.append(block)
        is_bulky = block.estimated_size() > max(_BULKY_CELL_BYTES * block.height * block.width, BLOCK_BYTES // 2)
        if is_bulky or sum(map(len, waiting)) >= batch_rows(block.width) or len(waiting) == _BATCH_BLOCKS:
            yield pl.concat(waiting)
            waiting = []
    if waiting:
        yield pl.concat(waiting)


def read_delimited(head: bytes, read: Read, headings: Headings) -> Cells:
    """`head` is the first HEAD_BYTES, already taken from the stream."""
    if head.count(b"\0") > len(head) / 10 or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise BadFile(f"this {NOT_UTF8}")
    head = head.removeprefix(codecs.BOM_UTF8)
    if not head.strip():
        raise BadFile("the file is empty. Save or download it again.")
    newline = "\r" if head.count(b"\r") > 2 * head.count(b"\n") else "\n"
    lines = head.decode(errors="replace")
    found = []
    for separator in [separator for separator in SEPARATORS if separator in lines] or ",":
        rows = list(islice(csv.reader(io.StringIO(lines, newline=""), delimiter=separator), HEAD_ROWS))
        if layout := headings.find(rows):
            found.append((layout, separator))
    if not found:
        raise BadFile(f"this {NOT_UTF8}" if LOST in lines.partition(newline)[0] else headings.missing)
    layout, separator = max(found, key=lambda candidate: candidate[0].score)

    above = csv.reader(io.StringIO(lines, newline=""), delimiter=separator)
    list(islice(above, layout.rows_above_data))
    rest = b"".join(head.splitlines(keepends=True)[above.line_num :])
    dialect = _Dialect(separator, newline)

    def batches(places: list[int]) -> Generator[pl.DataFrame]:
        with one_ahead(_records(rest, read, dialect, above.line_num + 1)) as blocks:
            yield from _gathered(_parsed(blocks, dialect, layout, places))

    return Cells(layout, batches, usual_mark="." if separator == "," else None)
