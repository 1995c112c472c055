"""The command: its options, its refusals, and odd files."""

from datetime import date

import numpy as np
import polars as pl
import pytest

from loanforest.lending.drafting import draft, survey
from loanforest.lending.errors import UserError
from loanforest.lending.profile import current_profile
from loanforest.lending.readers import read_for_scoring
from tests.lending.drafting import made
from tests.lending.drafting.made import drafted, inputs

ROWS = 400
RNG = np.random.default_rng(0)


def small(**columns):
    return pl.DataFrame({"amount": RNG.integers(10, 300, ROWS) * 100, "x": RNG.normal(size=ROWS).round(2), **columns})


def among(*values):
    return [values[place] for place in RNG.integers(0, len(values), ROWS)]


def test_it_names_every_column_and_never_overwrites(run, home, book_file):
    printed = run("init", book_file, "--name", 'Bank "Süd"', "--currency", "chf").stdout
    assert all(f"\n{name} " in printed for name in pl.read_csv(book_file, n_rows=0).columns)
    assert (current_profile().name, current_profile().currency) == ('Bank "Süd"', "CHF")
    before = (home / "profile.toml").read_text()
    assert "never overwritten" in run("init", book_file, ok=False).stderr
    assert (home / "profile.toml").read_text() == before


def test_a_home_that_holds_another_lenders_data_is_refused(run, home, sample_files, book_file):
    run("load", sample_files[0])
    assert "LOANFOREST_HOME" in run("init", book_file, ok=False).stderr
    assert not (home / "profile.toml").exists()


def test_a_bare_target_is_not_guessed(run, home, tmp_path):
    small(target=among(0, 0, 1)).write_csv(file := tmp_path / "book.csv")
    assert "--role status=target --defaulted VALUE" in run("init", file, ok=False).stderr
    assert not home.exists()
    run("init", file, "--defaulted", "1.0")
    assert current_profile().roles["status"].values == {"defaulted": ("1",), "repaid": ("0",)}


def test_the_option_says_whether_it_is_a_status_or_a_decision(tmp_path):
    book = small(Loan_Status=among("Y", "N"), owner=among("Y", "N"))
    assert drafted(tmp_path, book, approved=["y"]).profile.roles["decision"].name == "Loan_Status"
    assert drafted(tmp_path, book, repaid=["Y"]).profile.roles["status"].values["defaulted"] == ("N",)


def test_decisions_that_are_not_named(tmp_path):
    book, role = small(action=among(1, 2, 3, 4)), {"decision": "ACTION"}
    assert drafted(tmp_path, book, roles=role, approved=["1"]).profile.columns["action"].values["declined"] == (
        "2",
        "3",
        "4",
    )
    values = drafted(tmp_path, book, roles=role, approved=["1", "2"], declined=["3"]).profile.columns["action"].values
    assert values == {"approved": ("1", "2"), "declined": ("3",), "withdrawn": ("4",)}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--role", "status"], "ROLE=COLUMN"),
        (["--role", "state=status"], "Allowed: id, applied"),
        (["--role", "status=nowhere"], "no column 'nowhere'"),
        (["--role", "status=x"], "different values|is unclear"),
        (["--role", "issued=amount"], "cannot be the issued"),
        (["--role", "amount=status"], "cannot be both"),
        (["--defaulted", "Gone"], "holds 'gone'"),
        (["--defaulted", "Bad", "--repaid", "bad"], "two meanings"),
        (["--currency", "euros"], "three letters"),
    ],
)
def test_a_wrong_option_is_explained(run, home, tmp_path, options, message):
    small(status=among("Good", "Bad")).write_csv(file := tmp_path / "book.csv")
    said = run("init", file, *options, ok=False).stderr
    assert any(part in said for part in message.split("|")), said
    assert not home.exists()


@pytest.mark.parametrize(
    ("meaning", "words"),
    {
        "repaid": ["Fully Paid", "P I F", "paid_off", "Completed", "No default", "Non-Default", "Closed", "Remboursé"],
        "defaulted": ["CHGOFF", "Write-off", "Not paid", "Non-performing", "In collections", "Impago", "Foreclosure"],
        "late": ["Past Due (31-60 days)", "Late (31-120 days)", "60 DPD", "Delinquent", "30+ days late"],
        "grace": ["Past Due (1-15 days)", "In Grace Period", "Late (16-30 days)"],
        "running": ["Current", "FinalPaymentInProgress", "Performing", "Up to date", "Vigente"],
        "cancelled": ["Cancelled", "Storniert"],
    }.items(),
)
def test_status_words(tmp_path, meaning, words):
    others = ["Defaulted"] + ["Repaid"] * (meaning != "repaid")
    for word in words if meaning == "repaid" else [None]:
        these = [word] if word else words
        values = drafted(tmp_path, small(status=among(*these, *others))).profile.roles["status"].values
        assert set(these) <= set(values[meaning])


def test_an_unclear_status_is_asked_about_unless_it_is_rare(tmp_path):
    with pytest.raises(UserError, match="what 'Transferred' means is unclear"):
        drafted(tmp_path, small(status=among("Repaid", "Defaulted", "Transferred")))
    result = drafted(tmp_path, small(status=[*among("Repaid", "Defaulted")[1:], "Transferred"]))
    assert "'Transferred' means is unclear" in result.notes[0]
    assert read_for_scoring(result.profile, tmp_path / "book0.csv")["status"][-1] is None


def test_the_applicants_past_is_not_the_answer(tmp_path):
    book = small(
        credit_history=among("paid", "defaulted"), previous_default=among("Y", "N"), outcome=among("good", "bad")
    )
    profile = drafted(tmp_path, book).profile
    assert profile.roles["status"].name == "outcome"
    assert {"credit_history", "previous_default"} <= inputs(profile)


def test_a_flag_that_cannot_be_the_outcome(tmp_path):
    book = small(default=among(0, 1), target=among(0, 1))
    with pytest.raises(UserError, match="Several columns could be the status: 'target', 'default'"):
        drafted(tmp_path, book)
    profile = drafted(tmp_path, book.rename({"target": "approved"})).profile  # the declined had no loan to default on
    assert (set(profile.roles), "default" in inputs(profile)) == ({"amount", "decision"}, True)


def test_a_status_that_also_holds_the_decision(tmp_path):
    profile = drafted(tmp_path, small(status=among("Repaid", "Written off", "Rejected", "Expired"))).profile
    read = profile.by_role(read_for_scoring(profile, tmp_path / "book0.csv"), "status", "decision")
    assert set(read.rows()) == {
        *(("repaid", "approved"), ("defaulted", "approved"), ("cancelled", "declined"), ("cancelled", "withdrawn"))
    }


def test_only_a_term_that_lenders_offer_is_taken_from_a_vague_heading(tmp_path):
    assert not drafted(tmp_path, small(months=RNG.integers(0, 300, ROWS), bad=among(0, 1))).profile.has("term")
    assert drafted(tmp_path, small(months=among(12, 24, 36), bad=among(0, 1))).profile.has("term")
    assert drafted(tmp_path, small(term=among("term_36", "5 jaar"), bad=among(0, 1))).profile.roles["term"].choices == (
        36,
        60,
    )


def test_an_id_that_two_loans_share_is_not_the_loans_id(tmp_path):
    book = small(account_id=[*range(ROWS - 5), *range(5)], bad=among(0, 1))
    assert not drafted(tmp_path, book).profile.has("id")
    assert drafted(tmp_path, pl.concat([book[:-5], book[:5]])).profile.has("id")


def test_placeholders_that_load_would_refuse_are_read_as_no_value(tmp_path):
    book = made.loans().with_columns(pl.col("closed_on").cast(pl.String).fill_null("9999-12-31"))
    book = book.with_columns(pl.col("last_payment_on").cast(pl.String).fill_null("1900-01-01"))
    profile = drafted(tmp_path, book).profile
    read = read_for_scoring(profile, tmp_path / "book0.csv")
    for role, name in {"ended": "closed_on", "last_payment": "last_payment_on"}.items():
        assert (profile.roles[role].name, read[name].null_count()) == (name, made.loans()[name].null_count())


def test_kinds_of_no_value_are_told_apart(tmp_path):
    months = among(*range(0, 60, 3), *[-7] * 12, *[-9] * 8)
    book = small(
        months_since_delinquency=months, accounts=[-9 if m == -9 else abs(m) % 7 for m in months], bad=among(0, 1)
    )
    profile = drafted(tmp_path, book).profile
    assert profile.columns["months_since_delinquency"].unknown == (-9, -7)
    assert [name for name, column in profile.columns.items() if column.true_for] == ["months_since_delinquency is -9"]
    read = read_for_scoring(profile, tmp_path / "book0.csv")
    assert read["months_since_delinquency is -9"].to_list() == [month == -9 for month in months]


def test_interest_free_loans_have_a_rate(tmp_path):
    assert drafted(tmp_path, small(interest_rate=[0] * ROWS, bad=among(0, 1))).profile.roles["rate"].unit == "percent"


def test_time_stamps_and_long_texts_are_not_stored(tmp_path):
    book = small(issued=RNG.integers(18_000, 19_000, ROWS) * 86_400, story=among("a" * 300, "b" * 300), bad=among(0, 1))
    assert set(drafted(tmp_path, book).profile.stored) == {"amount", "x", "bad"}


@pytest.mark.parametrize("since", [date(1899, 12, 30), date(1960, 1, 1), date(1970, 1, 1)])
def test_weekends_show_where_a_day_count_begins(tmp_path, since):
    days = np.busday_offset("2010-01-04", RNG.integers(0, 1_000, ROWS))
    profile = drafted(tmp_path, small(issue_date=(days - np.datetime64(since)).astype(int), bad=among(0, 1))).profile
    assert profile.roles["issued"].date_format == f"days since {since}"


def test_cells_outside_the_sample_are_allowed_for(tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "SAMPLE_ROWS", 300)
    monkeypatch.setattr(survey, "MAX_DISTINCT", 50)
    book = made.loans(9_000).with_columns(pl.col("net_monthly_income", "years_employed").cast(pl.String))
    book[-1, "net_monthly_income"], book[-2, "years_employed"] = "refused", "2.5"
    book[-3, "contract_state"], book[-4, "risk_class"] = "Foreclosed", "R6"
    found = survey.survey(book.cast(pl.String).iter_slices(500))
    assert found.rows == 300
    assert 0.2 < (found.sample["application_no"].cast(int) > book["application_no"].median()).mean() < 0.8
    assert "refused" in found.texts["net_monthly_income"]

    profile = drafted(tmp_path, book).profile
    assert ("Foreclosed" in profile.roles["status"].values["defaulted"], profile.grades[-1]) == (True, "R6")
    assert read_for_scoring(profile, tmp_path / "book0.csv")["years_employed"][-2] == 2.5


def test_headings_stay_text(run, tmp_path):
    headings = ['a"]\n[derived.b', "*", "^x.*$", "source_id", "X", "\x1b[31mred", 'income\'s "net"']
    book = small(default=among(0, 1), **{heading: RNG.integers(500, 9_000, ROWS) for heading in headings})
    book.write_csv(file := tmp_path / "book.csv")
    assert "\x1b" not in run("init", file).stdout
    assert read_for_scoring(current_profile(), file).width == book.width - 1  # source_id is an id


def test_a_grade_in_two_columns(tmp_path):
    old = pl.int_range(pl.len()) < 500
    letters = pl.col("risk_class").replace({"R1": "AA", "R2": "A", "R3": "B", "R4": "C", "R5": "HR"})
    book = made.loans().with_columns(old_grade=pl.when(old).then(letters), rating=pl.when(~old).then(letters))
    book = book.with_columns(loading=pl.col("interest_rate") * 0.3 + 1).drop("risk_class")
    profile = drafted(tmp_path, book).profile
    assert (profile.roles["grade"].name, profile.roles["grade"].instead) == ("rating", ("old_grade",))
    assert profile.grades == ("AA", "A", "B", "C", "HR")
    assert profile.columns["loading"].known == "pricing"
    assert read_for_scoring(profile, tmp_path / "book0.csv")["rating"].null_count() == 0


@pytest.mark.parametrize("rows", [1, 2, 30])
def test_a_tiny_book_loses_no_input_to_chance(tmp_path, rows):
    profile = drafted(tmp_path, made.loans()[:rows].drop("reminders_sent")).profile
    assert {"principal_eur", "term_months", "interest_rate", "net_monthly_income"} <= inputs(profile)


def test_files_of_two_lenders_are_refused(tmp_path, book_file):
    made.cards(200).write_csv(other := tmp_path / "cards.csv")
    with pytest.raises(UserError, match=r"cards\.csv shares too few columns"):
        draft([book_file, other])
