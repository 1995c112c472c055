import numpy as np
import pytest

import ml
from ml._kernels.predicting import sweeping
from tests.ml.samples import TASKS, features, forest, output, sample

MANY = 2 * sweeping.ROWS + 77


def walked(function, X):
    return np.concatenate([function(X[start : start + 500]) for start in range(0, len(X), 500)])


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("depth", [1, 3, None])
@pytest.mark.parametrize("categorical", [None, [2, 3]])
def test_a_sweep_gives_exactly_what_a_walk_does(task, depth, categorical, monkeypatch):
    monkeypatch.setattr(sweeping, "LEVEL_COST", 1000)
    model = forest(task, 30, max_depth=depth, categorical_features=categorical).fit(*sample(task, 1200))
    X = features(MANY, seed=1)
    assert depth or len(model._trees.arrays.fine_threshold)
    assert sweeping.plan_for(model._trees, len(X)) and not sweeping.plan_for(model._trees, 500)
    assert np.isnan(X).any()
    assert (model.apply(X) == walked(model.apply, X)).all()
    assert (output(model, X) == walked(lambda rows: output(model, rows), X)).all()


def test_trees_that_are_one_leaf():
    model = ml.RandomForestRegressor(30).fit(features(20), np.full(20, 3.0))
    assert (model.predict(features(MANY)) == 3).all()
    assert (model.apply(features(MANY)) == np.arange(30)).all()


@pytest.mark.parametrize(("depth", "swept"), [(253, True), (254, False)])
def test_the_deepest_trees(depth, swept):
    """Each split peels off the one row that has its feature."""
    X = np.eye(depth + 1, depth)
    model = ml.RandomForestRegressor(30, bootstrap=False).fit(X, np.arange(depth + 1))
    assert model._trees.depths.max() == depth and bool(sweeping.plan_for(model._trees, MANY)) == swept
    rows = np.arange(MANY) % len(X)
    assert model.predict(X[rows]) == pytest.approx(rows)
