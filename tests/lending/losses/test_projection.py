"""The arithmetic, against cases small enough to work out by hand."""

from types import SimpleNamespace

import numpy as np
import pytest

from loanforest.lending.losses.book import Running
from loanforest.lending.losses.hazards import Hazard
from loanforest.lending.losses.projection import project
from loanforest.lending.tasks.survival.baseline import Baseline


def one_loan(balance, rate, term, age, default, prepay, at_once=0.0, stress=1.0):
    def steady(chance):
        return Hazard(Baseline(np.array([term]), np.full((1, term + 1), chance)), np.ones(1), np.ones(term + 1))

    loans = SimpleNamespace(rate=np.array([rate], float), term=np.array([term]))
    running = Running(np.array([0]), np.array([age]), np.array([balance], float), np.array([0]))
    return project(loans, running, [steady(default), steady(prepay)], np.array([at_once]), stress)


def test_two_months_left():
    # 2,010 at 1% a month pays 1,020.10 twice, and owes 1,010 in between. 70% are still running in the second month.
    found = one_loan(2010, 12, 36, 34, default=0.1, prepay=0.2)
    assert np.ravel(found.by_loan) == pytest.approx([0.17] * 2 + [201 + 70.7] * 2 + [201 / 1.01 + 70.7 / 1.01**2] * 2)
    assert found.exposure[1:4] == pytest.approx([2010, 707, 0])
    assert found.cash[1:3] == pytest.approx([0.9 * 1020.1 + 0.2 * 1010, 0.63 * 1020.1])


def test_twelve_months_and_a_lifetime_without_interest():
    found = one_loan(2400, 0, 24, 0, default=0.01, prepay=0).by_loan
    defaults = [0.01 * 0.99**month * (2400 - 100 * month) for month in range(24)]
    assert (found.chance_12m[0], found.chance_lifetime[0]) == pytest.approx((1 - 0.99**12, 1 - 0.99**24))
    assert (found.default_12m[0], found.discounted_lifetime[0]) == pytest.approx((sum(defaults[:12]), sum(defaults)))


def test_what_does_not_default_comes_back_with_its_interest():
    found = one_loan(1000, 18, 60, 7, default=0.02, prepay=0.03)
    discount = 1.015 ** -np.arange(61.0)
    assert (found.cash + 1.015 * found.defaults) @ discount == pytest.approx(1000)


def test_arrears_default_at_once_and_the_rest_go_on_as_usual():
    usual, late, gone = (one_loan(1000, 9, 36, 5, 0.01, 0.02, at_once).by_loan for at_once in (0, 0.6, 1))
    assert late.default_lifetime[0] == pytest.approx(600 + 0.4 * usual.default_lifetime[0])
    assert np.ravel(gone) == pytest.approx([1, 1, 1000, 1000, 1000, 1000])


def test_a_scenario_multiplies_the_hazard_in_its_months_only():
    found = one_loan(300, 0, 3, 0, default=0.1, prepay=0, stress=np.array([2, 2, 1, 1]))
    assert found.defaults[1:] == pytest.approx([0.2 * 300, 0.8 * 0.1 * 200, 0.72 * 0.1 * 100])
