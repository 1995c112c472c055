"""Loading, reading back and unloading Lending Club's files, on both databases."""

import gzip
import json
import shutil
from datetime import date

import pytest
from polars.testing import assert_frame_equal

from loanforest.lending import store
from loanforest.lending.errors import UserError
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.profile import SNAPSHOT
from loanforest.lending.readers import NOTE, read_for_scoring
from loanforest.models import postgres, sqlite
from tests.conftest import ROOT
from tests.lending.readers.made import loan, rejection, text
from tests.lending.store.helpers import counts, load, loans

pytestmark = pytest.mark.usefixtures("database")


def test_an_empty_store_answers_and_creates_nothing(home, run):
    status = json.loads(run("status", "--json").stdout)
    assert (status["loans"], status["rejections"], status["loan_amount"]) == (0, 0, 0)
    assert set(status["models"]) == {"approval", "grade", "quality", "survival"}
    assert "Nothing is loaded" in run("status").stdout
    assert all(read(LENDING_CLUB).is_empty() for read in (store.loans, store.rejections, store.monthly))
    assert store.unemployment().is_empty() and not store.holds_data()
    assert "No loaded file" in run("unload", "x.csv", ok=False).stderr
    assert not home.exists()


def test_status_suggests_retraining_models_of_format_1(home, run):
    assert "retrain:" not in run("status").stdout
    shutil.unpack_archive(ROOT / "tests/lending/tasks/format1/home.zip", home)
    assert "retrain: loanforest train approval grade quality survival" in run("status").stdout


def test_what_is_stored_is_what_was_read(sample_files, monkeypatch):
    monkeypatch.setattr(sqlite, "SLICE_ROWS", 3000)
    monkeypatch.setattr(postgres, "SLICE_PAGES", 50)
    for path, stored in zip(sample_files, (store.loans, store.rejections), strict=True):
        load(path)
        read = read_for_scoring(LENDING_CLUB, path)
        if NOTE in read:  # A VantageScore is stored, but not scored.
            read = read.drop(NOTE, "credit_score")
        assert_frame_equal(stored(LENDING_CLUB, read.columns), read, check_row_order=False)
    assert store.is_synthetic()
    assert loans([SNAPSHOT])[SNAPSHOT].unique().to_list() == [date(2019, 3, 1)]
    every, monthly = loans(), store.monthly(LENDING_CLUB)
    assert monthly.select("loans", "amount", "defaulted", "rejections", "rejections_scored").sum().row(0) == (
        8000,
        every["amount"].sum(),
        every["status"].is_in(["charged_off", "default"]).sum(),
        40_000,
        store.rejections(LENDING_CLUB)["credit_score"].count(),
    )
    assert store.monthly_grades(LENDING_CLUB).filter(grade="B")["loans"].sum() == len(every.filter(grade="B"))


def test_the_command_says_what_it_did_and_loading_twice_changes_nothing(write, run):
    path = write("o'brien; --.csv", [loan(0), loan(1), loan(2, issue_d="")])
    said = run("load", path).stderr
    assert "2 loans added, 0 updated, 1 skipped" in said
    assert "no value for issue_d (first on line 4)" in said
    before = run("status", "--json").stdout
    (again,) = run("load", path).stderr.splitlines()
    assert again.endswith("0 loans added, 0 updated, 2 skipped: this file is already loaded")
    assert run("status", "--json").stdout == before
    assert json.loads(before)["loan_amount"] == 24_000
    assert "o'brien; --.csv" in run("status").stdout
    assert not store.is_synthetic()


def test_synthetic_files_beside_real_ones_are_pointed_out(write, run, tmp_path):
    run("sample", tmp_path / "demo", "--loans", 20)
    assert "Next: loanforest train" in run("load", *(tmp_path / "demo").iterdir()).stderr
    assert "Next: loanforest unload 1 2" in run("load", write("real.csv", [loan()])).stderr


def test_unload_counts_only_what_no_other_file_has(write, run):
    load(write("a.csv", [loan(0), loan(1)]))
    load(write("b.csv", [loan(1), loan(2), loan(3), loan(4)]))
    assert "3 loans removed, 2 left" in run("unload", "b.csv").stderr


def test_a_column_read_alone_keeps_its_unknowns(write):
    load(write("r.csv", [rejection(Risk_Score=score) for score in ("", "600", "")]))
    assert store.rejections(LENDING_CLUB, ["credit_score"])["credit_score"].to_list() == [None, None, 600]


def test_filters(write):
    days = ["2011-01-31", "2011-02-01", "2011-03-01"]
    rows = [rejection(**{"Application Date": day, "Risk_Score": score}) for day in days for score in ("600", "")]
    load(write("r.csv", rows))
    found = store.rejections(
        LENDING_CLUB, ["applied"], since=date(2011, 2, 1), before=date(2011, 3, 1), known=["credit_score"]
    )
    assert found.rows() == [(date(2011, 2, 1),)]


def test_unload_by_name_or_number(write, run):
    for number in range(3):
        load(path := write("a.csv" if number else "b.csv", [loan(number)]))
        path.unlink()
    assert "Give one of their numbers: 2, 3" in run("unload", "a.csv", ok=False).stderr
    run("unload", "b.csv", "3")
    assert loans()["id"].to_list() == ["70002"]


def test_unload_never_takes_another_file_of_the_same_name(write, run, tmp_path, monkeypatch):
    for folder, number in (("a", 0), ("b", 1)):
        (tmp_path / folder).mkdir()
        write(f"{folder}/loans.csv", [loan(number)])
    load(tmp_path / "a/loans.csv")
    monkeypatch.chdir(tmp_path / "b")
    for which in (tmp_path / "b/loans.csv", tmp_path / "gone/loans.csv", "loans.csv"):
        assert "was never loaded" in run("unload", which, ok=False).stderr
    assert store.holds_data()
    (tmp_path / "a/loans.csv").unlink()
    assert "1 loans removed" in run("unload", "../a/loans.csv").stderr


def test_columns_that_lending_club_never_published_point_to_init(write, run):
    said = run("load", write("a.csv", [loan(0)])).stderr
    assert "no model reads them: desc" in said and "init" not in said
    said = run("load", write("b.csv", [loan(1, overdrafts="3")])).stderr
    assert "never published them: overdrafts" in said and "loanforest init" in said


@pytest.mark.parametrize(
    ("heading", "yes", "no"),
    [("decision", "approved", "declined"), ("Result", "OK", "Rejected"), ("approved", "1", "0"), ("x", "", "DENIED")],
)
def test_declined_applications_are_never_stored_as_loans(write, run, heading, yes, no):
    rows = [loan(number, **{heading: yes}) for number in range(300)]
    said = run("load", write("a.csv", [*rows, loan(300, **{heading: no})]), ok=False).stderr
    assert f"line 302, column {heading}" in said and "loanforest init" in said
    assert not store.holds_data()
    assert load(write("b.csv", rows)).added == 300


def test_unemployment_from_the_bls_layout_and_a_later_csv(write):
    bls = (
        "States and selected areas,,,,,\nFIPS Code,State and area,Period,,Civilian labor force,\n,,,,Unemployment,\n"
        ",,Year,Month,Total,Rate\n,,Labor force,Labor force,level,rate\n,,,,,\n06,California,2011,01,9,12.3\n"
        "037,Los Angeles County,2011,01,9,13.0\n36,New York,2011,01,9,8.4\n36,New York,2011,02,–,–\n"
    )
    load(write("revised.csv", "state,month,rate\nCA,2011-01,12.1\nCA,2011-02,12.0\n"))
    assert counts(load(write("bls.csv", bls))) == (1, 0, 3)
    january, february = date(2011, 1, 1), date(2011, 2, 1)
    assert store.unemployment().rows() == [("CA", january, 12.1), ("CA", february, 12.0), ("NY", january, 8.4)]


def test_files_that_cannot_be_stored(write):
    for content, cause in [
        ("loan_amnt,list_d\n5000,2013-04-03\n", "listings"),
        ("loan_amnt,dti\n5000,10\n", "no column issue_d"),
        ("loan_amnt,issue_d\n", "no rows"),
        (gzip.compress(text([loan()]).encode())[:-9], "cut short"),
    ]:
        with pytest.raises(UserError, match=cause):
            load(write("a.csv", content))
    assert store.summary(LENDING_CLUB)["files"] == []
