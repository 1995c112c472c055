"""Loading, overlapping and unloading, on both databases."""

import gzip
import itertools
import json
from datetime import date

import pytest
from polars.testing import assert_frame_equal

from loanforest.lending import store
from loanforest.lending.errors import UserError
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.readers import read_for_scoring
from loanforest.lending.store import overlaps
from loanforest.models import postgres, sqlite
from tests.lending.readers.made import loan, rejection, text, without

pytestmark = pytest.mark.usefixtures("database")

RUNNING = {"loan_status": "Current", "total_pymnt": "4690.56", "last_pymnt_d": "Dec-2012"}


def counts(loaded):
    return loaded.added, loaded.updated, loaded.skipped.total()


def test_an_empty_store_answers_and_creates_nothing(home, run):
    status = json.loads(run("status", "--json").stdout)
    assert (status["loans"], status["rejections"], status["loan_amount"]) == (0, 0, 0)
    assert set(status["models"]) == {"approval", "grade", "quality", "survival"}
    assert "Nothing is loaded" in run("status").stdout
    assert all(read().is_empty() for read in (store.loans, store.rejections, store.unemployment, store.monthly))
    assert "No loaded file" in run("unload", "x.csv", ok=False).stderr
    assert not home.exists()


def test_what_is_stored_is_what_was_read(sample_files, monkeypatch):
    monkeypatch.setattr(sqlite, "SLICE_ROWS", 3000)
    monkeypatch.setattr(postgres, "SLICE_PAGES", 50)
    for path, stored in zip(sample_files, (store.loans, store.rejections), strict=True):
        store.load(LENDING_CLUB, path)
        read = read_for_scoring(LENDING_CLUB, path)
        assert_frame_equal(stored(read.columns), read, check_row_order=False)
    assert store.is_synthetic()
    assert store.loans(LENDING_CLUB, ["snapshot"])["snapshot"].unique().to_list() == [date(2019, 3, 1)]
    loans, monthly = store.loans(LENDING_CLUB), store.monthly(LENDING_CLUB)
    assert monthly.select("loans", "amount", "B", "charged_off", "rejections", "rejections_scored").sum().row(0) == (
        8000,
        loans["amount"].sum(),
        len(loans.filter(grade="B")),
        len(loans.filter(status="charged_off")),
        40_000,
        store.rejections(LENDING_CLUB)["credit_score"].count(),
    )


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
    store.load(LENDING_CLUB, write("a.csv", [loan(0), loan(1)]))
    store.load(LENDING_CLUB, write("b.csv", [loan(1), loan(2), loan(3), loan(4)]))
    assert "3 loans removed, 2 left" in run("unload", "b.csv").stderr


def test_a_column_read_alone_keeps_its_unknowns(write):
    store.load(LENDING_CLUB, write("r.csv", [rejection(Risk_Score=score) for score in ("", "600", "")]))
    assert store.rejections(LENDING_CLUB, ["credit_score"])["credit_score"].to_list() == [None, None, 600]


def test_filters(write):
    days = ["2011-01-31", "2011-02-01", "2011-03-01"]
    rows = [rejection(**{"Application Date": day, "Risk_Score": score}) for day in days for score in ("600", "")]
    store.load(LENDING_CLUB, write("r.csv", rows))
    found = store.rejections(
        LENDING_CLUB, ["applied"], since=date(2011, 2, 1), before=date(2011, 3, 1), known=["credit_score"]
    )
    assert found.rows() == [(date(2011, 2, 1),)]


@pytest.mark.parametrize("lacking", [(), ("id",), ("id", "last_pymnt_d", "zip_code")])
@pytest.mark.parametrize("later_first", [False, True])
def test_the_later_snapshot_wins_and_keeps_what_only_the_earlier_knew(write, lacking, later_first):
    earlier = write("earlier.csv", [loan(0, **RUNNING), loan(1, **RUNNING)])
    later = write("later.csv", without([loan(1), loan(2)], "fico_range_low", *lacking))
    first, second = (later, earlier) if later_first else (earlier, later)
    store.load(LENDING_CLUB, first)
    assert counts(store.load(LENDING_CLUB, second)) == (1, 1, 0)
    assert store.loans(LENDING_CLUB).sort("income").select("status", "total_payment", "credit_score").rows() == [
        ("current", 4690.56, 735),
        ("paid", 14071.68, 735),
        ("paid", 14071.68, None),
    ]
    assert store.monthly(LENDING_CLUB).select("loans", "ended").rows() == [(3, 2)]


def test_a_snapshot_without_payment_dates_is_dated_by_the_instalments_paid(write):
    store.load(
        LENDING_CLUB,
        write("later.csv", without([loan(**RUNNING | {"total_pymnt": 24 * 390.88})], "last_pymnt_d", "id")),
    )
    store.load(LENDING_CLUB, write("earlier.csv", [loan(**RUNNING)]))
    assert store.loans(LENDING_CLUB, ["snapshot", "total_payment"]).rows() == [(date(2013, 12, 1), 9381.12)]


def test_ended_loans_without_payment_dates_still_date_their_file(write):
    prepaid = loan(1, issue_d="Dec-2013", total_pymnt="12500")
    store.load(LENDING_CLUB, write("a.csv", without([loan(0), prepaid], "last_pymnt_d")))
    assert store.loans(LENDING_CLUB)["snapshot"][0] == date(2014, 12, 1)


def test_ids_decide_where_both_files_have_them(write):
    store.load(LENDING_CLUB, write("a.csv", [loan(0), loan(1, **RUNNING), loan(2, **RUNNING), loan(3)]))
    twin, corrected, redated = loan(0, id="99"), loan(1, dti="3"), loan(2, issue_d="Jan-2012")
    same_number = loan(3, loan_amnt="500", annual_inc="9000")
    assert counts(store.load(LENDING_CLUB, write("b.csv", [twin, corrected, redated, same_number]))) == (2, 2, 0)
    assert store.monthly(LENDING_CLUB)["loans"].to_list() == [5, 1]
    store.unload(LENDING_CLUB, "b.csv")
    assert store.monthly(LENDING_CLUB)["loans"].to_list() == [4]


def test_a_loan_repeated_in_one_file_counts_once(write):
    loaded = store.load(LENDING_CLUB, write("a.csv", [loan(0), loan(1), loan(0, **RUNNING)]))
    assert (loaded.added, loaded.skipped) == (2, {"repeated within the file": 1})
    assert store.loans(LENDING_CLUB)["status"].to_list() == ["paid", "paid"]


def test_identical_rejections_count_within_a_file_but_not_across_files(write):
    assert counts(store.load(LENDING_CLUB, write("a.csv", [rejection(1000)] * 3 + [rejection(2000)]))) == (4, 0, 0)
    elsewhere = rejection(2000, State="OH")
    assert counts(store.load(LENDING_CLUB, write("b.csv", [rejection(1000)] * 2 + [elsewhere, rejection(3000)]))) == (
        2,
        0,
        2,
    )
    assert counts(store.load(LENDING_CLUB, write("c.csv", without([rejection(1000)] * 4, "State", "Zip Code")))) == (
        1,
        0,
        3,
    )
    assert store.rejections(LENDING_CLUB)["amount"].to_list() == [1000] * 4 + [2000] * 2 + [3000]


def test_a_large_month_is_merged_a_few_days_at_a_time(write, monkeypatch):
    monkeypatch.setattr(overlaps, "ROWS_AT_ONCE", 20)
    rows = [rejection(**{"Application Date": f"2011-03-{day:02}"}) for day in range(1, 32)]
    store.load(LENDING_CLUB, write("a.csv", rows[:20]))
    assert counts(store.load(LENDING_CLUB, write("b.csv", rows[10:]))) == (11, 0, 10)
    assert store.rejections(LENDING_CLUB)["applied"].dt.day().to_list() == list(range(1, 32))


def test_neither_the_order_of_loading_nor_an_unloaded_file_leaves_a_trace(write):
    files = [
        write("a.csv", [loan(number, **RUNNING) for number in (0, 1, 2)]),
        write("b.csv", without([loan(1), loan(2), loan(2), loan(3)], "id", "fico_range_low")),
        write("c.csv", without([loan(2, loan_status="Charged Off"), loan(3), loan(4, issue_d="May-2011")], "dti")),
    ]
    seen = {}

    def check(names):
        state = (store.loans(LENDING_CLUB).rows(), store.monthly(LENDING_CLUB).rows())
        assert seen.setdefault(frozenset(names), state) == state

    for order in itertools.islice(itertools.permutations(files), 0, None, 2):
        for count, path in enumerate(order, 1):
            store.load(LENDING_CLUB, path)
            check(order[:count])
        assert store.summary(LENDING_CLUB)["loans"] == 6
        for count, path in enumerate(order, 1):
            store.unload(LENDING_CLUB, str(path))
            check(order[count:])
    assert seen[frozenset()] == ([], [])


def test_unload_by_name_or_number(write, run):
    for number in range(3):
        store.load(LENDING_CLUB, path := write("a.csv" if number else "b.csv", [loan(number)]))
        path.unlink()
    assert "Give one of their numbers: 2, 3" in run("unload", "a.csv", ok=False).stderr
    run("unload", "b.csv", "3")
    assert store.loans(LENDING_CLUB)["id"].to_list() == ["70002"]


def test_unemployment_from_the_bls_layout_and_a_later_csv(write):
    bls = (
        "States and selected areas,,,,,\nFIPS Code,State and area,Period,,Civilian labor force,\n,,,,Unemployment,\n"
        ",,Year,Month,Total,Rate\n,,Labor force,Labor force,level,rate\n,,,,,\n06,California,2011,01,9,12.3\n"
        "037,Los Angeles County,2011,01,9,13.0\n36,New York,2011,01,9,8.4\n36,New York,2011,02,–,–\n"
    )
    store.load(LENDING_CLUB, write("revised.csv", "state,month,rate\nCA,2011-01,12.1\nCA,2011-02,12.0\n"))
    assert counts(store.load(LENDING_CLUB, write("bls.csv", bls))) == (1, 0, 3)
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
            store.load(LENDING_CLUB, write("a.csv", content))
    assert store.summary(LENDING_CLUB)["files"] == []
