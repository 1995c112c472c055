"""An .xlsx workbook. fastexcel reads a sheet whole, as a grid up to its farthest value, and drops number formats.

So each sheet's XML is first scanned, a block at a time, for that grid's size and for the cells shown as percentages.
"""

import io
import re
import zipfile
from collections.abc import Generator, Iterator
from functools import partial
from xml.etree import ElementTree

import numpy as np
import polars as pl

from loanforest.lending.readers.archive import DAMAGE, is_workbook
from loanforest.lending.readers.cells import LINE, Cells, Remarks, batch_rows
from loanforest.lending.readers.errors import BadFile, Limits
from loanforest.lending.readers.layouts import HEAD_ROWS, Headings, Layout

MAX_CELLS = 20_000_000  # At about 50 bytes each.
MAX_UNPACKED_BYTES = 600 * 2**20
_SPARE_CELLS, _SPARE_BYTES = 1_000_000, 2**23
_MIN_CELL_BYTES, _MAX_MEAN_CELL_BYTES = 20, 2000
_BLOCK_BYTES, _MAX_PART_BYTES = 2**21, 2**25
_TOO_LARGE = "the workbook is too large (the limit is {:,} cells a sheet). Save it as CSV."
_UNUSED = "the workbook holds much text that is in no cell. Copy the table into a new workbook, or save it as CSV."
_STRING = r"(?s)<(?:\w+:)?si\b(?:[^>]*/>|.*?si>)"
_STRING_END = rb"</(?:\w+:)?si>|si/>"
_TAG = r"<(?:\w+:)?(?:row\b[^>]*>|c\b[^>]*>(?:\s*<(?:\w+:)?(?:f\b|is\b|v>\d*))?)"


def _elements(archive: zipfile.ZipFile, part: str, path: str) -> list[dict[str, str]]:
    if part not in archive.namelist():
        return []
    if archive.getinfo(part).file_size > _MAX_PART_BYTES:
        raise BadFile(_TOO_LARGE.format(MAX_CELLS))
    found = ElementTree.fromstring(archive.read(part)).iterfind(path)
    return [{key.rpartition("}")[2]: value for key, value in element.items()} for element in found]


def _percent_styles(archive: zipfile.ZipFile) -> list[str]:
    formats = {"9": "%", "10": "%"}
    formats |= {one["numFmtId"]: one["formatCode"] for one in _elements(archive, "xl/styles.xml", "{*}numFmts/*")}
    percent = {number for number, code in formats.items() if "%" in re.sub(r'"[^"]*"|[\\_*].', "", code)}
    styles = _elements(archive, "xl/styles.xml", "{*}cellXfs/*")
    return [str(index) for index, style in enumerate(styles) if style.get("numFmtId") in percent]


def _matches(archive: zipfile.ZipFile, part: str, end: bytes, pattern: str) -> Iterator[pl.Series]:
    """A pattern's matches in each block. Blocks are cut after the last match of `end`."""
    pending = b""
    with archive.open(part) as file:
        while block := pending + (more := file.read(_BLOCK_BYTES)):
            cut = re.match(rb"(?s)(?:.*(?:%b))?" % end, block).end() if more else len(block)  # type: ignore[union-attr]
            if len(pending := block[cut:]) > _MAX_PART_BYTES:
                raise BadFile(_TOO_LARGE.format(MAX_CELLS))
            yield pl.Series([block[:cut].decode(errors="replace")]).str.extract_all(pattern)[0]


def _numbered(given: pl.Expr, step: pl.Expr, first: int) -> pl.Expr:
    """A row or a cell that does not give its place follows the one before."""
    return step.cum_sum() + (given - step.cum_sum()).forward_fill().fill_null(first)


class _SharedStrings:
    """Their sizes, and which of them a cell uses. fastexcel loads them all."""

    def __init__(self, archive: zipfile.ZipFile, unpacked: int) -> None:
        sizes, count = [np.empty(0, np.uint32)], 0
        for item in (item for item in archive.infolist() if item.filename.lower() == "xl/sharedstrings.xml"):
            for found in _matches(archive, item.filename, _STRING_END, _STRING):
                sizes.append(found.str.len_bytes().to_numpy())
                if (count := count + len(found)) > _SPARE_CELLS + (unpacked - item.file_size) / _MIN_CELL_BYTES:
                    raise BadFile(_UNUSED)
        self._sizes = np.concatenate(sizes)
        self._unused = np.ones(count, bool)

    def use(self, indices: pl.Series) -> int:
        """The bytes of text in the cells that have these strings."""
        places = indices.filter(indices < len(self._sizes)).to_numpy()
        self._unused[places] = False
        return int(self._sizes[places].sum())

    def refuse_unused(self) -> None:
        if self._sizes.sum(where=self._unused) > _SPARE_BYTES:
            raise BadFile(_UNUSED)


def _scan(
    archive: zipfile.ZipFile, part: str, styles: list[str], texts: _SharedStrings, limits: Limits
) -> pl.DataFrame:
    """The row and column of each number that is shown as a percentage."""
    max_cells = min(MAX_CELLS, (limits.max_bytes or MAX_UNPACKED_BYTES) // 10)
    tag, percents = pl.col("tag"), []
    row = height = width = filled = filled_rows = size = elements = 0
    for tags in filter(len, _matches(archive, part, b"row>", _TAG)):
        elements += len(tags)
        cells = tags.to_frame("tag").with_columns(
            place=tag.str.extract(r"""\sr\s*=\s*["'](\w+)"""), is_row=tag.str.contains(r"^<(?:\w+:)?row")
        )
        cells = cells.with_columns(letters=pl.col("place").str.strip_chars_end("0123456789").fill_null("?"))
        numbers = {letters: _column_number(letters) for letters in cells["letters"].unique()}
        digits = pl.col("place").str.strip_prefix(pl.col("letters")).cast(pl.Int64, strict=False)
        column = pl.when("is_row").then(0).otherwise(pl.col("letters").replace_strict(numbers, return_dtype=pl.Int64))
        cells = cells.with_columns(
            row=_numbered(digits, pl.col("is_row").cast(pl.Int64), row),
            column=_numbered(column, pl.repeat(1, pl.len()), 0),
        )
        row, cells = cells["row"][-1], cells.filter(tag.str.contains(r">\s*<"))
        shared = cells["tag"].filter(cells["tag"].str.contains("""t=["']s["']""")).str.extract(r"v>(\d+)")
        size += texts.use(shared.cast(pl.UInt32, strict=False))
        height, width = max([height, *cells["row"].top_k(1)]), max([width, *cells["column"].top_k(1)])
        limits.check_bytes(size)
        limits.check_rows((filled_rows := filled_rows + cells["row"].n_unique()) - 2 * HEAD_ROWS)
        if height * width > max_cells or size > MAX_UNPACKED_BYTES:
            raise BadFile(_TOO_LARGE.format(max_cells))
        filled += len(cells)
        if styles:
            styled = tag.str.extract(r"""\ss\s*=\s*["'](\d+)""").fill_null("0").is_in(styles)
            percents.append(cells.filter(styled, ~tag.str.contains(r"""\st\s*=\s*["'][^n]""")).select("row", "column"))
    if height * width > _SPARE_CELLS + 20 * filled:
        raise BadFile(
            f"a stray value far from the table stretches a sheet to row {height:,}, column {width:,}. Delete it."
        )
    if size + archive.getinfo(part).file_size > _SPARE_BYTES + _MAX_MEAN_CELL_BYTES * elements:
        raise BadFile("its cells hold thousands of characters each. Remove any padding, or save it as CSV.")
    return pl.concat(percents) if percents else pl.DataFrame(schema=["row", "column"])


def _column_number(letters: str) -> int | None:
    digits = reversed(letters[:5].upper().encode())
    return sum((letter - 64) * 26**power for power, letter in enumerate(digits)) if letters.isalpha() else None


def _sheets(content: bytes, limits: Limits) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each sheet as text, with a percentage written as it is shown."""
    import fastexcel

    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        if not is_workbook(archive):
            raise BadFile("it holds another archive. Unpack it first.")
        limits.check_bytes(unpacked := sum(item.file_size for item in archive.infolist()))
        if unpacked > MAX_UNPACKED_BYTES:
            raise BadFile(_TOO_LARGE.format(MAX_CELLS))
        styles, texts, scanned = _percent_styles(archive), _SharedStrings(archive, unpacked), {}
        parts = {one["Id"]: one["Target"] for one in _elements(archive, "xl/_rels/workbook.xml.rels", "*")}
        for entry in _elements(archive, "xl/workbook.xml", "{*}sheets/*"):
            part = "xl/" + parts[entry["id"]].lstrip("/").removeprefix("xl/")
            if "chartsheets/" not in part:
                scanned[entry["name"]] = _scan(archive, part, styles, texts, limits)
        texts.refuse_unused()
        workbook = fastexcel.read_excel(content)
        for name, percents in scanned.items():
            sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            columns = sheet.to_polars().get_columns()
            for column, info in zip(columns, sheet.selected_columns, strict=True):
                rows = percents.filter(pl.col("column") == info.absolute_index + 1, pl.col("row") <= len(column))["row"]
                if len(rows):
                    values = (column.gather(rows - 1).cast(pl.Float64, strict=False) * 100).round(7)
                    column.scatter(rows - 1, values.cast(pl.String) + "%")
            yield name, pl.DataFrame({str(place): column for place, column in enumerate(columns)})
    except (*DAMAGE, KeyError, ElementTree.ParseError, fastexcel.FastExcelError) as error:
        raise BadFile("the workbook is damaged or not an .xlsx file. Save it again, as .xlsx or CSV.") from error


def _batches(sheet: pl.DataFrame, layout: Layout, places: list[int]) -> Generator[pl.DataFrame]:
    rows = sheet.with_row_index(LINE, 1).slice(layout.rows_above_data)
    rows = rows.filter(pl.any_horizontal(pl.exclude(LINE).is_not_null()))
    rows = rows.select(LINE, *map(str, {*places, layout.named[0]}))
    rows = Remarks(layout).drop(rows, lambda lines: sheet[lines - 1].fill_null("").iter_rows())
    yield from rows.iter_slices(batch_rows(len(places)))


def read_workbook(content: bytes, headings: Headings, limits: Limits) -> Cells:
    """The sheet with the best header. Others may be notes or a glossary, but not a second table like it."""
    best, found = None, []
    for name, sheet in _sheets(content, limits):
        if layout := headings.find(sheet.head(HEAD_ROWS).fill_null("").rows()):
            found.append((layout.score, name))
            if not best or layout.score > best.layout.score:
                best = Cells(layout, partial(_batches, sheet, layout), row_word="row", rows=len(sheet), typed=True)
    if not best:
        raise BadFile(headings.missing)
    if len(names := [repr(name) for score, name in found if 2 * score > best.layout.score]) > 1:
        raise BadFile(f"the sheets {' and '.join(names[:2])} both hold data. Save each as a file of its own.")
    return best
