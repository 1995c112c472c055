"""Early stopping, warm starts, progress and interruption."""

import signal
import threading

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.metrics import log_loss

import ml
from ml._kernels.boosting import booster as kernel_booster
from tests.ml.boosting.cases import LOSSES, booster, features, raw, sample, target

STOPPING = {"early_stopping": True, "max_iter": 200, "learning_rate": 0.5, "n_iter_no_change": 3, "max_leaf_nodes": 4}


@pytest.mark.parametrize(
    ("loss", "scoring"),
    [*((loss, "loss") for loss in LOSSES), ("binary", "roc_auc"), ("multiclass", None), ("gamma", "r2")],
)
def test_stops_where_scikit_learn_does(loss, scoring):
    X, X_val = features(2000, missing=False), features(700, 1, missing=False)
    held_out = {"X_val": X_val, "y_val": target(loss, X_val, 1), "sample_weight_val": 1 + X_val[:, 4]}
    ours, theirs = (
        booster(loss, library, scoring=scoring, tol=3e-3, **STOPPING).fit(X, target(loss, X), **held_out)
        for library in (ml, ensemble)
    )
    assert ours.n_iter_ == theirs.n_iter_ < 200
    np.testing.assert_allclose(ours.validation_score_, theirs.validation_score_, atol=1e-5)
    np.testing.assert_allclose(ours.train_score_, theirs.train_score_, atol=1e-5)


def test_a_scorer_of_ones_own_sees_the_frame_and_a_working_model():
    X, y = sample("binary")
    frame, labels = pd.DataFrame(X).add_prefix("x").assign(text=np.where(y, "a", "b")[::-1]), np.where(y, "yes", "no")
    others = []

    def scorer(model, rows, truth):
        others.append(model.predict_proba(frame[:1])[0, 1])
        assert list(rows.columns) == list(frame.columns)
        return -log_loss(truth, model.predict_proba(rows))

    own, usual = (booster("binary", scoring=scoring, **STOPPING).fit(frame, labels) for scoring in (scorer, "loss"))
    np.testing.assert_allclose(own.validation_score_, usual.validation_score_, atol=1e-7)
    assert (others[0], others[-1]) == pytest.approx((y.mean(), own.predict_proba(frame[:1])[0, 1]), abs=1e-3)


def test_auto_stops_on_many_rows_or_given_ones():
    X, y = sample("binary", 10_001)
    assert len(booster("binary").fit(X, y).validation_score_) == 9
    assert len(booster("binary").fit(X[:50], y[:50], X_val=X, y_val=y).validation_score_) == 9
    few = booster("binary").fit(X[1:], y[1:])
    assert not few.do_early_stopping_ and len(few.validation_score_) == len(few.train_score_) == 0


def test_held_out_rows_keep_the_classes_shares_and_are_not_learned_from():
    X, y = np.random.default_rng(0).random((1000, 3)), np.arange(1000) % 50 == 0
    model = booster("binary", validation_fraction=0.25, min_samples_leaf=1, **STOPPING).fit(X, y)
    trees = model.ensemble_.trees[0]
    assert trees.covers[0] == 750
    assert model.validation_score_[0] == pytest.approx(model.train_score_[0])
    assert model.validation_score_[-1] < model.validation_score_[0] < model.train_score_[-1]


def test_validating_on_the_training_rows_themselves():
    X, y = sample("binary")
    model = booster("binary").fit(X, y, X_val=X, y_val=y)
    np.testing.assert_allclose(model.validation_score_, model.train_score_)


@pytest.mark.parametrize(
    ("parameters", "arguments", "words"),
    [
        ({}, {"X_val": features(9)}, "together"),
        ({"early_stopping": False}, {"X_val": features(2), "y_val": [0, 1]}, "set early_stopping"),
        ({}, {"X_val": features(2), "y_val": [0, 7]}, "only the classes"),
        ({}, {"X_val": features(2)[:, 1:], "y_val": [0, 1]}, "9 features"),
        ({"early_stopping": True, "validation_fraction": 100}, {}, "leaves none"),
        ({}, {"sample_weight": np.arange(100) - 1}, "not negative"),
    ],
)
def test_unusable_rows_are_refused(parameters, arguments, words):
    with pytest.raises(ValueError, match=words):
        booster("binary", **parameters).fit(*sample("binary", 100), **arguments)


@pytest.mark.parametrize("loss", ["squared_error", "multiclass"])
@pytest.mark.parametrize("early_stopping", [False, True])
def test_a_warm_start_gives_the_model_of_one_fit(loss, early_stopping):
    X, y = sample(loss)
    settings = {"subsample": 0.6, "max_features": 0.5, "early_stopping": early_stopping}
    whole, steps = booster(loss, **settings).fit(X, y), booster(loss, warm_start=True, max_iter=3, **settings).fit(X, y)
    steps = ml.from_state(steps.fit(X, y).to_state()).set_params(max_iter=8).fit(X, y)
    np.testing.assert_allclose(raw(steps, X), raw(whole, X), atol=1e-7)
    np.testing.assert_allclose(steps.validation_score_, whole.validation_score_)
    np.testing.assert_allclose(steps.feature_importances_, whole.feature_importances_, atol=1e-6)


@pytest.mark.parametrize(
    ("change", "words"),
    [({"max_iter": 2}, "at least 8"), ({"loss": "gamma"}, "same loss"), ({"monotonic_cst": {0: 1}}, "monotonic_cst")],
)
def test_a_warm_start_refuses_what_the_old_trees_contradict(change, words):
    X, y = sample("poisson")
    with pytest.raises(ValueError, match=words):
        booster("squared_error", warm_start=True).fit(X, y).set_params(**change).fit(X, y)


def test_progress_ends_at_its_total_even_when_stopped_early(monkeypatch, capsys):
    monkeypatch.setattr(kernel_booster, "BATCH_WORK", 0)
    calls = []
    model = booster("binary", **STOPPING).fit(*sample("binary"), progress=lambda *call: calls.append(call))
    assert calls == [*((done, 200) for done in range(1, model.n_iter_)), (model.n_iter_, model.n_iter_)]
    booster("binary", verbose=1).fit(*sample("binary"))
    assert "8/8" in capsys.readouterr().err


def test_ctrl_c_ends_a_fit_and_its_threads_and_keeps_the_old_model():
    X, y = sample("binary", 9000)
    model, threads = booster("binary", n_jobs=2).fit(X, y), set(threading.enumerate())
    before, timer = raw(model, X), threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        model.set_params(max_iter=10**7).fit(X, ~y)
    timer.join()
    assert (raw(model, X) == before).all()
    assert set(threading.enumerate()) <= threads
