import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from loanforest.lending.tasks.survival import ranking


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
