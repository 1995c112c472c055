"""Every split of a grown tree is the best that a search of all splits finds."""

import numpy as np
import pytest

import ml
from tests.ml import naive
from tests.ml.samples import TASKS, forest, outcomes, sample, target

GAINS = {
    "two classes": naive.decrease_of(naive.gini),
    "four classes": naive.decrease_of(naive.gini),
    "numbers": naive.decrease_of(naive.squared_error),
    "survival": naive.log_rank,
}


def assert_best_splits(model, X, y, weight, gain, allowed=lambda rows: True):
    rows = np.flatnonzero(weight)
    n_splits = 0
    for node, here in naive.nodes_and_rows(model.describe_tree(0, depth=900), X, rows):
        assert node["weight"] == pytest.approx(weight[here].sum())
        gains = [
            gain(y[here], weight[here], left)
            for left in naive.every_split(X[here], model.categorical_features or ())
            if all(len(side) >= model.min_samples_leaf and allowed(side) for side in (here[left], here[~left]))
        ]
        if node["leaf"] is None:
            left = naive.goes_left(node, X[here])
            assert (
                min(left.sum(), (~left).sum()) >= model.min_samples_leaf
                and allowed(here[left])
                and allowed(here[~left])
            )
            assert gain(y[here], weight[here], left) == pytest.approx(max(gains), rel=1e-4, abs=1e-9)
            n_splits += 1
        elif model.max_depth is None and len(here) >= model.min_samples_split:
            assert max(gains, default=0) < 1e-9
    assert n_splits >= 3


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("leaf", [1, 7])
def test_numeric_splits_with_missing_values_weights_and_bootstrap(task, leaf):
    X, y = sample(task, 60 if task == "survival" else 150)
    weight = np.random.default_rng(0).choice([0, 0.3, 1, 2.7], len(X), p=[0.1, 0.3, 0.3, 0.3])
    model = forest(task, 1, max_features=None, min_samples_leaf=leaf).fit(X, y, weight)
    assert_best_splits(model, X, y, weight * model.in_bag_counts(0), GAINS[task])


@pytest.mark.parametrize("task", ["two classes", "numbers"])
def test_a_categorical_split_is_the_best_of_all_subsets(task):
    X, y = sample(task, 120)
    model = forest(task, 1, max_features=None, categorical_features=[2, 3]).fit(X, y)
    assert "categories" in str(model.describe_tree(0, depth=900))
    assert_best_splits(model, X, y, model.in_bag_counts(0) * 1.0, GAINS[task])


@pytest.mark.parametrize("task", TASKS)
def test_large_nodes(task):
    X, y = sample(task, 2500)
    X = X.round()
    model = forest(task, 1, max_features=None, max_depth=2).fit(X, y)
    assert_best_splits(model, X, y, model.in_bag_counts(0) * 1.0, GAINS[task])


@pytest.mark.parametrize("task", TASKS)
def test_many_rare_indicators(task):
    X, _ = sample(task, 300)
    place = np.random.default_rng(0).integers(0, 30, len(X))
    X[:, 0] = place % 5 - 2
    y, X = target(task, X), np.column_stack((place[:, None] == np.arange(30), X[:, 2])).astype(np.float32)
    model = forest(task, 1, max_features=None, max_depth=5).fit(X, y)
    assert_best_splits(model, X, y, model.in_bag_counts(0) * 1.0, GAINS[task])


def test_least_weight_in_a_leaf():
    X, y = sample("numbers", 100)
    weight = np.random.default_rng(0).lognormal(size=len(X))
    model = ml.DecisionTreeRegressor(min_weight_fraction_leaf=0.04).fit(X, y, weight)
    assert_best_splits(model, X, y, weight, GAINS["numbers"], lambda rows: weight[rows].sum() >= 0.04 * weight.sum())


def test_least_events_in_a_leaf_with_continuous_times_and_three_weighted_causes():
    X, y = sample("survival", 70)
    random = np.random.default_rng(0)
    y = outcomes(np.where(random.random(len(y)) < 0.15, 3, y["event"]), y["time"] + random.random(len(y)))
    model = forest("survival", 1, max_features=None, min_events_leaf=4, cause_weights=[1, 0.2, 3], bootstrap=False)

    def gain(y, weight, left):
        return naive.log_rank(y, weight, left, model.cause_weights)

    X = X.round(0)
    assert_best_splits(model.fit(X, y), X, y, np.ones(len(X)), gain, lambda rows: (y["event"][rows] == 1).sum() >= 4)


@pytest.mark.parametrize("task", ["four classes", "survival"])
def test_categories_that_no_threshold_parts(task):
    category = np.arange(600) % 12
    label = category % 4
    y = label if task == "four classes" else outcomes(np.ones(600, bool), 1.0 + label)
    model = forest(task, 1, categorical_features=[0], bootstrap=False).fit(category[:, None], y)
    assert model.n_leaves_ == 4
    assert len(set(zip(model.apply(category[:, None])[:, 0], label, strict=True))) == 4


def test_drawing_goes_on_past_constant_features():
    X = np.zeros((100, 30))
    X[:, 17] = np.arange(100)
    y = np.arange(100) // 3 % 2
    assert ml.DecisionTreeClassifier(max_features=1, random_state=0).fit(X, y).score(X, y) == 1


def test_a_split_without_gain_is_made_so_that_xor_is_learned():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 10, [0, 1, 1, 0] * 10
    assert ml.DecisionTreeClassifier().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("few", [0, 1])
@pytest.mark.parametrize("categorical", [None, [0]])
def test_missing_and_unseen_values_go_with_the_most_rows(few, categorical):
    X = np.array([few] * 10 + [1 - few] * 30)[:, None]
    model = ml.DecisionTreeClassifier(categorical_features=categorical).fit(X, X[:, 0] == few)
    assert not model.predict([[np.nan], [7 if categorical else np.nan]]).any()
