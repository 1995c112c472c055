"""No row of data is lost, whichever columns are read, and nothing else becomes a row."""

import gzip
import json
import tracemalloc

import pytest

from loanforest.lending.errors import UserError
from loanforest.lending.readers import records
from tests.lending.readers.made import lender, loan, read

HEADER = "amount,credit_score,dti,employer\n10000,740,10,Shell\n5000,700,20,BP\n"


@pytest.mark.parametrize("columns", [None, ["dti"]])
@pytest.mark.parametrize(
    ("last", "is_loan"),
    [
        ("5000,700,20,Total", True),
        ("15000,700,20,Total", True),
        ("5000,,,Total", True),
        (",,,Total Fitness", True),
        (",,,Shell", True),
        ("15000,,,Total", False),
        ("15000,720,15,TOTAL:", False),
        ("Total,720,15,", False),
        ("Made by the risk team,,,", False),
        ("AMOUNT,credit_score,dti,employer", False),
        ("NA, ,n/a,", False),
    ],
)
def test_a_row_is_left_out_only_if_it_cannot_be_a_loan(last, is_loan, columns):
    assert len(read(f"{HEADER}{last}\n", columns=columns)) == 2 + is_loan


def test_a_first_column_of_words_is_not_taken_for_remarks():
    profile = lender({"employer": {"type": "category"}, "amount": {}, "dti": {}})
    content = "employer,amount,dti\nRoyal Mail,,\nTotal,5,1\nShell,7,2\nTotal,6,4\n"
    assert read(content, profile)["employer"].to_list() == ["Royal Mail", "Total", "Shell", "Total"]


def test_subtotals_between_the_rows():
    assert read("id,amount,dti\n1,5,10\nSubtotal,5,\n2,7,10\nTotal,12,\n")["id"].to_list() == ["1", "2"]


def peak_megabytes(content, **options):
    tracemalloc.start()
    try:
        return read(content, **options), tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("blank", ["\n", "\r\n", ",\n"])
def test_blank_lines_cost_no_memory(blank):
    frame, peak = peak_megabytes(gzip.compress(f"amount,dti\n1000,10\n{blank * 5_000_000}2000,20\n".encode(), 1))
    assert frame["amount"].to_list() == [1000, 2000]
    assert peak < 80


def test_endless_remarks_are_refused(monkeypatch):
    monkeypatch.setattr("loanforest.lending.readers.cells.MAX_REMARKS", 50)
    with pytest.raises(UserError, match="over 50 of its lines hold no data"):
        read("amount,dti\n1000,10\n" + "a remark here\n" * 60)


def test_json_is_refused_before_its_end_is_read(monkeypatch):
    monkeypatch.setattr(records, "MAX_ITEM_BYTES", 1000)
    with pytest.raises(UserError, match="limit of 100 rows"):
        read("[" + '{"amount":1},' * 100_000, max_rows=100, max_bytes=200_000)


@pytest.mark.parametrize("indent", [None, 2])
def test_json_is_read_wherever_the_blocks_fall(monkeypatch, indent):
    rows = [loan(number, desc="é ]}, ") for number in range(20)]
    expected = read(rows)
    monkeypatch.setattr("loanforest.lending.readers.delimited.HEAD_BYTES", 50)
    for size in range(800, 830, 3):
        monkeypatch.setattr(records, "MAX_ITEM_BYTES", size)
        assert read(json.dumps({"a": [1], "loans": rows, "z": 1}, indent=indent, ensure_ascii=False)).equals(expected)


@pytest.mark.parametrize(
    "content", ['[{"amount": 1}] [{"amount": 2}]', '[{"amount": 1},]', '{"loans": [{"amount": 1}]']
)
def test_json_that_goes_wrong_after_its_rows(content):
    with pytest.raises(UserError, match="JSON cannot be read"):
        read(content)
