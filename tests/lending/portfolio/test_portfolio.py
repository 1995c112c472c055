import io
import json
import re
import shlex

import numpy as np
import polars as pl
import pytest

from loanforest.scripts import backtest, portfolio
from tests.conftest import ROOT

pytestmark = pytest.mark.usefixtures("survival_home")


@pytest.fixture
def picked(run):
    return lambda path, *options: json.loads(run("portfolio", path, "--json", *options).stdout)


def test_a_budget_buys_one_note_in_each_of_the_better_loans(picked, listings_file):
    result = picked(listings_file(), "--budget", 2510, "--all")
    picks, ranked = pl.DataFrame(result["picks"]), pl.DataFrame(result["ranked"])
    assert picks["invest"].to_list() == [25] * 100 and result["invested"] == 2500
    assert ranked["expected_return"].is_sorted(descending=True) and len(ranked) == 300
    assert result["expected_return"] == pytest.approx(picks["expected_return"].mean())
    assert result["return_of_every_listing"] == pytest.approx(ranked["expected_return"].mean())
    assert result["return_of_every_listing"] < result["expected_return"]
    assert result["low"] < result["expected_return"] < result["high"]
    assert result["scenarios"]["recession"]["loss_probability"] > result["loss_probability"]
    assert not result["cautious"] and not any("diversify" in warning for warning in result["warnings"])


def test_options_are_read_as_people_type_them(picked, listings_file):
    path = listings_file()
    typed = picked(path, "--budget", "$2,500", "--max-state-percent", "30%")
    assert typed == picked(path, "--budget", 2500, "--max-state-percent", 30)


def test_a_small_budget_buys_the_safest_loans_and_is_told_so(picked, listings_file):
    result = picked(listings_file(), "--budget", 100, "--all")
    ranked = pl.DataFrame(result["ranked"]).sort(pl.col("total_return") / pl.col("return_sd"), descending=True)
    assert ranked["invest"].head(4).sum() == 100
    assert "too small to diversify" in result["warnings"][0]


def test_no_pick_exceeds_a_cap_or_what_is_left_to_fund(picked, listings_file):
    path = listings_file(left_to_fund=np.resize([0, 20, 60, 5000], 300))
    caps = "--max-per-loan", 260, "--max-grade-percent", 20, "--max-state-percent", 15
    result = picked(path, "--budget", 20_000, "--note", 50, *caps)
    picks = pl.DataFrame(result["picks"])
    assert (picks["invest"] <= picks["left_to_fund"].fill_null(0)).all() and (picks["invest"] % 50 == 0).all()
    assert picks["invest"].max() <= 250
    assert picks.group_by("grade").agg(pl.sum("invest"))["invest"].max() <= 4000
    assert picks.group_by("state").agg(pl.sum("invest"))["invest"].max() == 3000
    assert any("is not invested" in warning for warning in result["warnings"])


def test_later_listings_lead_with_the_cautious_figure_and_say_why(picked, listings_file):
    usual, later = (picked(listings_file(listed=month), "--budget", 2500) for month in ("2018-12", "2020-12"))
    assert later["cautious"] and "over a year after" in later["warnings"][0]
    assert later["expected_return"] == pytest.approx(usual["return_if_edge_fades"])
    assert later["return_if_like_training"] == pytest.approx(usual["expected_return"])
    assert later["loss_probability"] > usual["loss_probability"]


def test_unscorable_and_repeated_listings_are_passed_over_and_counted(picked, listings_file):
    path = listings_file(income=[None] * 10 + [80_000] * 290, id=[*range(280), *range(100, 120)])
    result = picked(path, "--budget", 100_000, "--all")
    ids = [pick["id"] for pick in result["picks"]]
    assert len(ids) == len(set(ids)) and not set(ids) & set(map(str, range(10)))
    assert [row["score"] for row in result["ranked"][-10:]] == [None] * 10
    assert "(annual income): 10." in str(result["warnings"]) and "repeats them: 20." in str(result["warnings"])
    assert {row["row"]: row["repeats_row"] for row in result["ranked"]}[101] == 281


def test_of_rows_repeated_without_ids_only_the_later_is_bought(picked, listings_file):
    path = listings_file(id=None, left_to_fund=5000, amount=10_000 + np.arange(300))
    first = pl.read_csv(path)
    pl.concat([first, first.with_columns(left_to_fund=pl.lit(50, pl.Int64))]).write_csv(path)
    result = picked(path, "--budget", 100_000, "--max-per-loan", 100, "--all")
    assert all(pick["row"] > 300 and pick["invest"] == 50 for pick in result["picks"])
    assert all(row["repeats_row"] == (row["row"] + 300 if row["row"] <= 300 else None) for row in result["ranked"])


@pytest.mark.parametrize(
    ("changes", "caps", "cause"),
    [
        ({}, ["--max-state-percent", 10, "--max-grade-percent", 90], "you raise the cap for a state."),
        ({}, ["--max-state-percent", 90, "--max-grade-percent", 10], "you raise the cap for a grade."),
        ({}, ["--max-per-loan", 25, "--max-grade-percent", 90], "you raise the cap for a loan."),
        ({"left_to_fund": 25}, ["--max-state-percent", 90], "no more left to fund."),
    ],
)
def test_idle_money_is_put_down_to_the_cap_that_binds(picked, listings_file, changes, caps, cause):
    assert cause in str(picked(listings_file(**changes), "--budget", 10_000, *caps)["warnings"])


@pytest.mark.parametrize("budget", [25, 2500])
def test_the_headline_agrees_with_the_tables(picked, listings_file, budget):
    result = picked(listings_file(listed=None), "--budget", budget)
    expected, scenarios = result["expected_return"], result["scenarios"]
    assert expected == pytest.approx(np.mean([pick["expected_return"] for pick in result["picks"]]))
    assert scenarios["recession"]["mean"] < expected == scenarios["correlated"]["mean"]
    assert "taken to be of today" in result["warnings"][0]


def test_another_lender_gets_its_own_money_and_grades(euro_home, euro_listings, run):
    text = run("portfolio", euro_listings, "--budget", "€500", "--max-grade-percent", 50).stdout
    assert "€500 in 20 of 300 listings" in text and " R2 " in text and "$" not in text
    assert (
        "do not give a region"
        in run("portfolio", euro_listings, "--budget", 500, "--max-state-percent", 50, ok=False).stderr
    )


def test_the_csv_holds_the_picks_and_no_formula(run, listings_file):
    done = run("portfolio", listings_file(id=[f"=SUM(A{n})" for n in range(300)]), "--budget", 500, "--csv")
    picks = pl.read_csv(io.StringIO(done.stdout))
    assert picks["invest"].sum() == 500 and picks["id"].str.starts_with("'=").all()
    assert ",25.00," in done.stdout
    assert "Expected net return" in done.stderr and "SYNTHETIC" in done.stderr


@pytest.mark.parametrize(
    ("changes", "options", "cause"),
    [
        ({}, ["--budget", 10], "at least one note of $25"),
        ({}, ["--budget", ",500"], "is not a number"),  # what a shell leaves of an unquoted $2,500
        ({}, ["--budget", "nan"], "is not a number"),
        ({}, ["--budget", 1e12], "10,000,000"),
        ({}, ["--budget", 500, "--note", 0], "note size"),
        ({}, ["--budget", 500, "--max-grade-percent", 0.3], "from 1 to 100 percent"),
        ({}, ["--budget", 500, "--max-grade-percent", 2], "less than one note"),
        ({}, ["--budget", 500, "--all"], "--all needs"),
        ({"state": None}, ["--budget", 500, "--max-state-percent", 50], "do not give a state"),
        ({"rate": None}, ["--budget", 500], "needs rate"),
        ({"left_to_fund": 10}, ["--budget", 500], "left to fund"),
    ],
)
def test_a_mistake_names_its_cause(run, listings_file, changes, options, cause):
    assert cause in run("portfolio", listings_file(**changes), *options, ok=False).stderr


def test_the_manual_covers_every_option_and_its_examples_run(run, tmp_path, monkeypatch):
    manual = (ROOT / "docs" / "portfolios.md").read_text(encoding="utf-8")
    assert all(option.opts[0] in manual for option in (*portfolio.command.params[1:], *backtest.command.params))
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"^loanforest ([^>#\n]+)", manual, re.M)
    assert examples
    for example in examples:
        assert run(*shlex.split(example)).output
