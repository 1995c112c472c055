import numpy as np
import pytest

import ml
from benchmarks.explaining import as_shap_model
from tests.ml import naive
from tests.ml.samples import TASKS, features, forest, sample


@pytest.mark.parametrize("task", TASKS)
def test_contributions_add_up_to_the_prediction(task):
    model = forest(task, categorical_features=[3]).fit(*sample(task, 600))
    X = features(50, seed=1)
    predictions = model.predict_proba(X) if "classes" in task else model.predict(X)
    assert model.contributions(X).sum(axis=1) + model.expected_value_ == pytest.approx(predictions, abs=1e-10)


def test_contributions_are_shapley_values():
    model = forest("numbers", 2, categorical_features=[3]).fit(*sample("numbers", 60))
    X = features(6, seed=1)
    expected = [np.mean([naive.shapley_values(model.describe_tree(t, 99), x) for t in range(2)], axis=0) for x in X]
    assert model.contributions(X) == pytest.approx(np.array(expected), abs=1e-10)


def test_contributions_match_the_shap_package_on_deep_trees():
    import shap

    random = np.random.default_rng(0)
    X = random.normal(size=(1000, 30)).astype(np.float32)
    y = X[:, :10].sum(axis=1) + X[:, 0] * X[:, 1] + random.normal(size=len(X))
    X[random.random(X.shape) < 0.05] = np.nan
    model = ml.RandomForestRegressor(4, max_features=3, random_state=0).fit(X, y)
    explainer = shap.TreeExplainer(as_shap_model(model))
    assert model.contributions(X[:40]) == pytest.approx(explainer.shap_values(X[:40]), abs=1e-9)
    assert model.expected_value_ == pytest.approx(explainer.expected_value)


def test_a_tree_hundreds_of_levels_deep():
    X, y = np.eye(400), np.arange(400.0)
    model = ml.DecisionTreeRegressor().fit(X, y)
    assert model.get_depth() == 399
    assert model.contributions(X[::50]).sum(axis=1) + model.expected_value_ == pytest.approx(y[::50], abs=1e-6)
