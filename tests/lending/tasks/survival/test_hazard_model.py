from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import PoissonRegressor
from sksurv.nonparametric import cumulative_incidence_competing_risks

import ml
from loanforest.lending.cashflows.histories import DEFAULTED, PREPAID
from loanforest.lending.cashflows.incidence import incidence
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.lendingclub.unemployment import FEATURE, Unemployment
from loanforest.lending.months import month_number
from loanforest.lending.tasks.survival import fitting, proportional_hazards
from loanforest.lending.tasks.survival.baseline import Baseline
from loanforest.lending.tasks.survival.book import Book
from loanforest.lending.tasks.survival.hazard_model import HazardModel
from tests.lending.cashflows.made import drawn


def test_curves_by_grade_match_scikit_survival():
    loans = drawn(3_000).known_at(45)
    loans = loans[loans.months > 0]
    _, expected = cumulative_incidence_competing_risks(loans.ending, loans.months)
    assert incidence(loans).cumsum(axis=1) == pytest.approx(expected[1:])


def test_beyond_the_oldest_loan_the_hazard_goes_on():
    young = drawn(40_000).known_at(24)
    young = young[young.months > 0]
    by_age = Baseline.fit(young, DEFAULTED).up_to(480)
    assert young.months.max() == 20
    assert by_age[:, 30:] == pytest.approx(0.006, rel=0.1)


@pytest.mark.parametrize("terms", [[1, 3, 12, 360], list(range(1, 481))], ids=["few", "many"])
def test_each_term_gets_its_own_hazard(terms):
    term = np.resize(terms, 120_000)
    default = 0.03 / np.sqrt(term)
    loans = drawn(len(term), default, term=term).known_at(52)
    watched = loans.months > 0
    loans, default = loans[watched], default[watched]
    for ending, truth in ((DEFAULTED, default), (PREPAID, np.full(len(loans), 0.015))):
        baseline = Baseline.fit(loans, ending)
        for some in (np.flatnonzero(loans.term == each) for each in (3, 12, 360)):
            lifetime = baseline.up_to(loans.term[some[0]] - 1)[baseline.row(loans.term[some[0]]), 1:].mean()
            assert lifetime == pytest.approx(truth[some[0]], rel=0.35 if len(terms) > 4 else 0.15)


def test_the_regression_matches_scikit_learns_and_keeps_to_its_signs():
    random = np.random.default_rng(0)
    X, exposure = random.normal(size=(20_000, 3)), random.uniform(0.02, 0.2, 20_000)
    happened = random.random(20_000) < exposure * np.exp(X @ [0.5, -0.3, 0.2])

    def theirs(columns):
        model = PoissonRegressor(alpha=proportional_hazards.PENALTY / exposure.sum(), tol=1e-8)
        return model.fit(X[:, columns], happened / exposure, sample_weight=exposure).coef_

    free, bound = (proportional_hazards._poisson_regression(X, happened, exposure, np.full(3, s)) for s in (0, 1))
    assert free == pytest.approx(theirs([0, 1, 2]), abs=1e-4)
    assert bound[1] == 0 and bound[[0, 2]] == pytest.approx(theirs([0, 2]), abs=1e-4)


def book_of(loans, **columns):
    random = np.random.default_rng(2)
    listing = {"amount": 1e4, "income": 5e4, "dti": random.uniform(0, 30, len(loans)), "in_policy": True}
    return Book(pl.DataFrame(listing | {"term": loans.term, "rate": loans.rate} | columns), loans)


def test_a_kind_of_loan_does_not_look_safe_for_being_young():
    loans = drawn(20_000).known_at(50)
    loans = loans[loans.months > 0]
    book = book_of(loans, open_accounts=loans.issued)  # an input that gives the age away and nothing else
    projection, _ = fitting.fit(book).model.predict(book.listings)
    young, old = (projection.default_probability[rows].mean() for rows in (loans.watched < 12, loans.watched == 36))
    assert young == pytest.approx(old, rel=0.15)


@pytest.mark.parametrize("engine", ["own", "sklearn", "sklearn-trees"])
def test_the_trees_find_a_risk_that_is_not_monotone(engine, monkeypatch):
    monkeypatch.setattr(fitting, "TREES", 20)
    safe, risky = drawn(4_000, default=0.002), drawn(2_000, default=0.02)
    loans = type(safe).join([safe, risky])
    accounts = np.r_[np.tile([1, 9], 2_000), np.full(2_000, 5)]
    projection = fitting.fit(book_of(loans, open_accounts=accounts), engine).out_of_bag()
    assert projection.default_probability[4_000:].mean() > 2 * projection.default_probability[:4_000].mean()


def test_out_of_bag_scores_know_nothing_of_their_own_loan():
    loans, random = drawn(3_000), np.random.default_rng(3)
    noise = ("open_accounts", "total_accounts", "revolving_balance", "card_limit", "total_limit")
    fit = fitting.fit(book_of(loans, **{name: random.random(3_000) for name in noise}))
    seen, unseen = (
        ml.concordance_index(loans.ending, loans.months, projection.default_probability)
        for projection in (fit.model.predict(fit.book.listings)[0], fit.out_of_bag())
    )
    assert seen > 0.6 > 0.53 > unseen


def test_effects_account_for_the_difference_between_two_loans(early_loans):
    fitted = fitting.fit(early_loans).model
    listings = early_loans.listings.filter(term=36).head(20)
    levels = np.log(fitted.predict(listings)[0].level)
    effects = np.array([fitted.effects(listing).sum() for listing in listings.iter_slices(1)])
    assert effects - effects[0] == pytest.approx(levels - levels[0], abs=1e-4)


def test_a_state_whose_parts_do_not_fit_is_refused(early_loans):
    fitted = fitting.fit(early_loans).model
    with pytest.raises(ValueError, match="do not fit"):
        HazardModel.from_state(LENDING_CLUB, replace(fitted, ratios=fitted.ratios[1:]).to_state())


def test_unemployment_is_the_rate_last_published():
    table = pl.DataFrame({"state": "CA", "month": [date(2010, month, 1) for month in (1, 2, 3)], "rate": [1.0, 2, 3]})
    issued = [date(2010, 5, 1), date(2010, 3, 1), date(2010, 9, 1), date(2013, 1, 1), date(2010, 5, 1), None]
    loans = pl.DataFrame({"state": ["CA", "CA", "CA", "CA", "NY", "CA"], "issued": issued})

    def rates(as_of):
        saved = Unemployment.of(table, month_number(date(2010, 1, 1)), as_of).to_state()
        return Unemployment.from_state(saved).add_to(LENDING_CLUB, loans)[FEATURE].to_list()

    assert rates(None) == [2, None, 3, None, None, None]
    assert rates(month_number(date(2010, 4, 1))) == [2, None, 2, None, None, None]
