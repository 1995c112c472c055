import json
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest

from loanforest.lending import store
from loanforest.lending.cashflows import histories, inference
from loanforest.lending.cashflows.returns import Basket
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.profile import current_profile
from loanforest.lending.tasks.survival import backtest, backtest_report, book, walk_forward
from loanforest.lending.tasks.survival.walk_forward import Correction, Fold
from tests.lending.cashflows.made import drawn, hazards


def test_changing_later_outcomes_changes_no_earlier_pick(survival_home, monkeypatch):
    month, loans = 2011 * 12, store.loans(LENDING_CLUB).filter(pl.col("issued") < date(2012, 1, 1))

    def forecasts(frame):
        monkeypatch.setattr(store, "loans", lambda *_: frame)
        known = book.read(LENDING_CLUB)[0]
        folds = walk_forward.walk(known, [month - 8, month - 4, month, month + 8])
        shown = backtest.Holdout.of(known.between(0, month + 4), folds[:3], month, None).figures["shown"].to_numpy()
        return folds[2], shown, folds[3]

    # Every loan that was to pay in January 2011 or later, and had paid its way until then, now defaults instead.
    history = inference.infer(LENDING_CLUB, loans)
    owed = pl.Series(np.maximum(month - history.issued - 1, 0))
    later = (pl.col("last_payment") >= date(2011, 1, 1)) & (pl.Series(history.months) > owed)
    changes = {
        "status": pl.lit("charged_off"),
        "principal_received": owed * pl.col("installment"),
        "interest_received": 0.0,
        "recoveries": 999.0,
        "last_payment": date(2010, 12, 1),
    }
    changed = loans.with_columns(pl.when(later).then(new).otherwise(name).alias(name) for name, new in changes.items())

    (before, shown_before, next_before), (after, shown_after, next_after) = forecasts(loans), forecasts(changed)
    assert np.array_equal(before.score, after.score) and np.array_equal(before.picked, after.picked)
    assert np.array_equal(shown_before, shown_after)
    assert (after.loans.ending == histories.DEFAULTED).mean() > 0.9
    assert not np.array_equal(next_before.score, next_after.score)


def fold(forecast_hazard, true_hazard):
    loans = drawn(30_000, default=true_hazard)
    forecast = hazards(np.ones((len(loans), 1)), default=forecast_hazard, prepay=0.015)
    projection, everything = forecast.project(), np.ones(len(loans), dtype=bool)
    return Fold(0, loans, forecast, projection.annual, projection.gross, projection.default_probability, everything)


@pytest.mark.parametrize("known_at", [None, 30])
def test_the_correction_finds_what_flattered_loans_earn_even_while_they_run(known_at):
    flattered = fold(0.003, 0.006)
    earned = hazards([[1.0]], default=0.006, prepay=0.015).project().annual[0]
    assert flattered.score[0] > earned + 0.03
    assert Correction.learn([flattered], known_at).apply(flattered.score)[0] == pytest.approx(earned, abs=0.005)


def test_the_correction_never_raises_a_return_or_changes_the_order():
    modest = fold(0.006, 0.003)
    assert Correction.learn([modest]).apply(modest.score)[0] == modest.score[0]
    scores = np.linspace(-0.2, 0.3, 50)
    shown = Correction(0.05, -0.01, 0.10, 0.2).apply(scores)
    assert (np.diff(shown) > 0).all() and (shown <= scores).all()


def test_old_forecasts_are_forgotten():
    flattered, fair = fold(0.001, 0.006), replace(fold(0.006, 0.006), month=walk_forward.MEMORY + 4)
    assert Correction.learn([flattered, fair]).picks_shortfall < 0.003


def test_the_command_compares_the_picks_with_simple_strategies(survival_home, run):
    result = json.loads(run("backtest", "--json", "--start", "2016-01", "--term", "both").stdout)
    picks, highest_rates, every_loan, *grades = result["strategies"]
    assert result["synthetic"] and result["first_month"] == "2016-01"
    assert picks["loans"] == highest_rates["loans"] == pytest.approx(0.15 * every_loan["loans"], rel=0.1)
    assert sum(grade["loans"] for grade in grades) == every_loan["loans"]
    assert sum(vintage["strategies"][0]["loans"] for vintage in result["vintages"]) == picks["loans"]
    assert picks["net_interval"][0] < picks["net"] < picks["net_interval"][1]

    loans = book.read(LENDING_CLUB)[0].between(2016 * 12).histories
    assert every_loan["gross"] == pytest.approx(Basket.of(loans[loans.watched >= 12]).managed())
    text = " ".join(backtest_report.sections(result)[0]["text"])
    assert "SYNTHETIC" in text and "has not run its term" in text


def test_a_backtest_that_cannot_run_says_why(run, survival_template):
    assert "loanforest load" in run("backtest", ok=False).stderr
    refused = run("backtest", "--start", "2030-01", ok=False, env={"LOANFOREST_HOME": str(survival_template)})
    assert "Give a --start of 2018-" in refused.stderr


def test_it_follows_another_lenders_profile_and_counts_what_it_leaves_out(euro_home, run):
    result = json.loads(run("backtest", "--json", "--start", "2024-01", "--term", 24).stdout)
    assert result["term"] == 24 and result["strategies"][3]["name"] == "Grade R1"
    loans, selection, _ = book.read(current_profile())
    counted = sum(part["rows"] for part in result["left_out"]) - sum(part["rows"] for part in selection.left_out)
    assert counted + result["strategies"][2]["loans"] == len(loans.between(2024 * 12))
    section = backtest_report.section(result)
    assert "service fee" not in str(section) and "Of a term other than 24 months" in str(section["tables"][-1])
    assert "Give --term 12, 24, 36, 48 or all" in run("backtest", "--term", 60, ok=False).stderr


def test_loans_outside_the_policy_are_said_to_be_left_out(early_loans):
    loans = replace(early_loans, listings=early_loans.listings.with_columns(in_policy=pl.int_range(pl.len()) % 4 > 0))
    month = 2011 * 12 + 8
    holdout = backtest.Holdout.of(loans, walk_forward.walk(loans, [month]), month, None)
    outside = np.count_nonzero(~loans.between(month).in_policy)
    assert holdout.left_out == [{"reason": "Outside the credit policy", "rows": outside}] and outside
