import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from loanforest.lending.portfolio import simulation
from loanforest.lending.tasks.survival import ranking
from tests.lending.cashflows.made import risks


def test_tiers_hold_five_ten_and_fifteen_percent():
    scores = np.random.default_rng(0).normal(size=1000)
    tiers = ranking.tiers(scores, ranking.tier_cutoffs(scores))
    assert dict(tiers.value_counts().rows()) == {"Gold": 50, "Silver": 100, "Bronze": 150, "Unranked": 700}
    assert tiers[int(scores.argmax())] == "Gold"


def test_each_month_gives_its_own_top():
    picked = ranking.best_of_each_month(np.arange(60.0), np.repeat([7, 3], [20, 40]))
    assert np.flatnonzero(picked).tolist() == [17, 18, 19, 54, 55, 56, 57, 58, 59]


def test_on_the_boundary_one_portfolio_in_a_thousand_makes_no_profit():
    sd = np.array([0.25])
    mean = ranking.boundary(sd, 100)
    assert norm.cdf(0, mean, sd / 10) == pytest.approx(0.001)
    assert ranking.loans_needed(mean, sd) == pytest.approx(100)


@given(st.lists(st.floats(1, 30), max_size=40, unique=True))
def test_building_from_scratch_takes_the_best_loan_allowed_or_else_the_safest(needed):
    left, expected = list(range(len(needed))), []
    while left:
        allowed = [loan for loan in left if needed[loan] <= len(expected) + 1]
        expected.append(allowed[0] if allowed else min(left, key=needed.__getitem__))
        left.remove(expected[-1])
    assert list(ranking.from_scratch(np.array(needed))) == expected


@given(
    st.lists(st.tuples(st.floats(1, 50), st.integers(0, 9), st.integers(0, 2), st.integers(0, 4)), min_size=1),
    st.integers(1, 80),
    st.integers(0, 40),
    st.integers(0, 40),
)
def test_allocation_keeps_every_limit_and_stops_only_when_it_must(loans, notes, per_grade, per_state):
    needed, room, grade, state = map(np.array, zip(*loans, strict=True))
    bought = ranking.allocate(needed, room, notes, [ranking.Cap(grade, per_grade), ranking.Cap(state, per_state)])
    by_grade, by_state = np.bincount(grade, bought), np.bincount(state, bought)
    assert (bought <= room).all() and by_grade.max() <= per_grade and by_state.max() <= per_state
    blocked = (bought == room) | (by_grade[grade] == per_grade) | (by_state[state] == per_state)
    assert bought.sum() == notes or (bought.sum() < notes and blocked.all())


def test_no_loan_gets_a_second_note_before_each_has_one():
    assert ranking.allocate(np.ones(4), np.full(4, 9), 6).tolist() == [2, 2, 1, 1]


def test_simulated_defaults_follow_the_gaussian_copula():
    """Beside Vasicek's formula for the share of many like loans that default in a bad year."""
    chance, correlation = 0.15, 0.04
    shares = (simulation._fortunes(1000, correlation) < chance * 1024).mean(axis=0)
    bad_year = norm.cdf((norm.ppf(chance) + np.sqrt(correlation) * norm.ppf(0.95)) / np.sqrt(1 - correlation))
    assert [shares.mean(), np.quantile(shares, 0.95)] == pytest.approx([chance, bad_year], abs=0.005)


def simulated(loans, expected=0.05):
    scenarios = simulation.simulate(
        risks(np.ones((len(simulation.stand_ins(loans)), 1))), np.full(loans, 25.0), expected
    )
    return [simulation.spread(draws) for draws in scenarios]


@pytest.mark.parametrize("expected", [0.02, 0.07])
def test_the_simulation_is_centred_on_the_return_shown(expected):
    independent, correlated, recession = simulated(300, expected)
    assert independent["mean"] == pytest.approx(expected, abs=0.001)
    assert correlated["mean"] == pytest.approx(expected, abs=0.002)
    assert recession["mean"] < expected - 0.02


def test_more_loans_remove_their_own_luck_but_not_the_economys():
    few, many, most = ([each["high"] - each["low"] for each in simulated(loans)] for loans in (25, 400, 1600))
    assert few[0] / many[0] == pytest.approx(4, rel=0.15)
    assert many[0] / most[0] == pytest.approx(2, rel=0.15)
    assert many[1] / most[1] < 1.2


def test_stand_ins_give_the_range_of_the_whole_portfolio(monkeypatch):
    sampled = simulated(1000)
    monkeypatch.setattr(simulation, "_MOST_LOANS", 1000)
    for quick, whole in zip(sampled, simulated(1000), strict=True):
        assert [quick["low"], quick["high"]] == pytest.approx([whole["low"], whole["high"]], abs=0.003)


def test_one_loan_loses_money_about_as_often_as_it_defaults_early():
    one = risks([[1.0]])
    curves = one.curves()
    losing = curves.default[curves.default_return < 0].sum() + curves.prepay[curves.prepay_return < 0].sum()
    independent, _, _ = simulated(1, one.outlook().annual[0])
    assert independent["loss_probability"] == pytest.approx(losing, abs=0.02)
