from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import ml
from tests.ml import naive
from tests.ml.samples import SEVERAL, TASKS, features, forest, output, sample


@pytest.mark.parametrize("n_rows", [1, 7, 255, 256, 257, 9001])
@pytest.mark.parametrize("categorical", [None, [3]])
def test_batches_of_any_size_reach_the_leaves_that_the_rules_say(n_rows, categorical):
    model = forest("numbers", 7, categorical_features=categorical).fit(*sample("numbers", 800))
    X = features(n_rows, seed=1)
    leaves, values = np.empty((n_rows, 7), int), np.empty((n_rows, 7))
    for tree in range(7):
        for leaf, rows in naive.leaves_and_rows(model, tree, X):
            leaves[rows, tree], values[rows, tree] = leaf["leaf"], leaf["value"]
    assert (model.apply(X) == leaves).all()
    assert model.predict(X) == pytest.approx(values.mean(axis=1))


@pytest.mark.parametrize("task", TASKS)
def test_a_row_gets_the_same_answer_alone_and_in_company(task):
    X, y = sample(task)
    model = forest(task, 600, max_depth=4).fit(X, y)
    assert (output(model, X)[:3] == np.concatenate([output(model, X[i : i + 1]) for i in range(3)])).all()


@pytest.mark.parametrize("task", TASKS[:2])
def test_mean_posterior_and_majority_vote(task):
    X, y = sample(task)
    model = forest(task, 9, min_samples_leaf=15).fit(X, y)
    posteriors = np.empty((9, len(X), model.n_classes_))
    for tree in range(9):
        for _, rows in naive.leaves_and_rows(model, tree, X):
            tally = np.bincount(y[rows], model.in_bag_counts(tree)[rows], model.n_classes_)
            posteriors[tree, rows] = tally / tally.sum()
    votes = np.eye(model.n_classes_)[posteriors.argmax(axis=2)]
    assert model.predict_proba(X) == pytest.approx(posteriors.mean(axis=0))
    assert model.set_params(voting="majority").predict_proba(X) == pytest.approx(votes.mean(axis=0))


def test_one_class_and_one_row():
    model = ml.RandomForestClassifier(3).fit([[1.0]], ["yes"])
    assert model.predict([[2.0]]).tolist() == ["yes"] and model.predict_proba([[2.0]]).tolist() == [[1]]
    assert model.contributions([[2.0]]).tolist() == [[[0]]] and model.expected_value_.tolist() == [1]


def test_many_threads_can_share_a_model():
    X, y = sample("two classes", 2000)
    model = forest("two classes", 40).fit(X, y)
    with ThreadPoolExecutor(6) as pool:
        assert all((result == model.predict_proba(X)).all() for result in pool.map(model.predict_proba, [X] * 12))


def test_the_same_trees_with_other_leaf_values():
    X, y = sample("survival")
    model = forest("survival").fit(X, y)
    values = np.random.default_rng(0).normal(size=model.n_leaves_)
    assert model.with_leaf_values(values).predict(X) == pytest.approx(values[model.apply(X)].mean(axis=1))
    with pytest.raises(ValueError, match="one for each leaf"):
        model.with_leaf_values(values[1:])


@pytest.mark.parametrize("task", TASKS + SEVERAL)
def test_a_forest_is_the_mean_of_its_trees(task):
    X, y = sample(task)
    model = forest(task, categorical_features=[3], min_samples_leaf=4).fit(X, y)
    trees = [ml.from_state(tree.to_state()) for tree in model.estimators_]
    assert np.mean([output(tree, X) for tree in trees], axis=0) == pytest.approx(output(model, X))
    assert np.mean([tree.feature_importances_ for tree in trees], axis=0) == pytest.approx(model.feature_importances_)
    assert len(model) == 10 and model[3] is model.estimators_[3]
    assert len(model.set_params(n_estimators=2).fit(X, y).estimators_) == 2


@pytest.mark.filterwarnings("error")
def test_the_trees_of_a_forest_take_a_frame_or_its_bare_values():
    X, y = sample("numbers")
    frame = pd.DataFrame(X, columns=list("abcde"))
    tree = forest("numbers").fit(frame, y)[0]
    assert (tree.predict(frame) == tree.predict(X)).all()


def test_several_targets_vote_apart_and_are_explained_apart():
    X, y = sample("several classes")
    model = forest("several classes", min_samples_leaf=9, voting="majority").fit(X, y)
    votes = np.array([tree.predict(X) for tree in model])
    for k, shares in enumerate(model.predict_proba(X)):
        assert shares == pytest.approx((votes[:, :, k, None] == model.classes_[k]).mean(axis=0))
        assert model.contributions(X)[k].sum(axis=1) + model.expected_value_[k] == pytest.approx(shares, abs=1e-9)
