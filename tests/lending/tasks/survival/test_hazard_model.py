from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from sksurv.nonparametric import cumulative_incidence_competing_risks

import ml
from loanforest.lending.cashflows.histories import DEFAULTED
from loanforest.lending.months import month_number
from loanforest.lending.tasks.survival import hazard_model, plots, proportional_hazards
from loanforest.lending.tasks.survival.book import Book
from loanforest.lending.tasks.survival.hazard_model import Forecaster
from loanforest.lending.tasks.survival.unemployment import FEATURE, Unemployment
from tests.lending.cashflows.made import drawn


def test_curves_by_grade_match_scikit_survival():
    loans = drawn(3_000).known_at(45)
    loans = loans[loans.months > 0]
    _, expected = cumulative_incidence_competing_risks(loans.ending, loans.months)
    assert plots.incidence(loans).cumsum(axis=1) == pytest.approx(expected[1:])


def test_beyond_the_oldest_loan_the_hazard_goes_on():
    young = drawn(40_000).known_at(24)
    young = young[young.months > 0]
    by_age = proportional_hazards.age_profile(young, DEFAULTED, np.ones(len(young)))
    assert young.months.max() == 20
    assert by_age[:, 30:] == pytest.approx(0.006, rel=0.1)


def book_of(loans, **columns):
    random = np.random.default_rng(2)
    listing = {"amount": 1e4, "income": 5e4, "dti": random.uniform(0, 30, len(loans)), "in_policy": True}
    return Book(pl.DataFrame(listing | {"term": loans.term, "rate": loans.rate} | columns), loans)


def test_a_kind_of_loan_does_not_look_safe_for_being_young():
    loans = drawn(20_000).known_at(50)
    loans = loans[loans.months > 0]
    book = book_of(loans, open_accounts=loans.issued)  # an input that gives the age away and nothing else
    outlook, _ = hazard_model.fit(book).forecaster.forecast(book.listings)
    young, old = (outlook.default_probability[rows].mean() for rows in (loans.watched < 12, loans.watched == 36))
    assert young == pytest.approx(old, rel=0.15)


@pytest.mark.parametrize("engine", ["own", "sklearn", "sklearn-trees"])
def test_the_trees_find_a_risk_that_is_no_trend(engine, monkeypatch):
    monkeypatch.setattr(hazard_model, "TREES", 20)
    safe, risky = drawn(4_000, default=0.002), drawn(2_000, default=0.02)
    loans = type(safe).join([safe, risky])
    accounts = np.r_[np.tile([1, 9], 2_000), np.full(2_000, 5)]
    outlook = hazard_model.fit(book_of(loans, open_accounts=accounts), engine).out_of_bag()
    assert outlook.default_probability[4_000:].mean() > 2 * outlook.default_probability[:4_000].mean()


def test_out_of_bag_scores_know_nothing_of_their_own_loan():
    loans, random = drawn(3_000), np.random.default_rng(3)
    noise = ("open_accounts", "total_accounts", "revolving_balance", "inquiries_6m", "revolving_utilization")
    fit = hazard_model.fit(book_of(loans, **{name: random.random(3_000) for name in noise}))
    seen, unseen = (
        ml.concordance_index(loans.ending, loans.months, outlook.default_probability)
        for outlook in (fit.forecaster.forecast(fit.book.listings)[0], fit.out_of_bag())
    )
    assert seen > 0.6 > 0.53 > unseen


def test_effects_account_for_the_difference_between_two_loans(early_loans):
    fitted = hazard_model.fit(early_loans).forecaster
    listings = early_loans.listings.filter(term=36).head(20)
    levels = np.log(fitted.forecast(listings)[0].level)
    effects = fitted.effects(listings).sum(axis=1)
    assert effects - effects[0] == pytest.approx(levels - levels[0], abs=1e-4)


def test_a_state_whose_parts_do_not_fit_is_refused(early_loans):
    fitted = hazard_model.fit(early_loans).forecaster
    with pytest.raises(ValueError, match="do not fit"):
        Forecaster.from_state(replace(fitted, ratios=fitted.ratios[1:]).to_state())


def test_unemployment_is_the_rate_last_published():
    table = pl.DataFrame({"state": "CA", "month": [date(2010, month, 1) for month in (1, 2, 3)], "rate": [1.0, 2, 3]})
    issued = [date(2010, 5, 1), date(2010, 3, 1), date(2010, 9, 1), date(2013, 1, 1), date(2010, 5, 1), None]
    loans = pl.DataFrame({"state": ["CA", "CA", "CA", "CA", "NY", "CA"], "issued": issued})

    def rates(as_of):
        saved = Unemployment.of(table, month_number(date(2010, 1, 1)), as_of).to_state()
        return Unemployment.from_state(saved).add_to(loans)[FEATURE].to_list()

    assert rates(None) == [2, None, 3, None, None, None]
    assert rates(month_number(date(2010, 4, 1))) == [2, None, 2, None, None, None]
