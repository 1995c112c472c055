import numpy as np
import pytest
from sklearn.isotonic import isotonic_regression

from ml import RandomForestRegressor


def test_every_tree_is_monotone_whatever_the_other_features_hold():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 4))
    X[random.random(X.shape) < 0.1] = np.nan
    forest = RandomForestRegressor(5, min_samples_leaf=10, random_state=0).fit(X, random.normal(size=3000))
    noise, weights, signs = random.normal(size=forest.n_leaves_), random.uniform(1, 5, forest.n_leaves_), [1, -1, 0, 0]
    values = forest.monotone_leaf_values(noise, weights, signs)
    for feature in (0, 1):
        swept = np.repeat(X[:300], 120, axis=0)
        swept[:, feature] = np.tile(np.linspace(-4, 4, 120), 300)
        assert (signs[feature] * np.diff(values[forest.apply(swept)].reshape(300, 120, 5), axis=1) >= 0).all()
    assert np.corrcoef(values, noise)[0, 1] > 0.3  # far from flattened


def test_on_one_feature_it_is_isotonic_regression():
    random, x = np.random.default_rng(0), np.arange(12.0)[:, None]
    tree = RandomForestRegressor(1, bootstrap=False).fit(x, x.ravel())
    values, weights, order = x.ravel() + random.normal(0, 2, 12), random.uniform(1, 3, 12), tree.apply(x).ravel()
    expected = isotonic_regression(values[order], sample_weight=weights[order])
    assert tree.monotone_leaf_values(values, weights, [1])[order] == pytest.approx(expected, abs=0.01)
    assert tree.monotone_leaf_values(values, weights, [0]).tolist() == values.tolist()
    with pytest.raises(ValueError, match="a number for each leaf"):
        tree.monotone_leaf_values(values[1:], weights, [1])
