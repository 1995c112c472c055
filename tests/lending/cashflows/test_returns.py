import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loanforest.lending.cashflows.histories import DEFAULTED
from loanforest.lending.cashflows.returns import Basket
from loanforest.lending.tasks.survival.projection import RECOVERY
from tests.lending.cashflows.made import cash_and_balance, drawn, infer, loan, risks, slow_managed

loans = st.tuples(st.floats(5, 30), st.sampled_from([36, 60]), st.sampled_from(["paid", "default"]), st.integers(2, 36))


@given(st.lists(st.integers(1, 36), min_size=1, max_size=8))
def test_without_defaults_the_managed_return_is_the_compounded_coupon(payoffs):
    basket = Basket.of(infer(*(loan("paid", month, rate=7.88) for month in payoffs)))
    assert basket.managed() == pytest.approx(0.081709, abs=1e-6)


@given(st.lists(loans, min_size=1, max_size=10))
def test_returns_match_the_definitions(made):
    cash, balance = np.mean([cash_and_balance(*each) for each in made], axis=0)
    horizon = max(term for _, term, _, _ in made)
    basket = Basket.of(infer(*(loan(ending, month, rate, term) for rate, term, ending, month in made)))
    assert basket.managed() == pytest.approx(slow_managed(cash, balance, horizon), abs=1e-7)
    assert basket.managed(net=True) == pytest.approx(slow_managed(cash * 0.99, balance, horizon), abs=1e-7)
    assert basket.static() == pytest.approx(cash.sum() ** (12 / horizon) - 1, abs=1e-7)


def test_only_net_counts_recoveries():
    plain, recovered = (Basket.of(infer(loan(), loan("charged_off", 9, recoveries=each))) for each in (0.0, 200.0))
    assert recovered.managed() == plain.managed()
    assert recovered.managed(net=True) > plain.managed(net=True) + 0.02


def test_running_loans_do_not_bias_a_basket():
    finished = drawn(60_000)
    running = finished.known_at(50)
    assert np.mean(running.months == running.watched) > 0.5
    low, high = Basket.of(running).interval()
    assert low < Basket.of(finished).managed() < high < low + 0.006


def test_a_curve_gives_the_return_of_loans_drawn_from_it():
    made = drawn(200_000)
    outlook = risks([[1.0]], default=0.006, prepay=0.015).outlook()
    assert outlook.gross[0] == pytest.approx(Basket.of(made).managed(), abs=0.001)
    assert outlook.default_probability[0] == pytest.approx(np.mean(made.ending == DEFAULTED), abs=0.003)


def test_variance_splits_into_the_curves_own_and_the_trees_disagreement():
    def total(ending, month):
        cash, balance = cash_and_balance(12.0, 36, ending, month)
        return 0.99 * cash.sum() + (RECOVERY * balance[month - 1] if ending == "default" else 0) - 1

    means, variances = [], []
    for hazard in (0.0025, 0.005, 0.02):
        running = (1 - hazard - 0.01) ** np.arange(36)
        chances = np.r_[running * hazard, running[:-1] * 0.01, running[-1] * (1 - hazard)]
        totals = np.array([total(ending, month) for ending in ("default", "paid") for month in range(1, 37)])
        means.append(chances @ totals)
        variances.append(chances @ totals**2 - means[-1] ** 2)

    outlook = risks([[0.5, np.nan, 1.0, 4.0]]).outlook()
    assert outlook.total[0] == pytest.approx(np.mean(means), abs=1e-5)
    assert outlook.curve_variance[0] == pytest.approx(np.mean(variances), abs=1e-5)
    assert outlook.tree_variance[0] == pytest.approx(np.var(means), abs=1e-5)


def test_terms_compare_by_annual_return():
    short, long = (risks([[1.0]], term=term, default=0.0).outlook() for term in (36, 60))
    assert long.total[0] > 1.4 * short.total[0]
    assert long.gross[0] == pytest.approx(short.gross[0], abs=1e-5)


def test_extreme_hazards_still_give_probabilities():
    outlook = risks([[1e9], [0.0]], prepay=5.0).outlook()
    assert np.isfinite(outlook).all()
    assert 0 == outlook.default_probability[1] < outlook.default_probability[0] <= 1
