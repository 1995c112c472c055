import numpy as np
import pandas as pd
import pytest
from sklearn import tree

import ml
from tests.ml.samples import features, forest, output, sample


@pytest.mark.parametrize("options", [{}, {"ccp_alpha": 0.002}, {"min_samples_leaf": 4, "max_depth": 6}], ids=str)
@pytest.mark.parametrize("criterion", ["squared_error", "poisson", "gini", "entropy"])
def test_constrained_trees_equal_scikit_learns(criterion, options):
    classify = criterion in ("gini", "entropy")
    X, y = sample("two classes" if classify else "numbers", 1200)
    X, y = np.nan_to_num(X).round(1), np.exp(y / 3) if criterion == "poisson" else y
    weight = np.random.default_rng(0).integers(512, 2048, len(X)) / 1024
    options = {"criterion": criterion, "min_samples_leaf": 8, "monotonic_cst": [1, 1, -1, 0, -1]} | options
    name = "DecisionTreeClassifier" if classify else "DecisionTreeRegressor"
    ours, theirs = (getattr(module, name)(**options).fit(X, y, weight) for module in (ml, tree))
    assert output(ours, X) == pytest.approx(output(theirs, X))


@pytest.mark.parametrize("options", [{}, {"max_leaf_nodes": 20}, {"max_features": 1}], ids=str)
@pytest.mark.parametrize("task", ["two classes", "numbers"])
@pytest.mark.parametrize("seed", range(3))
def test_constraints_hold_in_every_tree_beside_categories_missing_values_and_fine_cuts(task, options, seed):
    X, y = sample(task, 1500, seed)
    signs = np.append(np.random.default_rng(seed).choice([-1, 1], 3), [0, -1])
    model = forest(task, 3, monotonic_cst=signs, categorical_features=[3], **options).fit(X, y)
    rows = features(30, seed + 10)
    for feature in np.flatnonzero(signs):
        values = np.unique(X[:, feature][~np.isnan(X[:, feature])])
        grid = np.repeat(rows, len(values), axis=0)
        grid[:, feature] = np.tile(values, len(rows))
        for each in model:
            answers = output(each, grid).reshape(len(rows), len(values), -1)[:, :, -1]
            assert (signs[feature] * np.diff(answers)).min() >= 0


def test_a_true_constraint_costs_little_accuracy_and_can_be_given_by_name():
    (X, y), (X_test, y_test) = sample("numbers", 1500), sample("numbers", 1500, seed=1)
    X, X_test = (pd.DataFrame(each, columns=list("abcde")) for each in (X, X_test))
    free, by_place, by_name = (
        forest("numbers", 30, monotonic_cst=signs, categorical_features=["d"]).fit(X, y).score(X_test, y_test)
        for signs in (None, [0, 1, 0, 0, 0], {"b": 1})
    )
    assert by_name == by_place > free - 0.03


@pytest.mark.parametrize(
    ("task", "signs", "message"),
    [
        ("numbers", [0, 0, 0, 1, 0], "must be 0 for column 3: categories have no order"),
        ("numbers", [1, 0], "must have 5 values"),
        ("numbers", {"a": 1}, "names of X's columns"),
        ("four classes", [1, 0, 0, 0, 0], "needs two classes, but y has 4"),
    ],
)
def test_a_constraint_that_means_nothing_is_refused(task, signs, message):
    with pytest.raises(ValueError, match=message):
        forest(task, monotonic_cst=signs, categorical_features=[3]).fit(*sample(task))
