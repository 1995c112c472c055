from datetime import date

import polars as pl
import pytest

from loanforest.lending.evaluation.assessment import MONTH, TARGET
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.profile import parse_profile
from loanforest.lending.tasks.approval import applications
from tests.lending.tasks.helpers import load

COLUMNS = """
[columns]
day = { role = "applied" }
paid = { role = "issued" }
x = {}
y = {}
answer = { role = "decision", values = { approved = ["yes"], declined = ["no"], withdrawn = ["gone"] } }
"""
ONE_FILE, TWO_FILES = parse_profile(COLUMNS), parse_profile('rejections = ["day", "x", "y"]' + COLUMNS)


def decided(loans, rejections, year=2015):
    rows = [
        {"day": date(year, month, 9), "answer": answer, "x": 1.0, "y": 1.0}
        for answer, counts in (("yes", loans), ("no", rejections))
        for month, count in enumerate(counts, 1)
        for _ in range(count)
    ]
    return pl.DataFrame(rows)


def kept_months(selection):
    return selection.rows[MONTH].dt.month().unique().sort().to_list()


def test_months_that_a_file_lacks_in_whole_or_part_are_left_out():
    selection = applications.select(TWO_FILES, decided([20] * 8, [0, 200, 200, 80, 200, 200, 200, 200, 200]), None)
    assert kept_months(selection) == [2, 3, 5, 6, 7, 8]
    assert [part["rows"] for part in selection.left_out] == [220, 100]


def test_in_one_file_a_month_with_one_answer_stays_unless_chance_cannot_explain_it():
    assert kept_months(applications.select(ONE_FILE, decided([90, 3, 50, 50], [0, 0, 10, 70]), None)) == [2, 3, 4]


def test_only_lending_club_loses_applications_after_november_2013():
    rows = decided([20] * 12, [40] * 12, year=2013)
    assert not applications.select(TWO_FILES, rows, None).left_out
    theirs = rows.select(applied="day", amount="x", dti="x", credit_score=700, **{TARGET: pl.col("answer") == "yes"})
    assert kept_months(applications.select(LENDING_CLUB, theirs, None)) == list(range(1, 11))


def test_a_date_that_only_loans_have_is_not_used_and_loses_no_rejection():
    rows = decided([30] * 4, [10] * 4).select("answer", "x", paid=pl.when(answer="yes").then("day"))
    selection = applications.select(ONE_FILE, pl.concat([rows, rows.head(2).with_columns(answer=pl.lit("gone"))]), None)
    assert selection.month is None
    assert selection.left_out == [{"reason": "Neither approved nor declined", "rows": 2}]


@pytest.mark.parametrize(("profile", "left_out"), [(ONE_FILE, 0), (TWO_FILES, 20)])
def test_blanks_that_only_one_of_two_files_has_are_left_out(profile, left_out):
    rows = decided([100] * 2, [100] * 2).with_columns(x=pl.when(pl.int_range(400) < 380).then(1.0))
    assert len(applications.select(profile, rows, None).rows) == 400 - left_out


def test_a_column_that_only_loans_have_is_no_input_and_the_report_says_why(run, home, tmp_path):
    home.mkdir()
    (home / "profile.toml").write_text(COLUMNS)
    number = pl.int_range(pl.len())
    load(run, decided([100] * 3, [60] * 3).with_columns(x=number, y=pl.when(answer="yes").then(number % 7)), tmp_path)
    run("train", "approval")
    printed = " ".join(run("report", "approval").stdout.split())
    assert "100% of loans have it and 0% of rejections" in printed
    assert list(applications.read(ONE_FILE, None)[1]) == ["y"]
