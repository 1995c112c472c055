import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loanforest.lending.cashflows import amortization
from loanforest.lending.cashflows.histories import DEFAULTED
from loanforest.lending.cashflows.incidence import incidence
from loanforest.lending.cashflows.returns import Basket
from loanforest.lending.profile import Scenario
from tests.lending.cashflows.made import cash_and_balance, drawn, hazards, infer, lender, loan, slow_managed

loans = st.tuples(
    st.just(0.0) | st.floats(1, 30),
    st.sampled_from([1, 6, 36, 60, 240]),
    st.sampled_from(["paid", "default"]),
    st.integers(1, 36),
).map(lambda loan: (*loan[:3], min(loan[3], loan[1])))


@given(st.lists(st.integers(1, 36), min_size=1, max_size=8))
def test_without_defaults_the_managed_return_is_the_compounded_coupon(payoffs):
    basket = Basket.of(infer(*(loan("paid", month, rate=7.88) for month in payoffs)))
    assert basket.managed() == pytest.approx(0.081709, abs=1e-6)


@given(st.lists(loans, min_size=1, max_size=10))
def test_returns_match_the_definitions(made):
    cash, balance = np.mean([cash_and_balance(*each) for each in made], axis=0)
    horizon = max(term for _, term, _, _ in made)
    rows = (loan(ending, month, rate, term) for rate, term, ending, month in made)
    basket = Basket.of(infer(*rows, profile=lender(service_fee=0.03, recovery_rate=0)))
    assert basket.managed() == pytest.approx(slow_managed(cash, balance, horizon), abs=1e-7)
    assert basket.managed(net=True) == pytest.approx(slow_managed(cash * 0.97, balance, horizon), abs=1e-7)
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


@pytest.mark.parametrize("term", [1, 36, 480])
def test_a_curve_gives_the_return_of_loans_drawn_from_it(term):
    made = drawn(200_000, term=term)
    projection = hazards([[1.0]], term=term, default=0.006, prepay=0.015).project()
    assert projection.gross[0] == pytest.approx(Basket.of(made).managed(), abs=0.004 if term == 1 else 0.001)
    assert projection.default_probability[0] == pytest.approx(np.mean(made.ending == DEFAULTED), abs=0.003)


def test_variance_splits_into_the_curves_own_and_the_trees_disagreement():
    def total(ending, month):
        cash, balance = cash_and_balance(12.0, 36, ending, month)
        return 0.99 * cash.sum() + (0.075 * balance[month - 1] if ending == "default" else 0) - 1

    means, variances = [], []
    for hazard in (0.0025, 0.005, 0.02):
        running = (1 - hazard - 0.01) ** np.arange(36)
        chances = np.r_[running * hazard, running[:-1] * 0.01, running[-1] * (1 - hazard)]
        totals = np.array([total(ending, month) for ending in ("default", "paid") for month in range(1, 37)])
        means.append(chances @ totals)
        variances.append(chances @ totals**2 - means[-1] ** 2)

    projection = hazards([[0.5, np.nan, 1.0, 4.0]]).project()
    assert projection.total[0] == pytest.approx(np.mean(means), abs=1e-5)
    assert projection.curve_variance[0] == pytest.approx(np.mean(variances), abs=1e-5)
    assert projection.tree_variance[0] == pytest.approx(np.var(means), abs=1e-5)


def test_terms_compare_by_annual_return():
    short, long = (hazards([[1.0]], term=term, default=0.0).project() for term in (36, 60))
    assert long.total[0] > 1.4 * short.total[0]
    assert long.gross[0] == pytest.approx(short.gross[0], abs=1e-5)


def test_extreme_hazards_still_give_probabilities():
    projection = hazards([[1e9], [0.0]], prepay=5.0).project()
    assert np.isfinite(projection).all()
    assert 0 == projection.default_probability[1] < projection.default_probability[0] <= 1


def test_an_interest_free_loan_pays_back_exactly_what_was_lent():
    assert amortization.payment(1200, 0, 480) == pytest.approx(2.5, rel=1e-12)
    assert amortization.balance(0, 12, [0, 3, 12, 13]) == pytest.approx([1, 0.75, 0, 0], abs=1e-12)
    assert 0 < amortization.balance(10_000, 480, 479) < 1


def test_a_few_loans_that_all_paid_get_a_wide_interval():
    few, many = (Basket.of(infer(*[loan()] * count)) for count in (5, 2000))
    assert few.interval()[0] < -0.1 and many.interval()[0] > many.managed() - 0.002
    assert Basket.of(infer(*[loan("charged_off", 2)] * 2)).interval()[1] > -0.3


def test_a_loan_that_ran_its_term_cannot_default_later():
    loans = drawn(20_000, term=[6, 60])
    assert incidence(loans)[0].sum() == pytest.approx(np.mean(loans.ending == DEFAULTED))


def test_a_scenario_multiplies_defaults_for_its_months_and_changes_recoveries():
    base = hazards([[1.0]], term=12, default=0.01, prepay=0.0)
    stressed = base.under(Scenario(default_multiplier=3, months=4, recovery_change=-0.5))
    assert stressed.project().default_probability[0] == pytest.approx(1 - 0.97**4 * 0.99**8, abs=1e-6)
    assert stressed.curves().default_return[0, 1] == -1
