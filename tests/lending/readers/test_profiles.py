"""Another lender's headings and words."""

import io

import polars as pl
import pytest

from loanforest.lending.errors import UserError
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.profile import MAX_COLUMNS, Column
from loanforest.lending.readers import (
    LINE,
    BadValue,
    Kind,
    from_records,
    open_file,
    raw_batches,
    read_column,
    value_reader,
)
from tests.lending.readers.made import lender, loan, read, read_cells, text

STATUS = {"role": "status", "values": {"repaid": ["Getilgt", "1"], "defaulted": ["Written off"]}}


def opened(profile, content):
    return open_file(profile, io.BytesIO(content.encode()))


def test_headings_in_any_script_and_with_any_signs():
    names = ["Сумма", "贷款 金额", "राशि", "रशि", "%", 'a "b" = c', "Rate", "Rate %", "0", "^a.b"]
    profile = lender({name: {} for name in names})
    header = ["СУММА", "贷款金额", *names[2:]]
    frame = read([{heading: place for place, heading in enumerate(header)}], profile)
    assert frame.to_dicts() == [{name: place for place, name in enumerate(names)}]


def test_the_most_columns():
    profile = lender({f"c{place}": {} for place in range(MAX_COLUMNS)})
    row = {f"c{place}": place for place in range(MAX_COLUMNS)}
    assert read([row] * 3, profile).row(2, named=True) == row


def test_a_cell_takes_anothers_place_and_a_heading_may_feed_two_columns():
    grade = {"role": "grade", "instead": ["old"]}
    profile = lender({"new": grade, "kept": {"type": "category", "headings": ["old"]}}, grades=["A+", "A", "A-"])
    assert read("old,new\na+,A\n,a-\n", profile).rows() == [("A+", "a+"), ("A-", None)]


def test_words_are_spelled_as_the_profile_lists_them():
    assert read_cells([" GETILGT", "written-off", "1.0", "TRUE", "n/a"], STATUS) == [
        "Getilgt",
        "Written off",
        "1",
        "1",
        None,
    ]
    kinds = {"type": "category", "choices": ["Rent", "None", "01"], "aliases": {"Miete": "Rent"}, "unknown": [-1]}
    cells = ["RENT ", "miete", "None", "1", "-1.0", "NA", "5.0", "Own  home"]
    assert read_cells(cells, kinds) == ["Rent", "Rent", "None", "01", None, None, "5", "Own home"]
    assert read_cells(["Y", "false", "1.0", "nein", ""], {"type": "flag"}) == [True, False, True, False, None]


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        (STATUS, "Frozen", r"not a known status \('Getilgt', '1', 'Written off'\).*columns\.x\.values"),
        ({"role": "decision", "values": {"approved": ["1"]}}, "-1", r"known decision.*columns\.x\.values"),
        ({"role": "grade"}, "A+", "known grade.*edit grades in"),
        ({"type": "flag"}, "2", r"not yes or no.*columns\.x\.aliases"),
        ({"type": "count"}, "1e10", "not between"),
        ({"limits": [0, 0.5]}, "0.7", r"not between 0 and 0\.5.*columns\.x\.limits"),
        ({}, "20-30", r"is a range.*columns\.x\.ranges"),
    ],
)
def test_what_the_profile_does_not_list_is_refused_with_its_key(column, cell, message):
    with pytest.raises(UserError, match=f"line 2, column x: .*{message}"):
        read_cells([cell], column, grades=["A", "B"])


@pytest.mark.parametrize("content", ["a;b;Größe\n1;x;2\n", "a;b\n1;Rückstand\n"])
def test_letters_that_are_not_utf8_are_never_read_as_other_words(content):
    profile = lender({"a": {}, "b": {"type": "category"}, "Größe": {}})
    with pytest.raises(UserError, match="not UTF-8"):
        read(content.encode("cp1252"), profile)


def test_numbers_in_latin_1():
    profile = lender({"a": {"role": "amount"}, "b": {"type": "percent"}})
    assert read("a;b\n10\xa0000\xa0€;10,5\xa0%\n".encode("cp1252"), profile).row(0) == (10000, 10.5)


def test_what_a_file_holds_and_what_is_passed_over():
    columns = {"day": {"role": "applied"}, "sum": {"role": "amount"}, "state": STATUS, "name": {"use": "ignored"}}
    profile = lender(columns, rejections=["day", "sum"])
    with opened(profile, ",day,sum,name,extra\n0,2020-01-02,5,Ann,x\n") as file:
        assert (file.kind, file.columns) == (Kind.REJECTIONS, ["day", "sum"])
        assert (file.passed_over, file.unpublished) == (["extra"], [])
        assert next(file.batches(also=["extra"])).select(LINE, "extra").row(0) == (2, "x")
    with opened(profile, "day,sum,state\n") as file:
        assert file.kind is Kind.LOANS


def test_headings_that_lending_club_never_published():
    with opened(LENDING_CLUB, text([loan(emp_name="x", decision="declined")])) as file:
        assert (file.passed_over, file.unpublished) == (["desc", "emp_name", "decision"], ["decision"])
    with pytest.raises(UserError, match="loanforest init"):
        read("principal,outcome\n1,good\n")


@pytest.mark.parametrize(
    "content",
    [
        "a,b,b\n1.5,x y,\n2.5,z,3\n",
        "Loans as of May\n\n,a,b,b\n0,1.5,x y,\n1,2.5,z,3\n",
        "Report;;\na;b;b\n1.5;x y;\n;;\n2.5;z;3\n4;Total;3\nMade by the risk team;;\n",
    ],
)
def test_a_file_is_read_as_text_without_a_profile(content):
    assert pl.concat(raw_batches(io.BytesIO(content.encode()))).to_dict(as_series=False) == {
        "a": ["1.5", "2.5"],
        "b": ["x y", "z"],
        "b.1": [None, "3"],
    }


def test_a_repeated_heading_is_read_once_the_profile_names_it():
    assert read("a,a\n1,2\n", lender({"a": {}, "a.1": {}})).row(0) == (1, 2)


def test_a_file_without_a_header_is_refused():
    with pytest.raises(UserError, match="no header"):
        list(raw_batches(io.BytesIO(b"1,2,x\n3,4,y\n")))


def test_a_draft_can_be_tried_on_a_column():
    column, cells = Column(name="x", type="percent", unit="fraction"), pl.Series([".5", "soon"])
    assert read_column(column, cells, strict=False).to_list() == [50, None]
    with pytest.raises(BadValue, match="not a number"):
        read_column(column, cells)


def test_a_request_is_read_as_a_file_is_one_value_or_many():
    columns = {"sum": {"role": "amount", "scale": 1000}, "rate": {"role": "rate", "unit": "fraction", "unknown": [-1]}}
    profile = lender(columns | {"score": {"ranges": "low"}, "state": STATUS}, decimal_mark=",")
    records = [{"sum": "12k", "rate": "7,5%", "score": "about 680"}, {"sum": 1.125, "rate": -1, "state": 1}]
    expected = [(12000, 7.5, 680, None), (1125, None, None, "1")]
    assert from_records(profile, records).rows() == expected
    assert from_records(profile, records * 300).rows() == expected * 300
    readers = {name: value_reader(profile, column) for name, column in profile.columns.items()}
    assert [tuple(read(record.get(name)) for name, read in readers.items()) for record in records] == expected


def test_a_flag_tells_one_kind_of_no_value_from_the_others():
    flag = {"type": "flag", "headings": ["x"], "true_for": ["Exempt", -7]}
    profile = lender({"n": {}, "x": {"unknown": ["Exempt", -7, -8]}, "exempt": flag})
    records = [{"n": 1, "x": cell} for cell in ("EXEMPT", -7.0, -8, None, 7)]
    expected = [(1, None, True), (1, None, True), (1, None, False), (1, None, False), (1, 7, False)]
    assert read(records, profile).rows() == from_records(profile, records).rows() == expected
    assert from_records(profile, [{"n": 1}])["exempt"][0] is False
    assert from_records(profile, [{"x": None}])["exempt"][0] is False
    assert value_reader(profile, profile.columns["exempt"])(None) is False
