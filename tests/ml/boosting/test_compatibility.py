"""The boosted estimators behave as scikit-learn's do, on the inputs that people have."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import ensemble
from sklearn.inspection import partial_dependence
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import ml
from tests.ml.boosting.cases import CATEGORY, booster, raw, sample

NAMES = ["HistGradientBoostingClassifier", "HistGradientBoostingRegressor"]
PAGE = Path(__file__).parents[3] / "docs" / "boosting.md"


@parametrize_with_checks([getattr(ml, name)() for name in NAMES])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", NAMES)
def test_column_names_are_checked(name):
    check_dataframe_column_names_consistency(name, getattr(ml, name)())


@pytest.mark.parametrize("name", NAMES)
def test_the_parameters_are_scikit_learns_and_documented(name):
    ours = getattr(ml, name)()
    assert ours.get_params() == getattr(ensemble, name)().get_params() | {"subsample": 1.0, "n_jobs": None}
    assert all(f"\n{parameter} : " in ours.__doc__ for parameter in ours.get_params())
    assert [parameter for parameter in ours.get_params() if f"`{parameter}`" not in PAGE.read_text("utf-8")] == []


def test_the_examples_run():
    examples = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.S)
    assert len(examples) >= 3
    exec("\n".join(examples), {})


@pytest.mark.parametrize(
    "convert", [np.asfortranarray, np.float64, np.ndarray.tolist, sparse.csr_array, pd.DataFrame, pl.DataFrame]
)
def test_any_layout_gives_the_same_model(convert):
    X, y = sample("binary")
    model = booster("binary", early_stopping=True, categorical_features=[CATEGORY])
    assert (raw(model.fit(convert(X), y), convert(X)) == raw(model.fit(X, y), X)).all()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_text_is_split_by_label_and_an_unseen_label_is_missing(frame):
    X, y = sample("binary")
    kinds = [None if np.isnan(value) else f"kind {value:.0f}" for value in X[:, CATEGORY]]
    rows = frame({"number": X[:, 0], "kind": kinds})
    model = ml.from_state(booster("binary").fit(rows, y).to_state())
    numbered = booster("binary", categorical_features=[1]).fit(X[:, [0, CATEGORY]], y)
    assert (raw(model, rows) == raw(numbered, X[:, [0, CATEGORY]])).all()
    assert raw(model, frame({"number": [3.0], "kind": ["new"]})) == raw(numbered, [[3, np.nan]])
    assert model.is_categorical_.tolist() == [False, True]
    with pytest.raises(ValueError, match="labels"):
        ml.boosting.Ensemble.from_state(model.to_state())


@pytest.mark.parametrize("class_weight", ["balanced", {0: 3, 2: 0.5}])
def test_class_weights_equal_scikit_learns(class_weight):
    X, y = sample("multiclass")
    ours, theirs = (booster("multiclass", each, class_weight=class_weight).fit(X, y) for each in (ml, ensemble))
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)


def test_one_class_is_certain():
    X, _ = sample("binary", 100)
    model = booster("binary").fit(X, ["repaid"] * 100)
    assert set(model.predict(X)) == {"repaid"} and (model.predict_proba(X) == 1).all()


def test_importances_and_partial_dependence_find_the_feature_that_matters():
    X = np.random.default_rng(0).random((1000, 3))
    model = booster("squared_error", max_iter=50).fit(X, 2 * X[:, 1])
    assert model.feature_importances_[1] > 0.99
    dependence = partial_dependence(model, X, [1], grid_resolution=5)
    np.testing.assert_allclose(dependence.average[0], 2 * dependence.grid_values[0], atol=0.05)


def test_callers_on_several_threads_do_not_disturb_each_other():
    X, y = sample("binary", 5000)
    shared = booster("binary").fit(X, y)

    def use(k):
        return raw(booster("binary", n_jobs=2).fit(X, y), X), [raw(shared, X[i : i + 1])[0] for i in range(k, 200, 4)]

    with ThreadPoolExecutor(4) as pool:
        for k, (refitted, singles) in enumerate(pool.map(use, range(4))):
            assert (refitted == raw(shared, X)).all() and (singles == refitted[k:200:4]).all()


@pytest.mark.parametrize(
    "wrong",
    [
        {"loss": "huber"},
        {"loss": "quantile"},
        {"learning_rate": 0},
        {"max_bins": 256},
        {"max_features": 1},
        {"subsample": 0},
        {"quantile": 1.5},
        {"validation_fraction": 1.0},
        {"l2_regularization": float("nan")},
    ],
    ids=str,
)
def test_a_wrong_parameter_is_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        ml.HistGradientBoostingRegressor(**wrong).fit(*sample("squared_error", 50))


@pytest.mark.parametrize(("loss", "y"), [("gamma", [1, 0]), ("poisson", [1, -1]), ("poisson", [0, 0])])
def test_a_target_outside_the_loss_is_refused(loss, y):
    with pytest.raises(ValueError, match=loss):
        booster(loss).fit([[0], [1]], y)
