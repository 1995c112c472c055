"""Any lender's book, on both databases, and what an edit of its profile does."""

import json
from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from loanforest.lending import store
from loanforest.lending.errors import UserError
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.profile import SNAPSHOT, Profile, parse_profile
from tests.lending.readers.made import loan
from tests.lending.store.helpers import counts, said

pytestmark = pytest.mark.usefixtures("database")

PROFILE = """
name = "Small Bank"
[columns]
no = { role = "id" }
paid_out = { role = "issued" }
sum = { role = "amount" }
cards = { type = "count" }
note = { use = "ignored" }
state = { role = "status", values = { repaid = ["ok"], defaulted = ["lost"], late = ["slow"], cancelled = ["void"] } }
"""
BOOK = """no,paid_out,sum,cards,note,branch,state
a,2020-01-15,100,-1,7,north,ok
b,2020-02-15,200,2,8,south,slow
c,2020-02-15,300,3,9,south,lost
d,2020-03-15,400,4,9,north,void
"""


def edited(old="", new=""):
    assert old in PROFILE
    return parse_profile(PROFILE.replace(old, new))


@pytest.fixture
def small(write, database):
    store.load(edited(), path := write("small.csv", BOOK))
    return path


def test_decisions_in_one_file(book_profile, book_file, empty_book_home, run, connect):
    raw = pl.read_csv(book_file)
    approved, declined, withdrawn = (raw.filter(decision=word) for word in ("Approved", "Declined", "Withdrawn"))
    told = run("load", book_file).stderr
    assert f"{len(approved):,} synthetic loans and {len(declined):,} synthetic rejections added" in told
    assert f"{len(withdrawn):,} skipped: withdrawn" in told
    status = json.loads(run("status", "--json").stdout)
    assert (status["loans"], status["rejections"]) == (len(approved), len(declined))
    assert f"€{approved['principal_eur'].sum():,.0f}" in run("status").stdout
    stored = store.rejections(book_profile, ["application_no", "bureau_score"])
    assert_frame_equal(stored, declined.select(stored.columns).cast(stored.schema), check_row_order=False)
    with connect() as cursor:
        cursor.execute("SELECT sum(principal_eur) FROM loans")
        assert cursor.fetchone()[0] == status["loan_amount"] == approved["principal_eur"].sum()
    assert f"{len(approved) + len(declined):,} applications removed, 0 left" in run("unload", book_file).stderr


def test_decisions_in_two_files(write):
    profile = edited("[columns]", 'rejections = ["asked", "sum"]\n[columns]\nasked = { role = "applied" }')
    store.load(profile, write("loans.csv", BOOK))
    assert store.load(profile, write("declines.csv", "asked,sum\n2020-02-03,900\n")).kind == "rejections"
    assert store.rejections(profile, ["asked", "sum", "cards"]).rows() == [(date(2020, 2, 3), 900, None)]
    assert store.monthly(profile).select("loans", "rejections").rows() == [(1, 0), (2, 1), (1, 0)]


@pytest.mark.parametrize("as_pandas", [False, True])
def test_a_frame_with_no_dates_ids_amounts_or_terms(home, run, as_pandas):
    home.mkdir()
    text = '[columns]\nx = {}\nbad = { role = "status", values = { repaid = ["0"], defaulted = ["1"] } }'
    (home / "profile.toml").write_text(text)
    profile, frame = parse_profile(text), pl.DataFrame({"x": [3.5, None, 1.0, 1.0], "bad": [1, 0, 0, 0]})
    source = frame.to_pandas() if as_pandas else frame
    assert counts(store.load(profile, source)) == (4, 0, 0)
    assert counts(store.load(profile, source)) == (0, 0, 4)
    assert store.loans(profile).rows() == [(None, "0", None), (1, "0", None), (1, "0", None), (3.5, "1", None)]
    assert store.monthly(profile).is_empty() and store.rejections(profile, ["x"]).is_empty()
    summary = store.summary(profile)
    assert (summary["loans"], summary["loan_amount"], summary["months"]) == (4, None, {})
    assert "No model answers yet" in run("status").stdout


def test_any_name_and_500_columns(connect):
    long = "é" * 40
    awkward = ['a"b', "x'); DROP TABLE loans; --", "100%s", "what?", ":c1", "select", "xmin", "rowid", "_rowid_"]
    awkward += [f"{long}1", f"{long}2", "Mixed Case.Dot", "month", "id", "c0", "status", "ending", "a\\b"]
    names = awkward + [f"column {number}" for number in range(500 - len(awkward))]
    profile = Profile.model_validate({"columns": {name: {} for name in names}})
    frame = pl.DataFrame({name: [place + 0.5, place + 1.5, place + 2.5] for place, name in enumerate(names)})
    store.load(profile, frame[:2], "first")
    assert counts(store.load(profile, frame[1:], "second")) == (1, 0, 1)
    assert_frame_equal(store.loans(profile, names, known=awkward), frame)
    with connect() as cursor:
        cursor.execute('SELECT max("Mixed Case.Dot") FROM loans')
        assert cursor.fetchone()[0] == frame["Mixed Case.Dot"].max()


def test_the_order_of_the_rows_depends_on_the_rows_alone():
    names = list("abcdefghijkl")
    profile = Profile.model_validate({"columns": {name: {} for name in names}})
    frame = pl.DataFrame(np.random.default_rng(0).integers(0, 5, (400, 12)).astype(float), names).select(
        pl.all().replace(4, None)
    )
    store.load(profile, frame)
    assert_frame_equal(store.loans(profile, names), frame.sort(names))


def test_load_says_what_it_passed_over_and_keeps_rows_with_gaps(write):
    loaded = store.load(edited(), write("a.csv", BOOK.replace("cards", "kards") + "e,,,1,1,north,ok\n"))
    assert loaded.added == 5 and loaded.passed_over == ["kards", "branch"]
    for words in ("does not list them: kards, branch", "not in this file: cards", "Cancelled loans are stored"):
        assert words in said(loaded)
    assert store.loans(edited(), ["no", SNAPSHOT]).rows() == [(name, date(2020, 3, 1)) for name in "eabc"]


def test_rows_that_nothing_shows_to_be_loans_are_refused(write):
    with pytest.raises(UserError, match="no column state"):
        store.load(edited(), write("a.csv", "no,sum,cards\na,100,1\n"))
    with pytest.raises(UserError, match='role = "decision"'):
        store.load(edited(), write("a.csv", BOOK.replace("south", "declined")))


def test_two_lenders_are_never_mixed(small, write, run, book_profile, book_file):
    for profile, path in ((LENDING_CLUB, write("theirs.csv", [loan()])), (book_profile, book_file)):
        with pytest.raises(UserError, match=r"another lender \(Small Bank\)"):
            store.load(profile, path)
        with pytest.raises(UserError, match="loanforest unload 1"):
            store.loans(profile)
    assert "another lender" in run("status").stdout
    run("unload", "1")
    assert store.load(book_profile, book_file).added


def test_a_name_is_edited_only_in_the_home_that_loaded(small, database, monkeypatch, home, tmp_path):
    renamed = edited("Small Bank", "Other Bank")
    assert len(store.loans(renamed)) == 3
    monkeypatch.setenv("LOANFOREST_HOME", str(home.rename(tmp_path / "moved") if home.exists() else tmp_path))
    assert len(store.loans(edited())) == 3
    with pytest.raises(UserError, match="another lender"):
        store.loans(renamed)


@pytest.mark.parametrize(
    ("old", "new", "defaulted"),
    [
        ('type = "count"', 'type = "count", use = "stored", label = "Cards held", more_is = "worse"', 1),
        ('type = "count"', 'type = "count", known = "outcome"', 1),
        ('type = "count"', 'use = "ignored"', 1),
        ('cards = { type = "count" }', 'elsewhere = { type = "count" }', 1),
        ("[columns]", '[derived.each]\nvalue = "sum / cards"\n[columns]', 1),
        ('["lost"], late = ["slow"]', '["lost", "slow"]', 2),
    ],
)
def test_these_edits_just_work(small, old, new, defaulted):
    before, profile = store.loans(edited()), edited(old, new)
    small.unlink()
    assert store.loans(profile).columns == [*profile.stored, SNAPSHOT]
    assert store.loans(profile, ["sum", "state"]).rows() == before.select("sum", "state").rows()
    assert store.monthly(profile)["defaulted"].sum() == defaulted
    assert_frame_equal(store.loans(edited()), before)


@pytest.mark.parametrize(
    ("old", "new", "column", "values"),
    [
        ('type = "count"', 'type = "count", unknown = [-1]', "cards", [None, 2, 3]),
        ('type = "count"', 'type = "category"', "cards", ["-1", "2", "3"]),
        ('role = "amount"', 'role = "amount", scale = 1000', "sum", [1e5, 2e5, 3e5]),
        ('use = "ignored"', 'type = "count"', "note", [7, 8, 9]),
        ("[columns]", '[columns]\nbranch = { type = "category" }', "branch", ["north", "south", "south"]),
        ("cards = {", 'plastic = { headings = ["cards"],', "plastic", [-1, 2, 3]),
        ('["ok"]', '["OK"]', "state", ["OK", "slow", "lost"]),
    ],
)
def test_these_edits_need_the_files_again(small, write, old, new, column, values):
    store.load(edited(), copy := write("copy.csv", BOOK + "\n"))
    profile = edited(old, new)
    for waiting, path in (("small.csv, copy.csv", small), ("copy.csv", copy)):
        with pytest.raises(UserError, match=f"reads {column} differently, .* loaded again: {waiting}\\."):
            store.loans(profile)
        assert "loaded again" in store.summary(profile)["problem"]
        assert "read again" in said(store.load(profile, path))
    assert store.loans(profile)[column].to_list() == values
    assert [file["number"] for file in store.summary(profile)["files"]] == [1, 2]


def test_a_reload_that_fails_loses_nothing(small):
    before = store.loans(edited())
    with pytest.raises(UserError, match="north"):
        store.load(edited("[columns]", "[columns]\nbranch = {}"), small)
    assert_frame_equal(store.loans(edited()), before)
