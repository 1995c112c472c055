import numpy as np
import pytest
from scipy.stats import norm

from loanforest.lending.portfolio import simulation
from loanforest.lending.profile import Scenario
from tests.lending.cashflows.made import hazards


def test_simulated_defaults_follow_the_gaussian_copula():
    """Beside Vasicek's formula for the share of many like loans that default in a bad year."""
    chance, correlation = 0.15, 0.04
    shares = (simulation._fortunes(1000, correlation) < chance * 1024).mean(axis=0)
    bad_year = norm.cdf((norm.ppf(chance) + np.sqrt(correlation) * norm.ppf(0.95)) / np.sqrt(1 - correlation))
    assert [shares.mean(), np.quantile(shares, 0.95)] == pytest.approx([chance, bad_year], abs=0.005)


def simulated(loans, expected=0.05):
    scenarios = simulation.simulate(
        hazards(np.ones((len(simulation.stand_ins(loans)), 1))),
        np.full(loans, 25.0),
        expected,
        Scenario(default_multiplier=2),
    )
    return [each.spread() | {"drawn": each.draws.mean()} for each in scenarios.values()]


@pytest.mark.parametrize("expected", [0.02, 0.07])
def test_the_simulation_is_centred_on_the_return_shown(expected):
    independent, correlated, recession = simulated(300, expected)
    assert independent["drawn"] == pytest.approx(expected, abs=0.001)
    assert correlated["drawn"] == pytest.approx(expected, abs=0.002)
    assert recession["mean"] == pytest.approx(recession["drawn"], abs=0.002) and recession["mean"] < expected - 0.02


def test_more_loans_remove_their_own_luck_but_not_the_economys():
    few, many, most = ([each["high"] - each["low"] for each in simulated(loans)] for loans in (25, 400, 1600))
    assert few[0] / many[0] == pytest.approx(4, rel=0.15)
    assert many[0] / most[0] == pytest.approx(2, rel=0.15)
    assert many[1] / most[1] < 1.2


def test_stand_ins_give_the_range_of_the_whole_portfolio(monkeypatch):
    sampled = simulated(1000)
    monkeypatch.setattr(simulation, "_MAX_LOANS", 1000)
    for quick, whole in zip(sampled, simulated(1000), strict=True):
        assert [quick["low"], quick["high"]] == pytest.approx([whole["low"], whole["high"]], abs=0.003)


def test_one_loan_loses_money_about_as_often_as_it_defaults_early():
    one = hazards([[1.0]])
    curves = one.curves()
    losing = curves.default[curves.default_return < 0].sum() + curves.prepay[curves.prepay_return < 0].sum()
    independent, _, _ = simulated(1, one.project().annual[0])
    assert independent["loss_probability"] == pytest.approx(losing, abs=0.02)
