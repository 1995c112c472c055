from datetime import date
from itertools import permutations

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from loanforest.lending.modelling.additive import Additive
from loanforest.lending.modelling.curves import heights_at
from loanforest.lending.tasks.approval.surface import Surface
from loanforest.lending.tasks.grade.pricing import Pricing
from loanforest.models.columns import SUB_GRADES

rng = np.random.default_rng(0)
AXES = [np.geomspace(1000, 30000, 8), np.arange(600.0, 851, 5), np.arange(5.0, 40)]
APPLICANTS = np.column_stack([rng.choice(axis, 3000) for axis in AXES])


@pytest.fixture(scope="module")
def surface():
    def jagged(X):
        return (expit((X[:, 1] - 700) / 30 - X[:, 0] / 2e4 - X[:, 2] / 20) + rng.normal(0, 0.1, len(X))).clip(0, 1)

    return Surface.fit(jagged, AXES, APPLICANTS, np.ones(len(APPLICANTS)))


def test_a_jagged_forest_is_put_in_order(surface):
    rows = rng.uniform([0, 500, 0], [40000, 900, 60], (5000, 3))
    rows[::10, 2] = np.nan
    chance = surface.predict(rows)
    assert (surface.predict(rows + np.array([0, 7, 0])) >= chance).all()
    assert (surface.predict(rows + np.array([300, 0, 0])) <= chance + 1e-9).all()
    assert ((chance > 0) & (chance < 1)).all()


def test_contributions_equal_shapley_values_by_brute_force(surface):
    row, expected = np.array([4321.0, 733, 12.3]), np.zeros(3)
    for order in permutations(range(3)):
        crowd = APPLICANTS.copy()
        for axis in order:
            before = surface.predict(crowd).mean()
            crowd[:, axis] = row[axis]
            expected[axis] += (surface.predict(crowd).mean() - before) / 6
    np.testing.assert_allclose(surface.contributions(row), expected, atol=2e-4)


def test_additive_finds_a_bend_and_what_missing_means():
    X = rng.uniform(-2, 2, (20000, 2)).astype(np.float32)
    X[:4000, 1] = np.nan
    y = rng.random(len(X)) < expit(abs(X[:, 0]) - 1 + 2 * np.isnan(X[:, 1]))
    model = Additive.fit(X, y, pieces=4, alpha=1)
    asked = np.array([[0, 0], [1.5, 0], [-1.5, 0], [0, np.nan], [1e9, 0], [np.nan, 0]])
    np.testing.assert_allclose(model.predict(asked), expit(np.array([-1, 0.5, 0.5, 1, 1, 0])), atol=0.05)


@pytest.mark.parametrize("knots", [[1.0], [-1.0, 0.5, 2.0], [0.0, 0.0, 1.0, 1.0, 3.0, 3.0]])
def test_curves_agree_with_numpy(knots):
    heights = np.cos(knots)
    column = np.concatenate([knots, [np.nan, -1e9, 1e9], rng.normal(0, 2, 3000)]).astype(np.float32)
    (found,) = heights_at(column[:, None], [np.array(knots)], [heights], np.array([7.0]))
    np.testing.assert_allclose(found, np.where(np.isnan(column), 7, np.interp(column, knots, heights)), rtol=1e-12)


def test_a_past_shift_in_grading_widens_the_range_both_ways():
    predicted = rng.uniform(10, 20, 3000)
    given = np.rint(predicted - 3 + rng.normal(0, 1, 3000)).astype(int)
    loans = pl.DataFrame({"sub_grade": np.array(SUB_GRADES)[given - 1], "rate": given / 2, "issued": date(2011, 1, 1)})
    assert np.ravel(Pricing.fit(predicted, loans).range(np.array([15.4]))).tolist() == [12, 15, 19]
