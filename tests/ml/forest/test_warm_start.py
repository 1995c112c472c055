import numpy as np
import pytest

import ml
from tests.ml.samples import SEVERAL, TASKS, forest, output, sample


@pytest.mark.parametrize("task", TASKS + SEVERAL)
def test_a_forest_grown_in_steps_is_the_one_grown_at_once(task):
    X, y = sample(task)
    options = {"oob_score": True, "categorical_features": [3]}
    whole, stepped, totals = forest(task, 45, **options).fit(X, y), forest(task, 30, warm_start=True, **options), []
    stepped.fit(X, y).set_params(n_estimators=45).fit(X, y, progress=lambda _, total: totals.append(total))
    assert set(totals) == {15}
    assert (output(stepped, X) == output(whole, X)).all() and stepped.oob_score_ == whole.oob_score_
    assert stepped.feature_importances_ == pytest.approx(whole.feature_importances_)
    assert (stepped[40].feature_importances_ == whole[40].feature_importances_).all()


@pytest.mark.parametrize("saved", [False, True])
def test_new_trees_learn_from_new_rows_and_the_old_stay(saved):
    (X, y), (later, _) = sample("numbers"), sample("numbers", 200, seed=1)
    later[:100, 0] = np.nan  # a column that had no gaps
    model = forest("numbers", 5).fit(X, y)
    before = model.predict(later)
    model = ml.from_state(model.to_state()) if saved else model
    model.set_params(warm_start=True, n_estimators=10).fit(later, np.isnan(later[:, 0]) * 100.0)
    assert model.predict(later) == pytest.approx(before / 2 + 50 * np.isnan(later[:, 0]))
    with pytest.raises(ValueError, match="other rows"):
        model.oob_mask()


@pytest.mark.parametrize(("task", "other"), [("four classes", "two classes"), ("numbers", "several numbers")])
def test_what_cannot_be_added_to_is_refused(task, other):
    X, y = sample(task)
    model = forest(task, warm_start=True).fit(X, y)
    before = output(model, X)
    with pytest.warns(UserWarning, match="n_estimators is raised"):
        model.fit(X, y)
    with pytest.raises(ValueError, match="at least 10"):
        model.set_params(n_estimators=9).fit(X, y)
    with pytest.raises(ValueError, match="last fit's columns, classes or times"):
        model.set_params(n_estimators=11).fit(*sample(other))
    with pytest.raises(ValueError, match="4 features"):
        model.fit(X[:, :4], y)
    assert (output(model, X) == before).all()
