"""Two rows are one loan only on real evidence. The rules are the same on both databases: see test_any_order."""

import random
from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from loanforest.lending import store
from loanforest.lending.errors import UserError
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.profile import SNAPSHOT, parse_profile
from loanforest.lending.store import partitions
from tests.lending.readers.made import loan, rejection, without
from tests.lending.store.helpers import RUNNING, counts, load, loans, said, unload

NARROW = ("loan_amnt", "issue_d", "int_rate", "loan_status")
MONTHS = [f"{month}-{year}" for year in (2010, 2011) for month in ("Jan", "Mar", "May", "Jul", "Sep", "Nov")]


def varied(count, months=("Dec-2011",), seed=0, **changes):
    """Loans with few amounts and rates, as real ones have."""
    draw = random.Random(seed)
    return [
        loan(
            number,
            loan_amnt=str(1000 * draw.randint(1, 20)),
            int_rate=f"{draw.randint(6, 20)}.5%",
            annual_inc=str(1000 * draw.randint(20, 120)),
            dti=str(draw.randint(100, 3000) / 100),
            issue_d=draw.choice(months),
        )
        | changes
        for number in range(count)
    ]


def only(rows, *names):
    return [{name: row[name] for name in names} for row in rows]


def numbered(rows):
    return [row | {"id": str(number)} for number, row in enumerate(rows, 1)]


@pytest.mark.parametrize("lacking", [(), ("id",), ("id", "last_pymnt_d", "zip_code")])
@pytest.mark.parametrize("later_first", [False, True])
def test_the_later_snapshot_wins_and_keeps_what_only_the_earlier_knew(write, lacking, later_first):
    earlier = write("earlier.csv", [loan(0, **RUNNING), loan(1, **RUNNING)])
    later = write("later.csv", without([loan(1), loan(2)], "fico_range_low", *lacking))
    first, second = (later, earlier) if later_first else (earlier, later)
    load(first)
    assert counts(load(second)) == (1, 1, 0)
    assert loans().sort("income").select("status", "total_payment", "credit_score").rows() == [
        ("current", 4690.56, 735),
        ("paid", 14071.68, 735),
        ("paid", 14071.68, None),
    ]
    assert store.monthly(LENDING_CLUB).select("loans", "ended").rows() == [(3, 2)]


def test_a_snapshot_without_payment_dates_is_dated_by_the_instalments_paid(write):
    load(write("later.csv", without([loan(**RUNNING | {"total_pymnt": 24 * 390.88})], "last_pymnt_d", "id")))
    load(write("earlier.csv", [loan(**RUNNING)]))
    assert loans([SNAPSHOT, "total_payment"]).rows() == [(date(2013, 12, 1), 9381.12)]


def test_ended_loans_without_payment_dates_still_date_their_file(write):
    prepaid = loan(1, issue_d="Dec-2013", total_pymnt="12500")
    load(write("a.csv", without([loan(0), prepaid], "last_pymnt_d")))
    assert loans()[SNAPSHOT][0] == date(2014, 12, 1)


@pytest.mark.parametrize(
    "change",
    [{"annual_inc": "9000"}, {"term": "60"}, {"dti": "3"}, {"sub_grade": "C1"}, {"loan_status": "Charged Off"}],
    ids=str,
)
def test_an_equal_id_is_not_enough(write, change):
    load(write("a.csv", [loan(number) for number in range(4)]))
    loaded = load(write("b.csv", [loan(0), loan(1), loan(2), loan(3, **change)]))
    assert counts(loaded) == (1, 0, 3)
    assert "shares its id with another row: 1" in said(loaded)


def test_other_ids_are_other_loans_but_a_borrower_can_move_house(write):
    load(write("a.csv", [loan(0), loan(1, **RUNNING)]))
    assert counts(
        load(
            write(
                "b.csv", [loan(0, id="99"), loan(1, addr_state="NY", zip_code="100xx", verification_status="Verified")]
            )
        )
    ) == (1, 1, 0)
    assert loans(["id", "state"]).rows() == [("70001", "CT"), ("70002", "NY"), ("99", "CT")]


@pytest.mark.parametrize("lacking", [(), ("annual_inc",), ("annual_inc", "dti", "int_rate", "sub_grade", "term")])
@pytest.mark.parametrize(("count", "moved"), [(1, 1), (20, 20), (300, 1)])
def test_other_months_for_the_same_loans_are_refused(write, lacking, count, moved):
    rows = varied(count)
    load(write("a.csv", rows))
    before = loans()
    redated = [row | {"issue_d": "Jan-2012"} for row in rows[:moved]] + rows[moved:]
    with pytest.raises(UserError, match=f"other months than a.csv to {moved} of .* of 2012-01 here, and of 2011-12"):
        load(write("b.csv", without(redated, *lacking)))
    assert_frame_equal(loans(), before)
    assert len(store.summary(LENDING_CLUB)["files"]) == 1


@pytest.mark.parametrize("ids", [lambda rows: without(rows, "id"), numbered], ids=["none", "row numbers"])
def test_other_months_are_noticed_without_ids(write, ids):
    rows = [row | {"id": f"L{row['id']}"} for row in varied(60, MONTHS)]
    load(write("a.csv", rows))
    redated = [row | {"issue_d": row["issue_d"][:4] + "2012"} for row in rows]
    with pytest.raises(UserError, match=r"other months than a\.csv to 60 of the same loans"):
        load(write("b.csv", ids(redated)))
    loaded = load(write("c.csv", ids(redated[:1] + rows[1:])))
    assert loaded.added == 1 and "in all but its month: 1" in said(loaded)


def test_narrow_files_of_other_months_are_no_conflict(write):
    for seed, month in enumerate(MONTHS[:4]):
        assert load(write("a.csv", only(varied(500, [month], seed), *NARROW))).added == 500


def test_a_loan_in_default_can_still_be_repaid(write):
    load(write("a.csv", [loan(**RUNNING | {"loan_status": "Default"})]))
    assert counts(load(write("b.csv", [loan()]))) == (0, 1, 0)
    assert loans()["status"].to_list() == ["paid"]


def test_the_same_loans_with_a_column_altered_are_refused_and_not_doubled(write):
    rows = varied(100)
    load(write("a.csv", rows))
    with pytest.raises(UserError, match=r"same loans as a\.csv, but with other values of dti"):
        load(write("b.csv", [row | {"dti": str(float(row["dti"]) + 1)} for row in rows]))


@pytest.mark.parametrize("months", [("Dec-2011",), MONTHS], ids=["one month", "many"])
@pytest.mark.parametrize("columns", [tuple(loan()), NARROW, ("loan_amnt", "issue_d")], ids=len)
def test_exports_that_are_each_numbered_from_1_lose_nothing(write, months, columns):
    rows = only(varied(1400, months), *columns)
    load(write("a.csv", numbered(rows[::2])))
    assert counts(load(write("b.csv", numbered(rows[1::2])))) == (700, 0, 0)


def test_such_exports_joined_in_one_file_lose_nothing(write):
    rows = only(varied(1400), "loan_amnt", "issue_d")
    assert counts(load(write("a.csv", numbered(rows[::2]) + numbered(rows[1::2])))) == (1400, 0, 0)


@pytest.mark.parametrize("first", [numbered, lambda rows: [row | {"id": f"L{row['id']}"} for row in rows]])
def test_row_numbers_do_not_hide_an_overlap(write, first):
    rows = varied(300, MONTHS)
    load(write("a.csv", first(rows[:200])))
    loaded = load(write("b.csv", numbered(rows[100:])))
    assert loaded.added == 100 and "compared by their values" in said(loaded)


def test_loans_that_ended_differently_are_different_loans(write):
    rows = only(varied(500), *NARROW)
    load(write("a.csv", rows))
    assert counts(load(write("b.csv", [row | {"loan_status": "Charged Off"} for row in rows]))) == (500, 0, 0)


@pytest.mark.parametrize("months", [("Dec-2011",), MONTHS], ids=["one month", "many"])
def test_thin_evidence_loses_nothing_and_says_so(write, months):
    rows = only(varied(1200, months), *NARROW)
    load(write("a.csv", rows[::2]))
    loaded = load(write("b.csv", rows[1::2]))
    assert counts(loaded) == (600, 0, 0)
    assert "too little to rule out chance" in said(loaded)


@pytest.mark.parametrize("share", [1, 0.5])
def test_a_narrow_file_that_lies_wholly_within_another_is_no_accident(write, share):
    rows = only(varied(400), *NARROW)
    load(write("a.csv", [row | {"loan_status": "Current"} for row in rows]))
    later = rows[: int(share * 400)][::-1]
    assert counts(load(write("b.csv", later))) == (0, len(later), 0)


def test_one_equal_row_in_two_large_files_could_be_chance(write):
    rows = without(varied(2000), "id")
    load(write("a.csv", rows[:1000]))
    loaded = load(write("b.csv", rows[999:]))
    assert loaded.added == 1001 and "another file: 1." in said(loaded)
    assert "another file" not in said(load(write("c.csv", without([loan(annual_inc="1")], "id"))))


def test_a_gap_in_one_file_does_not_double_a_loan(write):
    rows = without(varied(50), "id")
    load(write("a.csv", rows))
    assert counts(load(write("b.csv", [row | {"dti": ""} for row in rows[:5]] + rows[5:]))) == (0, 0, 50)


def test_a_loan_repeated_in_one_file_counts_once(write):
    loaded = load(write("a.csv", [loan(0), loan(1), loan(0, **RUNNING), loan(1, fico_range_low="700")]))
    assert (loaded.added, loaded.skipped) == (2, {"repeated within the file": 2})
    assert loans()["status"].to_list() == ["paid", "paid"]


def test_identical_rejections_count_within_a_file_but_not_across_files(write):
    assert counts(load(write("a.csv", [rejection(1000)] * 3 + [rejection(2000)]))) == (4, 0, 0)
    elsewhere = rejection(2000, State="OH")
    assert counts(load(write("b.csv", [rejection(1000)] * 2 + [elsewhere, rejection(3000)]))) == (2, 0, 2)
    assert counts(load(write("c.csv", without([rejection(1000)] * 4, "State", "Zip Code")))) == (1, 0, 3)
    assert store.rejections(LENDING_CLUB)["amount"].to_list() == [1000] * 4 + [2000] * 2 + [3000]


@pytest.mark.parametrize("lacking", [(), ("id",)])
@pytest.mark.parametrize("months", [("Dec-2011",), MONTHS], ids=["one month", "many"])
def test_merging_in_parts_gives_the_same_rows(write, monkeypatch, months, lacking):
    rows = varied(600, months)
    load(write("a.csv", [row | RUNNING for row in rows[:400]]))
    load(later := write("b.csv", without(rows[:199:-1], *lacking)))
    whole = loans()
    unload("b.csv")
    monkeypatch.setattr(partitions, "MAX_CELLS", 10_000)
    assert counts(load(later)) == (200, 200, 0)
    assert_frame_equal(loans(), whole)


def test_common_rows_in_an_undated_book_do_not_hide_an_overlap():
    profile = parse_profile("[columns]\na = {}\nb = {}\nc = {}\nd = {}")
    draw = random.Random(0)
    rows = pl.DataFrame([[draw.randint(1, 99) for _ in range(4)] for _ in range(900)], list("abcd"), orient="row")
    common = pl.DataFrame({name: [0] * 100 for name in "abcd"})
    store.load(profile, pl.concat([rows[:600], common]), "first")
    loaded = store.load(profile, pl.concat([rows[300:], common]), "second")
    assert counts(loaded) == (400, 0, 300) and "another file: 100" in said(loaded)


def test_a_loan_that_had_no_date_yet_and_one_that_caught_up(write, book_profile):
    header = "application_no,principal_eur,paid_out_on,contract_state,days_in_arrears,last_payment_on\n"
    store.load(book_profile, write("a.csv", f"{header}A,500,,Active,,\nB,700,2024-01-05,In arrears,45,2024-03-05\n"))
    later = f"{header}A,500,2024-06-01,Active,,\nB,700,2024-01-05,Active,,2024-07-05\n"
    assert counts(store.load(book_profile, write("b.csv", later))) == (0, 2, 0)
    found = store.loans(book_profile, ["application_no", "paid_out_on", "days_in_arrears"])
    assert found.rows() == [("B", date(2024, 1, 1), None), ("A", date(2024, 6, 1), None)]
