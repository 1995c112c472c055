import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, r2_score

import ml
from tests.ml.samples import SEVERAL, TASKS, forest, output, sample


def test_predictions_come_from_the_trees_that_never_saw_the_row():
    X, y = sample("numbers", 700)
    model = forest("numbers", 43, oob_score=True).fit(X, y)
    mask = model.oob_mask()
    assert ([model.in_bag_counts(tree) == 0 for tree in range(43)] == mask.T).all()
    by_tree = model.to_state()["trees"]["mean"][model.apply(X)]
    assert model.oob_prediction_ == pytest.approx((by_tree * mask).sum(axis=1) / mask.sum(axis=1))
    assert model.oob_score_ == pytest.approx(r2_score(y, model.oob_prediction_))


@pytest.mark.parametrize("task", TASKS)
def test_the_score_is_close_to_that_on_new_rows_and_ends_the_error_curve(task):
    X, y = sample(task, 1500)
    model = forest(task, 50, oob_score=True, min_samples_leaf=3).fit(X, y)
    assert model.oob_score_ == pytest.approx(model.score(*sample(task, 3000, seed=1)), abs=0.035)
    curve = model.oob_error_curve(X, y)
    assert curve[-1] == pytest.approx((1 - model.oob_score_) * (y.var() if task == "numbers" else 1))
    assert len(curve) == 50 and curve[0] > curve[-1]


@pytest.mark.parametrize("task", TASKS)
def test_importances_find_the_signal_and_not_the_noise(task):
    X, y = sample(task, 1500)
    model = forest(task, 50, min_samples_leaf=10).fit(X, y)
    rises = model.permutation_importances(X, y)
    assert rises.argmax() == model.feature_importances_.argmax() == 0
    assert np.abs(rises[[2, 4]]).max() < 0.05 * rises[0]
    assert model.permutation_importances(X, y, groups=[[0, 1], [2, 4]])[0] > rises[0]


def test_a_scoring_function_gets_the_labels():
    X, y = sample("four classes")
    labels = np.array(list("abcd"))[y]
    model = forest("four classes", 40, oob_score=balanced_accuracy_score).fit(X, labels)
    assert model.oob_score_ == balanced_accuracy_score(y, model.oob_decision_function_.argmax(axis=1))


def test_rows_in_every_sample_are_left_out_with_a_warning():
    X, y = sample("numbers")
    with pytest.warns(UserWarning, match="More trees"):
        model = forest("numbers", 2, oob_score=True).fit(X, y)
    assert (np.isnan(model.oob_prediction_) == ~model.oob_mask().any(axis=1)).all() and np.isfinite(model.oob_score_)
    assert not hasattr(model.set_params(oob_score=False).fit(X, y), "oob_score_")


def test_other_rows_than_the_training_rows_are_refused():
    X, y = sample("numbers")
    model = forest("numbers").fit(X, y)
    for other in (X[::-1], X[1:]):
        with pytest.raises(ValueError, match="300 training rows"):
            model.permutation_importances(other, y)
    with pytest.raises(ValueError, match="knows nothing of its training rows"):
        ml.from_state(model.to_state()).oob_mask()
    with pytest.raises(ValueError, match="bootstrap=True"):
        forest("numbers", bootstrap=False).fit(X, y).oob_mask()


@pytest.mark.filterwarnings("ignore:.*More trees")
@pytest.mark.parametrize("task", TASKS + SEVERAL)
def test_each_point_of_the_error_curve_is_the_error_of_a_smaller_forest(task, monkeypatch):
    monkeypatch.setattr("ml.forest.out_of_bag.WALKS_AT_ONCE", 2100)
    X, y = sample(task)
    curve = forest(task, 30).fit(X, y).oob_error_curve(X, y)
    for size in (1, 4, 30):
        small = forest(task, size, oob_score=True).fit(X, y)
        error = np.nanmean((small.oob_prediction_ - y) ** 2) if "numbers" in task else 1 - small.oob_score_
        assert curve[size - 1] == pytest.approx(error)


def test_several_targets_are_judged_together():
    X, y = sample("several classes")
    y = np.array(["no", "yes"])[np.minimum(y, 1)]
    model = forest("several classes", 40, oob_score=True).fit(X, y)
    by_tree, mask = np.array([output(tree, X) for tree in model]), model.oob_mask().T[:, :, None]
    shares = ((by_tree * mask).sum(axis=0) / mask.sum(axis=0)).reshape(-1, 2, 2).transpose(0, 2, 1)
    assert model.oob_decision_function_ == pytest.approx(shares)  # (rows, classes, targets), as in scikit-learn
    assert model.oob_score_ == np.mean((model.oob_decision_function_.argmax(axis=1) == (y == "yes")).all(axis=1))
    assert model.permutation_importances(X, y).argmax() == 0


@pytest.mark.parametrize("bootstrap", [True, False])
def test_the_samples_are_the_rows_that_the_trees_were_grown_on(bootstrap):
    X, y = sample("numbers")
    model = forest("numbers", bootstrap=bootstrap).fit(X, y, np.arange(len(y)) % 2)
    means = [y[rows].mean() for rows in model.estimators_samples_]
    assert means == pytest.approx([tree.expected_value_ for tree in model])
