import numpy as np
import pytest
from scipy import optimize
from sklearn.linear_model import LogisticRegression, PoissonRegressor

from loanforest.lending.modelling import glm

random = np.random.default_rng(0)
X = random.normal(size=(2000, 6)) @ (np.eye(6) + 0.4)
SCORE, WEIGHT = X @ [0.4, -0.3, 0.2, 0, -0.1, 0.1] - 0.5, random.uniform(0.5, 1.5, 2000)


def test_without_bounds_it_is_scikit_learns_ridge_regression():
    yes, counts = random.random(2000) < glm.inverse("logit", SCORE), random.poisson(np.exp(SCORE))
    for link, y, oracle in [
        ("logit", yes, LogisticRegression(C=1 / 5, tol=1e-9)),
        ("log", counts, PoissonRegressor(alpha=5 / WEIGHT.sum(), tol=1e-9)),
    ]:
        intercept, weights = glm.fit(X, y.astype(float), WEIGHT, link, 5, bounded=False)
        oracle.fit(X, y, WEIGHT)
        np.testing.assert_allclose([intercept, *weights], np.append(oracle.intercept_, oracle.coef_), atol=1e-3)


def test_with_bounds_it_is_non_negative_least_squares():
    y = SCORE + random.normal(size=2000)
    expected = optimize.nnls(X - X.mean(axis=0), y - y.mean())[0]
    assert (expected == 0).any()
    assert glm.fit(X, y, np.ones(2000), "identity", 0)[1] == pytest.approx(expected, abs=1e-8)
