"""Generated files, against the values that they were made from and against the standard library's csv module."""

import contextlib
import csv
import gzip
import io
from datetime import date
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from loanforest.lending.errors import UserError
from loanforest.lending.readers import cells, delimited
from tests.lending.readers.made import loan, read, text
from tests.lending.readers.test_formats import SAVED

FREE_TEXT = st.text(st.sampled_from('ab ,;"\n\t|é%0'), max_size=80)
MONTHS = st.builds(date, st.integers(2007, 2018), st.integers(1, 12), st.just(1))
LOANS = st.tuples(st.integers(100_000, 4_000_000), st.integers(500, 3100), MONTHS, FREE_TEXT)
DATE_FORMATS = st.sampled_from(["%b-%Y", "%b-%y", "%y-%b", "%Y-%m-%d", "%d.%m.%Y", "%B %Y", "%m-%d-%Y 16:00:00"])
MONEY_FORMATS = st.sampled_from(["{:.2f}", "{:,.2f}", "${:,.2f}", " {:.2f} "])
RATE_FORMATS = st.sampled_from([(" {:.2f}%", 100), ("{:.2f}", 100), ("{:.4f}", 10_000)])


@given(
    loans=st.lists(LOANS, min_size=1, max_size=12),
    formats=st.tuples(DATE_FORMATS, MONEY_FORMATS, RATE_FORMATS),
    decimal_comma=st.booleans(),
    dialect=st.fixed_dictionaries(
        {
            "delimiter": st.sampled_from(",;\t|"),
            "lineterminator": st.sampled_from(["\n", "\r\n"]),
            "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        }
    ),
    block=st.integers(60, 600),
)
def test_what_was_written_is_read_back_wherever_the_blocks_fall(loans, formats, decimal_comma, dialect, block):
    month_format, money_format, (rate_format, divisor) = formats
    marks = str.maketrans(".,", ",.") if decimal_comma else {}
    rows = [
        {
            "loan_amnt": money_format.format(cents / 100).translate(marks),
            "desc": note,
            "int_rate": rate_format.format(points / divisor).translate(marks),
            "issue_d": month.strftime(month_format),
        }
        for cents, points, month, note in loans
    ]
    with patch.multiple(delimited, HEAD_BYTES=50, BLOCK_BYTES=block), patch.object(cells, "BATCH_ROWS", 1 + block % 3):
        frame = read(text(rows, **dialect))
    assert frame.select("amount", "rate", "issued").rows() == [(c / 100, p / 100, month) for c, p, month, _ in loans]


@given(st.lists(st.lists(FREE_TEXT, min_size=1, max_size=6), min_size=1, max_size=8))
def test_records_and_fields_are_counted_as_the_csv_module_counts_them(rows):
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(rows)
    records = delimited._split(buffer.getvalue().encode(), delimited._Dialect(",", "\n"), first_line=1)
    oracle = csv.reader(io.StringIO(buffer.getvalue()))
    assert list(zip(records.fields, records.lines[1:] - 1, strict=True)) == [(len(r), oracle.line_num) for r in oracle]


@settings(max_examples=80)
@given(st.sampled_from(list(SAVED)), st.floats(0, 1), st.integers(0, 30), st.binary(max_size=6))
def test_damage_ends_in_a_frame_or_a_message(form, place, removed, inserted):
    content = SAVED[form] if isinstance(SAVED[form], bytes) else SAVED[form].encode()
    cut = int(place * len(content))
    with contextlib.suppress(UserError):
        assert len(read(content[:cut] + inserted + content[cut + removed :])) <= 33


@given(st.sampled_from(list(loan())), st.text(max_size=12) | st.from_regex(r"[-0-9.,/e%: ]{1,12}", fullmatch=True))
def test_any_cell_ends_in_a_frame_or_a_message(heading, cell):
    with contextlib.suppress(UserError):
        assert len(read(text([loan(), loan(1, **{heading: cell})], quoting=csv.QUOTE_ALL))) == 2


@given(st.floats(0, 1, exclude_max=True))
def test_a_truncated_archive_never_passes_for_a_whole_one(share):
    packed = gzip.compress(text([loan(number) for number in range(40)]).encode())
    with contextlib.suppress(UserError):
        read(packed[: int(share * len(packed))])
        raise AssertionError("it was read")
