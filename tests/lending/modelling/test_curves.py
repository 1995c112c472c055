import numpy as np
import pytest
from scipy.special import expit

from loanforest.lending.modelling import glm
from loanforest.lending.modelling.curves import Curves, Ramps

random = np.random.default_rng(0)


@pytest.mark.parametrize("knots", [[1.0], [-1.0, 0.5, 2.0], [0.0, 0.0, 1.0, 1.0, 3.0, 3.0]])
def test_curves_agree_with_numpy(knots):
    heights = np.cos(knots)
    column = np.concatenate([knots, [np.nan, -1e9, 1e9], random.normal(0, 2, 3000)]).astype(np.float32)
    found = Curves(np.array([0]), [np.array(knots)], [heights], np.array([7.0])).total(column[:, None])
    np.testing.assert_allclose(found, np.where(np.isnan(column), 7, np.interp(column, knots, heights)), atol=1e-12)


def test_ramps_find_a_bend_unless_a_direction_forbids_it():
    X = random.uniform(-2, 2, (20000, 1)).astype(np.float32)
    y = (random.random(len(X)) < expit(abs(X[:, 0]) - 1)).astype(float)

    def fitted(direction):
        ramps = Ramps(X, [0], np.array([direction]), pieces=4)
        curves = ramps.curves(*glm.fit(ramps.design, y, np.ones(len(y)), "logit", 1, ramps.bounded))
        return curves.total(np.array([[-1.5], [0], [1.5], [1e9]], np.float32))

    np.testing.assert_allclose(fitted(0), [0.5, -1, 0.5, 1], atol=0.2)
    assert (np.diff(fitted(1)) >= 0).all() and (np.diff(fitted(-1)) <= 0).all()
    assert np.ptp(fitted(1)) > 0.5
