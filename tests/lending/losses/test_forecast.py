"""`loanforest losses`, on books whose truth is known."""

import io
import json

import numpy as np
import polars as pl
import pytest

import loanforest
from loanforest.app import create_app
from tests.app.examples import words
from tests.lending.losses.simulated import NOW, PROFILE, month, simulate


@pytest.fixture
def load(home):
    def load(loans, more=""):
        home.mkdir(exist_ok=True)
        (home / "profile.toml").write_text(PROFILE + more)
        loanforest.load(loans)

    return load


def test_the_totals_are_within_three_percent_of_the_truth(load):
    loans, year, life = simulate(100_000)
    load(loans)
    found = loanforest.losses()
    assert found["performing"]["loans"] == (loans["status"] == "on").sum()
    assert found["performing"]["default_12m"] == pytest.approx(year, rel=0.03)
    assert found["performing"]["default_lifetime"] == pytest.approx(life, rel=0.03)


def test_a_downturn_that_has_begun_is_carried_forward_and_widens_the_range(load):
    loans, year, _ = simulate(30_000, terms=(24, 60), economy=lambda month: 1 + (month > NOW - 15))
    load(loans)
    found = loanforest.losses()
    assert 0.75 < found["performing"]["default_12m"] / year < 1  # it expects some recovery; the long-run mean is 0.58
    low, high = np.array(found["range"]["default_12m"]) / found["performing"]["default_12m"]
    assert min(check["error"] for check in found["checks"]) < -0.3
    assert all(low <= check["happened"] / check["forecast"] <= high for check in found["checks"])


@pytest.fixture
def staged(load):
    """A book with five like loans of 1,000, which are 0, 10, 30, 89 and 90 days late."""
    loans = simulate(4_000, terms=(12, 36))[0]
    days = pl.DataFrame(
        {"days": [0, 10, 30, 89, 90], "id": range(-5, 0), "status": ["on", "on", "late", "late", "late"]}
    )
    five = days.with_columns(
        issued=month(np.full(5, NOW - 10)), amount=1300.0, term=36, rate=12.0, grade=pl.lit("B"), owed=1000.0
    )
    return lambda more="": load(pl.concat([loans, five], how="diagonal_relaxed"), more)


def five(frame):
    return frame.filter(pl.col("id").cast(pl.Int64) < 0).sort("days_late")


def test_stages_and_both_allowances(run, staged):
    staged()
    loans = pl.read_csv(io.StringIO(run("losses", "--csv").stdout.replace("'-", "-")))
    found, rows = json.loads(run("losses", "--json").stdout), five(loans)
    assert rows["stage"].to_list() == [1, 1, 2, 2, 3] and rows["loss_given_default"].to_list() == [0.7] * 5
    usual = rows["default_probability_lifetime"][0]
    expected = [chance + (1 - chance) * usual for chance in (0, 0.25, 0.6, 0.6, 1)]
    assert rows["default_probability_lifetime"].to_list() == pytest.approx(expected, abs=1e-5)
    assert (rows["ifrs9"] < rows["cecl"]).to_list() == [True, True, False, False, False] and rows["cecl"][4] == 700
    assert found["allowance"] == pytest.approx({name: loans[name].sum() for name in ("cecl", "ifrs9")})
    performing = loans.filter(stage=1)
    assert found["performing"]["loans"] == len(performing)
    for name in ("balance", "default_12m", "default_lifetime"):
        assert found["performing"][name] == pytest.approx(performing[name].sum())
        for parts in ("by_stage", "by_grade", "by_vintage"):
            assert sum(part[name] for part in found[parts].values()) == pytest.approx(loans[name].sum())
    assert sum(month["default"] for month in found["months"]) == pytest.approx(loans["default_lifetime"].sum())
    assert all(
        low < found["allowance"][name] < high for name in found["allowance"] for low, high in [found["range"][name]]
    )


def test_thresholds_come_from_the_profile_and_are_printed(run, staged):
    staged("[losses]\nlate_days = 10\ndefault_days = 60\nlate_default_chance = 0.45")
    assert five(loanforest.losses(by_loan=True))["stage"].to_list() == [1, 2, 2, 3, 3]
    assert all(text in run("losses").stdout for text in ("10 days", "60 days", "45%", "70.0%"))


def test_scenarios_are_weighted(staged):
    staged(
        "[scenarios.slump]\ndefault_multiplier = 3\nmonths = 6\nweight = 0.2\n"
        "[scenarios.sale]\nrecovery_change = 0.35\nweight = 0.1"
    )
    found = loanforest.losses()
    cecl = {each["name"]: each["cecl"] for each in found["scenarios"]}
    assert cecl["sale"] == pytest.approx(cecl["base"] / 2) and cecl["base"] < min(cecl["slump"], cecl["recession"])
    assert found["allowance"]["cecl"] == pytest.approx(0.7 * cecl["base"] + 0.2 * cecl["slump"] + 0.1 * cecl["sale"])


def test_a_look_back_is_blind_to_what_followed_and_saves_nothing(load, home):
    loans, then = simulate(6_000, terms=(12, 36))[0], month(np.array([NOW - 24]))[0]
    load(loans)
    before = sorted(home.rglob("*"))
    found = loanforest.losses("2023-12")
    assert sorted(home.rglob("*")) == before
    later = pl.col("ended") > then
    year = loans.filter(
        later, pl.col("issued") <= then, pl.col("ended") <= month(np.array([NOW - 12]))[0], status="bad"
    )
    assert 0.3 < found["followed"]["default_12m"]["happened"] / year["amount"].sum() < 0.8
    assert found["followed"]["default_12m"]["complete"] and not found["followed"]["default_lifetime"]["complete"]

    (home / "loanforest.sqlite").unlink()
    load(
        loans.with_columns(status=pl.when(later, status="paid").then(pl.lit("bad")).otherwise("status")).with_columns(
            last_paid=pl.when(later, status="bad").then(pl.col("ended").dt.offset_by("-1mo")).otherwise("last_paid")
        )
    )
    worse = loanforest.losses("2023-12")
    assert worse["performing"] == pytest.approx(found["performing"]) and worse["range"] == found["range"]
    assert worse["followed"]["default_12m"]["within_range"] is False


def test_the_books_own_recoveries_set_the_loss_given_default(book_home):
    settings = loanforest.losses()["settings"]
    assert settings["recovery_rate_from"] == "book" and 0 < settings["recovery_rate"] < 1


def test_what_is_lacking_is_named(run, load, home):
    assert "No loans are loaded" in run("losses", ok=False).stderr
    load(simulate(2_000, terms=(12,))[0].filter(pl.col("status") != "on"))
    assert "No loan was running" in run("losses").stdout
    assert "Give a later --as-of" in run("losses", "--as-of", "2010-01", ok=False).stderr
    assert "The book ends in 2025-12" in run("losses", "--as-of", "2026-06", ok=False).stderr
    (home / "profile.toml").write_text(PROFILE.replace('term = { role = "term" }', ""))
    assert "the role term" in run("losses", ok=False).stderr


def test_the_page_has_the_commands_totals_and_no_single_borrower(staged):
    client = create_app({"ALL_PAGES": True}).test_client()
    assert "No loans are loaded" in words(client.get("/losses"))
    staged()
    page = words(client.get("/losses"))
    assert f"€{loanforest.losses()['allowance']['cecl']:,.0f}" in page
    assert "Defaulted 1 too few to show" in page and "€700" not in page.replace("€700,", "")
    assert "What followed" in words(client.get("/losses?as_of=2024-06"))
    assert client.get("/losses?as_of=<b>").status_code == 422


def test_lending_clubs_five_dates(real_data):
    """The loans, balances and defaults, and the errors to beat, are those worked out independently for the data."""
    loanforest.load(real_data / "loans_2007_2011.csv.gz")
    counted = {
        "2010-06": (11_176, 86.0, 4.26, 6.59),
        "2010-12": (16_922, 131.5, 6.18, 10.66),
        "2011-06": (23_238, 192.4, 9.25, 17.60),
        "2011-12": (32_643, 292.0, 15.23, 29.09),
        "2012-12": (23_119, 159.3, 9.32, 13.85),
    }
    followed = []
    for date, (loans, *millions) in counted.items():
        found = loanforest.losses(date)
        followed.append(year_and_life := list(found["followed"].values()))
        ours = [
            found["performing"]["loans"],
            found["performing"]["balance"],
            *(each["happened"] for each in year_and_life),
        ]
        assert ours == pytest.approx([loans, *(1e6 * each for each in millions)], rel=0.01)
    year, life = np.mean([[abs(each["error"]) for each in pair] for pair in followed], axis=0)
    assert year < np.mean([0.40, 0.31, 0.01, 0.05, 0.20]) and life < np.mean([0.41, 0.29, 0.09, 0.12, 0.17])
    assert min(np.sum([[each["within_range"] for each in pair] for pair in followed], axis=0)) >= 4
