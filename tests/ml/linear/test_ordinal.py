from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from statsmodels.miscmodels.ordinal_model import OrderedModel

from ml.linear import ordinal
from ml.linear.ordinal import OrdinalLogisticRegression


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = rng.normal(1, 1, size=(1500, 3))
    return X, np.digitize(X @ [1.0, -2.0, 0.5] + rng.logistic(size=len(X)), [-3, -1, 0, 2])


@pytest.mark.filterwarnings("ignore:y holds text")
@parametrize_with_checks([OrdinalLogisticRegression()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_equals_statsmodels(table):
    X, y = table
    ours = OrdinalLogisticRegression().fit(X, y)
    theirs = OrderedModel(y, X, distr="logit").fit(method="newton", disp=False)
    np.testing.assert_allclose(ours.coef_, theirs.params[:3], rtol=1e-5)
    np.testing.assert_allclose(ours.thresholds_, theirs.model.transform_threshold_params(theirs.params)[1:-1], 1e-4)
    np.testing.assert_allclose([*ours.coef_se_, ours.thresholds_se_[0]], theirs.bse[:4], rtol=1e-3)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict(X), atol=1e-6)
    assert ours.log_likelihood_ == pytest.approx(theirs.llf, abs=1e-6)


def test_two_classes_with_a_penalty_equal_logistic_regression(table):
    X, y = table[0] * [1, 10, 0.1], table[1] > 2
    ours = OrdinalLogisticRegression(alpha=25).fit(X, y)
    theirs = LogisticRegression(C=1 / 25, solver="newton-cholesky", tol=1e-12).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-7)


def test_scale_constant_and_repeated_columns_change_no_prediction(table):
    X, y = table
    awkward = np.column_stack([X * [1e9, 1e-9, 1] + [0, 0, 1e6], np.full(len(X), 0.1), X[:, 0]])
    model, plain = OrdinalLogisticRegression().fit(awkward, y), OrdinalLogisticRegression().fit(X, y)
    np.testing.assert_allclose(model.predict_proba(awkward), plain.predict_proba(X), atol=1e-6)
    assert model.coef_[3] == 0
    assert np.isnan(model.coef_se_).tolist() == [True, False, False, True, True]


def test_a_class_of_one_row_keeps_the_thresholds_in_order(table):
    X, y = table[0], table[1] * 10
    y[:2] = 15, 99
    model = OrdinalLogisticRegression().fit(X, y)
    assert (np.diff(model.thresholds_) > 0).all()
    np.testing.assert_allclose(model.predict_proba(X * 100).sum(axis=1), 1)


def test_separable_classes_end_with_finite_numbers():
    X, y = np.arange(30.0)[:, None], np.arange(30) // 10
    assert (OrdinalLogisticRegression().fit(X, y).predict(X) == y).all()


NAMES = ["awful", "poor", "fair", "good", "best"]
STATED = {
    "pandas": lambda y: ({}, pd.Series(pd.Categorical.from_codes(y, NAMES, ordered=True))),
    "bare categorical": lambda y: ({}, pd.Categorical.from_codes(y + 1, ["unused", *NAMES], ordered=True)),
    "polars": lambda y: ({}, pl.Series(np.take(NAMES, y), dtype=pl.Enum(NAMES))),
    "parameter": lambda y: ({"order": NAMES}, np.take(NAMES, y)),
    "parameter over type": lambda y: ({"order": NAMES}, pl.Series(np.take(NAMES, y), dtype=pl.Enum(sorted(NAMES)))),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("way", STATED)
def test_a_stated_order_gives_the_model_of_its_numbers(table, way):
    (X, y), (parameters, labels) = table, STATED[way](table[1])
    model, plain = OrdinalLogisticRegression(**parameters).fit(X, labels), OrdinalLogisticRegression().fit(X, y)
    for each in (model, OrdinalLogisticRegression.from_state(model.to_state())):
        assert (each.order_.tolist(), each.classes_.tolist()) == (NAMES, sorted(NAMES))
        np.testing.assert_allclose(each.coef_, plain.coef_)
        np.testing.assert_allclose(each.predict_proba(X), plain.predict_proba(X)[:, np.argsort(NAMES)])
        assert each.predict(X).tolist() == np.take(NAMES, plain.predict(X)).tolist()


@pytest.mark.parametrize("scoring", ["roc_auc_ovr", "neg_log_loss", "accuracy"])
@pytest.mark.parametrize("way", STATED)
def test_scorers_see_a_stated_order_as_they_see_numbers(table, way, scoring):
    (X, y), (parameters, labels) = table, STATED[way](table[1])
    scores = cross_val_score(OrdinalLogisticRegression(**parameters), X, labels, scoring=scoring, cv=KFold(2))
    np.testing.assert_allclose(scores, cross_val_score(OrdinalLogisticRegression(), X, y, scoring=scoring, cv=KFold(2)))


def test_the_order_parameter_survives_tools_that_number_the_labels(table):
    X, y = table
    options = {"method": "predict_proba", "cv": KFold(2)}
    named = cross_val_predict(OrdinalLogisticRegression(order=NAMES), X, np.take(NAMES, y), **options)
    np.testing.assert_allclose(
        named, cross_val_predict(OrdinalLogisticRegression(), X, y, **options)[:, np.argsort(NAMES)]
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
@pytest.mark.parametrize("way", ["pandas", "polars"])
def test_a_frame_of_one_column_states_an_order(table, way):
    assert OrdinalLogisticRegression().fit(table[0], STATED[way](table[1])[1].to_frame()).order_.tolist() == NAMES


@pytest.mark.parametrize("kind", [list, np.array, pd.Categorical, pl.Series, partial(pl.Series, dtype=pl.Categorical)])
def test_text_with_no_order_is_not_ordered_silently(table, kind):
    with pytest.warns(UserWarning, match="no stated order.*'awful' up to 'poor'"):
        OrdinalLogisticRegression().fit(table[0], kind(np.take(NAMES, table[1]).tolist()))


@pytest.mark.parametrize(("order", "words"), [(NAMES[1:], "lacks .'awful'"), (NAMES * 2, "once"), ("awful", "once")])
def test_a_wrong_order_is_refused(table, order, words):
    with pytest.raises(ValueError, match=words):
        OrdinalLogisticRegression(order=order).fit(table[0], np.take(NAMES, table[1]))


def test_grid_search_prefers_no_crushing_penalty(table):
    search = GridSearchCV(make_pipeline(OrdinalLogisticRegression()), {"ordinallogisticregression__alpha": [0, 1e6]})
    assert search.fit(*table).best_params_ == {"ordinallogisticregression__alpha": 0}


def test_too_few_steps_warn(table):
    with pytest.warns(ConvergenceWarning):
        OrdinalLogisticRegression(max_iter=1).fit(*table)


def test_state_round_trip_and_damage(table):
    X, y = table
    model = OrdinalLogisticRegression().fit(X, y)
    state = model.to_state()
    np.testing.assert_array_equal(OrdinalLogisticRegression.from_state(state).predict_proba(X), model.predict_proba(X))
    reversed_cuts, no_classes = {"thresholds_": model.thresholds_[::-1]}, {"classes_": None}
    for damage in ({"parameters": None}, *({"fitted": state["fitted"] | each} for each in (reversed_cuts, no_classes))):
        with pytest.raises(ValueError, match="damaged"):
            OrdinalLogisticRegression.from_state(state | damage)


@pytest.mark.parametrize("seed", range(20))
def test_a_head_start_from_misleading_rows_reaches_the_same_optimum(seed, monkeypatch):
    """A part of the rows misses outliers and heavy weights, and a rare column can separate it."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=8000), rng.standard_cauchy(8000), rng.random((8000, 3)) < [0.01, 0.02, 0.5]])
    y = np.digitize(X[:, 0] * seed + X[:, 1].clip(-3, 3) + 2 * X[:, 3] + rng.logistic(size=8000), [-1, 1][seed % 2 :])
    weight = rng.lognormal(0, seed % 3, 8000)
    quick = OrdinalLogisticRegression().fit(X, y, weight)
    monkeypatch.setattr(ordinal, "_head_start", lambda likelihood: likelihood.start())
    plain = OrdinalLogisticRegression().fit(X, y, weight)
    assert quick.log_likelihood_ == pytest.approx(plain.log_likelihood_, rel=1e-9)
    np.testing.assert_allclose(quick.predict_proba(X), plain.predict_proba(X), atol=1e-6)
