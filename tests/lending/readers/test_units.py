"""Units come from the profile. Another is used only on proof, and a doubt ends in a refusal."""

import contextlib
from datetime import date

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loanforest.lending.errors import UserError
from loanforest.lending.readers import cells as tables
from loanforest.lending.readers import read_for_scoring
from tests.lending.readers.made import lender, loan, read, read_cells, rejection

PERCENT = {"type": "percent", "typical": [8, 40]}
FRACTION = PERCENT | {"unit": "fraction"}
TERM = {"role": "term", "typical": [12, 60]}
THOUSANDS = {"type": "money", "scale": 1000, "typical": [40_000, 250_000]}


@pytest.mark.parametrize(
    ("column", "cells", "values"),
    [
        (PERCENT, ["35", "0.4", "12%", "0.5%"], [35, 0.4, 12, 0.5]),
        (FRACTION, [".35", "10.01", "12%"], [35, 1001, 12]),
        (PERCENT | {"typical": [0.4, 1.3]}, ["0.3", "0.2", "0.9", "1.1", "0.5"], [0.3, 0.2, 0.9, 1.1, 0.5]),
        ({"type": "percent", "unit": "percent"}, ["0.3"] * 9, [0.3] * 9),
        (PERCENT | {"limits": [2, 100]}, ["0.35", "0.12"], [35, 12]),
        (TERM, ["3", "5", "12", "3 years", "6 months"], [3, 5, 12, 36, 6]),
        ({"role": "term"}, ["3", "5"], [3, 5]),
        (TERM | {"unit": "years"}, ["3", "2.5", "18 months"], [36, 30, 18]),
        ({"unit": "years", "ranges": "low"}, ["3", "6 months", "10+ years", "< 1 year"], [3, 0.5, 10, 0]),
        (THOUSANDS | {"unknown": [9999]}, ["98", "98k", "9999"], [98_000, 98_000, None]),
        (
            {"unknown": [-7, "Exempt"], "aliases": {"never": "0", "99": "5"}},
            ["-7.0", "EXEMPT", "Never", "99"],
            [None, None, 0, 5],
        ),
    ],
)
def test_declared_and_stated_units(column, cells, values):
    assert read_cells(cells, column) == values


@pytest.mark.parametrize(
    ("column", "cells", "cause"),
    [
        (PERCENT, ["0.35", "0.45", "0.4", "1.2", "1.05"], "percentage or a fraction"),
        ({"type": "percent"}, ["0.35"], "percentage or a fraction"),
        (FRACTION, ["35", "12.5"], "percentage or a fraction"),
        (TERM, ["3", "5"], "months or years"),
        (TERM | {"unit": "years"}, ["36", "24"], "months or years"),
        (THOUSANDS, ["98000"], "in units of 1,000"),
        (THOUSANDS | {"scale": 1}, ["98", "45", "120", "60", "75"], "in whole units"),
    ],
)
def test_an_implausible_column_is_refused_with_the_key_to_edit(column, cells, cause):
    with pytest.raises(UserError, match=rf"line 2, column x: .*{cause}.*columns\.x\."):
        read_cells(cells, column)


@given(
    st.sampled_from([PERCENT, FRACTION, TERM, THOUSANDS]),
    st.lists(st.sampled_from([0.05, 0.9, 3, 5, 36, 98_000]), min_size=2),
)
def test_a_row_is_read_as_it_would_be_alone_or_not_at_all(column, cells):
    with contextlib.suppress(UserError):
        assert read_cells(cells, column)[0] == read_cells(cells[:1], column)[0]


@pytest.mark.parametrize(
    ("date_format", "cell", "day"),
    [
        ("day first", "03/04/2011", date(2011, 4, 3)),
        ("month first", "03/04/2011 16:00", date(2011, 3, 4)),
        ("day first", "12/29/2011", date(2011, 12, 29)),
        ("days since 1960-01-01", "15074.0", date(2001, 4, 9)),
        ("days since 1960-01-01", "2001-04-09", date(2001, 4, 9)),
        (None, "2011年4月3日", date(2011, 4, 3)),
        (None, "9999-12-31", None),
    ],
)
def test_declared_dates(date_format, cell, day):
    assert read_cells([cell], {"role": "applied", "date_format": date_format, "unknown": ["9999-12-31"]}) == [day]


@pytest.mark.parametrize(
    ("date_format", "cells", "cause"),
    [
        (None, ["1/5/2011", "1/9/2011"], "day or the month first"),
        (None, ["1/5/2011", "1/9/2012"], "day or the month first"),
        ("day first", ["03/04/2011", "12/29/2011"], "day or the month first"),
        (None, ["15074"], "in the year 1941"),
    ],
)
def test_dates_in_doubt(date_format, cells, cause):
    with pytest.raises(UserError, match=rf"{cause}.*columns\.x\.date_format"):
        read_cells(cells, {"role": "issued", "date_format": date_format})


def test_the_declared_decimal_mark_settles_only_what_the_file_does_not():
    profile = lender({"a": {"role": "amount"}, "b": {}}, decimal_mark=",")
    assert read("a;b\n12.000;1,125\n", profile).row(0) == (12000, 1.125)
    assert read("a,b\n12000.0,1.125\n", profile).row(0) == (12000, 1.125)
    with pytest.raises(UserError, match="decimal mark or a thousands separator"):
        read("a,b\n12000,1.125\n", profile)


def test_a_small_utilization_has_one_reading():
    header, row = "amount,dti,rate,revol_util\n", "10000,10,12,0.9\n"
    assert read(header + row)["revolving_utilization"][0] == 0.9
    with pytest.raises(UserError, match=r"percentage or a fraction.*50%\.$"):
        read(header + row * 5)


def test_a_lending_club_rate_under_one_is_a_fraction_whatever_its_neighbours():
    rows = [loan(int_rate=rate) for rate in ("0.1065", "12", "13", "0", "0.9%")]
    assert read(rows)["rate"].to_list() == [10.65, 12, 13, 0, 0.9]


def test_tiny_ratios_are_believed_where_they_cover_the_cards():
    assert read([loan(dti="0.8", revol_bal="2000")] * 9)["dti"][0] == 0.8
    with pytest.raises(UserError, match="percentage or a fraction"):
        read([loan(dti="0.17", revol_bal="13000")] * 9)


def test_rejections_whose_percent_signs_a_spreadsheet_took():
    assert read([rejection(**{"Debt-To-Income Ratio": "0.215"})] * 5)["dti"][0] == 21.5
    with pytest.raises(UserError, match="percentage or a fraction"):
        read("Amount Requested,Application Date,Debt-To-Income Ratio\n" + "9000,2011-03-14,0.215\n" * 5)


def test_a_file_that_was_partly_saved_by_a_spreadsheet_is_refused():
    with pytest.raises(UserError, match=r"line 3, column revol_util: '0\.837' could be a fraction"):
        read([loan(), loan(int_rate="0.1065", revol_util="0.837")])


def test_lending_clubs_short_terms_and_months_of_employment():
    assert read([loan(term=term) for term in ("3", "5", "12", "3 years")])["term"].to_list() == [3, 5, 12, 36]
    for heading, cells in (("term", ("3", "5")), ("emp_length", ("24", "120"))):
        with pytest.raises(UserError, match="months or years"):
            read([loan(**{heading: cell}) for cell in cells])


def test_a_small_value_alone_in_its_batch_or_among_joint_figures_raises_no_doubt(monkeypatch):
    assert read([loan(dti_joint="0.8"), loan(dti_joint="")])["dti"].to_list() == [0.8, 17.25]
    monkeypatch.setattr(tables, "BATCH_ROWS", 2)
    assert read_for_scoring(lender({"x": PERCENT}), pl.DataFrame({"x": [20.0, 30.0, 0.4]}))["x"].to_list() == [
        20,
        30,
        0.4,
    ]


@pytest.mark.parametrize("cell", ["$25,000", "25,000-49,999"])
def test_text_that_kept_its_marks_in_a_file_saved_with_decimal_commas(cell):
    columns, content = {"a": {"type": "money", "ranges": "low"}, "b": {}}, f"a;b\n{cell};0,5\n"
    assert read(content, lender(columns, currency="USD", decimal_mark=".")).row(0) == (25000, 0.5)
    assert read("a;b\n25.000 €;0,5\n", lender(columns, decimal_mark=".")).row(0) == (25000, 0.5)
    with pytest.raises(UserError, match="thousands separator"):
        read(content, lender(columns, currency="USD"))
