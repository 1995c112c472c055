"""An .xlsx workbook. The sheet with a known header is read whole: a sheet holds a million rows at most."""

import io
import re
import zipfile
from collections.abc import Generator
from functools import partial

import polars as pl

from loanforest.lending.readers.archive import DAMAGE, too_large
from loanforest.lending.readers.cells import LINE, Cells, without_remarks
from loanforest.lending.readers.errors import BadFile
from loanforest.lending.readers.layouts import HEAD_ROWS, NO_HEADER, Layout, find_layout

MAX_CELLS = 20_000_000  # A sheet is held as a full grid, at about 50 bytes a cell.
MAX_UNPACKED_BYTES = 600 * 2**20
_COLUMN = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{1,4})[A-Za-z]*[0-9]""")
_ROW = re.compile(rb"""\sr\s*=\s*["'][A-Za-z]*0*([0-9]{1,10})""")


def _grid_size(sheet: bytes) -> int:
    """Rows times columns up to the farthest cell. One cell in a far corner makes a tiny file into a huge grid."""
    rows = max(map(int, set(_ROW.findall(sheet))), default=0)
    widest = max(set(_COLUMN.findall(sheet)), key=lambda letters: (len(letters), letters.upper()), default=b"")
    return rows * sum((letter - 64) * 26**power for power, letter in enumerate(reversed(widest.upper())))


def _check_size(content: bytes, max_bytes: int | None) -> None:
    archive = zipfile.ZipFile(io.BytesIO(content))
    unpacked = sum(item.file_size for item in archive.infolist())
    if max_bytes is not None and unpacked > max_bytes:
        raise too_large(max_bytes)
    max_cells = min(MAX_CELLS, max_bytes // 10) if max_bytes else MAX_CELLS
    if unpacked > MAX_UNPACKED_BYTES or any(_grid_size(archive.read(item)) > max_cells for item in archive.infolist()):
        raise BadFile(f"the workbook is too large (the limit is {max_cells:,} cells a sheet). Save it as CSV.")


def _batches(sheet: pl.DataFrame, layout: Layout, positions: dict[str, int]) -> Generator[pl.DataFrame]:
    batch = sheet.select(pl.nth(place).alias(name) for name, place in positions.items()).with_row_index(LINE, 1)
    yield without_remarks(
        batch.slice(layout.rows_above_data), layout, lambda line: sheet[line - 1].fill_null("").row(0)
    )


def read_workbook(content: bytes, max_bytes: int | None) -> Cells:
    import fastexcel

    found = []
    damage: tuple[type[Exception], ...] = (*DAMAGE, fastexcel.FastExcelError)
    try:
        _check_size(content, max_bytes)
        workbook = fastexcel.read_excel(content)
        for name in workbook.sheet_names:
            sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            layout = find_layout(sheet.head(HEAD_ROWS).fill_null("").rows())
            if layout and {"amount", "rate"} & layout.positions.keys():
                found.append((name, Cells(layout, partial(_batches, sheet, layout), row_word="row")))
            if len(found) > 1:
                names = " and ".join(repr(name) for name, _ in found)
                raise BadFile(f"the sheets {names} both hold data. Save each as a file of its own.")
    except damage as error:
        raise BadFile("the workbook is damaged or not an .xlsx file. Save it again, as .xlsx or CSV.") from error
    if not found:
        raise BadFile(NO_HEADER)
    return found[0][1]
