"""Columns that come with types: frames, Parquet and workbooks."""

import gzip
import io
import re
import subprocess
import sys
import zipfile
from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from loanforest.lending.errors import UserError
from loanforest.lending.readers import open_file, raw_batches, read_for_scoring
from tests.lending.readers.made import lender, read
from tests.lending.readers.test_formats import zipped

PROFILE = lender(
    {
        "id": {"role": "id"},
        "day": {"role": "issued"},
        "sum": {"role": "amount"},
        "rate": {"role": "rate", "unit": "fraction"},
        "code": {"type": "category"},
        "bad": {"role": "status", "values": {"defaulted": ["1"], "repaid": ["0"]}},
        "owner": {"type": "flag"},
    },
    decimal_mark=",",
)
FRAME = pl.DataFrame(
    {
        "id": [7.0, None, 9.0],
        "day": [datetime(2020, 3, 9, 16), None, datetime(2021, 1, 31)],
        "sum": [Decimal("1.125"), None, Decimal("5")],
        "rate": pl.Series([0.1065, float("nan"), 0.2], dtype=pl.Float32),
        "code": pl.Series(["31", None, "2"], dtype=pl.Categorical),
        "bad": [True, None, False],
        "owner": [0, None, 1],
        "unread": [[1], None, [2]],
    }
)
ROWS = [
    ("7", date(2020, 3, 1), 1.125, 10.65, "31", "1", False),
    (None,) * 7,
    ("9", date(2021, 1, 1), 5, 20, "2", "0", True),
]


def parquet(frame):
    frame.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


SOURCES = {
    "polars": lambda: FRAME,
    "lazy": FRAME.lazy,
    "pandas": FRAME.to_pandas,
    "pandas with the id as its index": lambda: FRAME.to_pandas().set_index("id"),
    "pandas with nullable types": lambda: FRAME.to_pandas().convert_dtypes(),
    "pandas with Arrow's types": lambda: FRAME.to_pandas(use_pyarrow_extension_array=True),
    "parquet": lambda: io.BytesIO(parquet(FRAME)),
    "packed parquet": lambda: io.BytesIO(gzip.compress(parquet(FRAME))),
}


@pytest.mark.parametrize("form", SOURCES)
def test_typed_columns_give_one_row_for_each_of_theirs(form):
    assert read_for_scoring(PROFILE, SOURCES[form]()).rows() == ROWS
    assert pl.concat(raw_batches(SOURCES[form]())).shape == (len(ROWS), 8)


def test_a_long_parquet_file_names_the_row_of_a_bad_value(tmp_path):
    pl.DataFrame({"sum": [5.0] * 60_000 + [-1.0], "bad": 1}).write_parquet(tmp_path / "a.parquet")
    with pytest.raises(UserError, match=r"a\.parquet: row 60001, column sum: '-1\.0' is not between"):
        read_for_scoring(PROFILE, str(tmp_path / "a.parquet"))
    with pytest.raises(UserError, match="Parquet file is cut short"):
        read(parquet(FRAME)[:-20], PROFILE)


def test_pandas_needs_no_pyarrow():
    code = """
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name == "pyarrow" else find(name, *rest)
import pandas as pd
from loanforest.lending.profile import built_in_profile
from loanforest.lending.readers import read_for_scoring
frame = pd.DataFrame({"amount": pd.array([1, None], "Int64"), "purpose": ["car", None], "dti": [9, "10%"]})
print(read_for_scoring(built_in_profile(), frame.assign(issued=pd.to_datetime(["2011-03-09", None]))).rows())
"""
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.strip() == str([(date(2011, 3, 1), 1.0, "car", 9.0), (None, None, None, 10.0)])


def test_an_empty_frame_stays_empty_and_a_list_is_refused():
    assert read_for_scoring(PROFILE, FRAME.clear()).schema == read_for_scoring(PROFILE, FRAME).schema
    with pytest.raises(UserError, match="a list cannot be read"):
        read_for_scoring(PROFILE, [1])
    with pytest.raises(UserError, match="row 2, column sum"):
        read_for_scoring(PROFILE, pd.DataFrame({"sum": [1, [2]], "bad": 1}))


def test_equal_frames_have_one_digest():
    def digest(frame):
        with open_file(PROFILE, frame) as file:
            return file.digest()

    assert digest(FRAME) == digest(FRAME.clone()) != digest(FRAME.head(2))


def sheet(write):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        page = book.add_worksheet()
        page.write_row("C3", ["amount", "dti"])
        write(page, lambda code: book.add_format({"num_format": code}))
    return buffer.getvalue()


def percentages(page, shown_as):
    for row, (value, code) in enumerate([(10, "0.0"), (0.45, 9), (0.01125, "0.000 %"), (0.5, '0.0"%"'), ("7%", 9)], 3):
        page.write(row, 2, 1000)
        page.write(row, 3, value, shown_as(code))
    page.write_blank("Z1048576", None, shown_as(9))


def test_a_cell_shown_as_a_percentage_is_one_and_an_empty_one_is_nothing():
    assert read(sheet(percentages))["dti"].to_list() == [10, 45, 1.125, 0.5, 7]


def test_cells_need_not_give_their_places():
    def write(page, shown_as):
        page.write_row("A3", ["x", "y"])
        page.write_row("A4", [1, 2, 1000])
        page.write("D4", 0.45, shown_as(9))

    archive = zipfile.ZipFile(io.BytesIO(sheet(write)))
    parts = {name: re.sub(rb'<c r="\w+"', b"<c", archive.read(name)) for name in archive.namelist()}
    assert read(zipped(**parts)).row(0) == (1000, 45)


def test_a_text_that_many_cells_share_counts_each_time():
    book = sheet(lambda page, _: page.write_column("C4", ["x" * 30_000] * 100))
    with pytest.raises(UserError, match="limit of 1 MB"):
        read(book, max_bytes=2**20)


def test_a_label_that_many_rows_share_counts_each_time():
    frame = pl.select(sum=pl.repeat(1, 100), code=pl.lit("x" * 30_000).cast(pl.Categorical))
    with pytest.raises(UserError, match="limit of 1 MB"):
        read(parquet(frame), PROFILE, max_bytes=2**20)
