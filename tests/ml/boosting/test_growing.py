"""The trees are a naive version's and scikit-learn's, whichever way the kernels take to them."""

import numpy as np
import pytest
from sklearn import ensemble

from ml._kernels.boosting import booster as kernel_booster
from ml._kernels.boosting import bundling
from tests.ml.boosting import naive
from tests.ml.boosting.cases import CATEGORY, LOSSES, booster, features, raw, sample, target


@pytest.mark.parametrize("loss", LOSSES)
def test_equals_a_naive_version(loss):
    X, y = sample(loss, 400)
    X[:, 1] //= 20
    weight = np.random.default_rng(0).uniform(0.2, 3, len(y))
    settings = {"max_iter": 3, "max_leaf_nodes": 5, "l2_regularization": 1.5, "min_samples_leaf": 7}
    model = booster(loss, learning_rate=0.4, **settings).fit(X, y, weight)
    np.testing.assert_allclose(raw(model, X), naive.boost(loss, X, y, weight, *settings.values(), 0.4), atol=1e-5)


SETTINGS = [
    {"max_leaf_nodes": 31},
    {"max_leaf_nodes": None, "min_samples_leaf": 30},
    {"max_leaf_nodes": None, "max_depth": 3, "l2_regularization": 4.0},
    {"categorical_features": [CATEGORY]},
    {"interaction_cst": "pairwise"},
    {"interaction_cst": "no_interactions"},
    {"interaction_cst": [[0, 1], [1, 2, 7]]},
    {"monotonic_cst": [1, 1, -1, 0, 0, -1, 0, 1, 0, 0], "categorical_features": [CATEGORY]},
]


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize("loss", ["squared_error", "binary"])
def test_equals_scikit_learn(loss, settings):
    X, y = sample(loss, 3000)
    ours, theirs = booster(loss, **settings).fit(X, y), booster(loss, ensemble, **settings).fit(X, y)
    np.testing.assert_allclose(raw(ours, X), raw(theirs, X), atol=1e-5)


@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_equals_scikit_learns_on_new_rows_with_new_gaps(loss):
    X, fresh = features(3000, missing=False), features(500, seed=1)
    y = target(loss, X)
    ours, theirs = booster(loss, max_leaf_nodes=4).fit(X, y), booster(loss, ensemble, max_leaf_nodes=4).fit(X, y)
    np.testing.assert_allclose(raw(ours, fresh), raw(theirs, fresh), atol=1e-5)


@pytest.mark.parametrize("loss", ["binary", "multiclass", "quantile"])
def test_a_seed_gives_one_model_on_any_number_of_threads(loss):
    X, y = sample(loss, 20_000)
    X = np.hstack([X, np.random.default_rng(0).random((len(X), 12))])
    settings = {"subsample": 0.7, "max_features": 0.5, "categorical_features": [CATEGORY], "max_leaf_nodes": 31}
    first, *others = (booster(loss, n_jobs=n_jobs, **settings).fit(X, y) for n_jobs in (1, 2, 5))
    for other in others:
        assert (raw(other, X) == raw(first, X)).all()
        assert (other.validation_score_ == first.validation_score_).all()
    assert (raw(booster(loss, **settings, random_state=1).fit(X, y), X) != raw(first, X)).any()


@pytest.mark.parametrize(
    ("module", "name", "value"),
    [
        (bundling, "MAX_BUNDLED_BINS", 0),
        (bundling, "ROWS_PER_ENTRY", 0),
        (bundling, "ENCODED_AT_ONCE", 0),
        (kernel_booster, "HISTOGRAM_BYTES", 0),
        (kernel_booster, "HISTOGRAM_BYTES", 25_000),
        (kernel_booster, "BATCH_WORK", 0),
        (kernel_booster, "MAX_FILLED_PANELS", 0),
        (kernel_booster, "MIN_FILLED_ROWS", 0),
        (kernel_booster, "MIN_SHARED_ROWS", 0),
    ],
)
@pytest.mark.parametrize("max_leaf_nodes", [40, None])
def test_bundles_and_budgets_change_nothing(module, name, value, max_leaf_nodes, monkeypatch):
    X, y = sample("binary", 8000)
    settings = {"max_leaf_nodes": max_leaf_nodes, "categorical_features": [CATEGORY], "max_features": 0.7}
    expected = raw(booster("binary", **settings).fit(X, y), X)
    monkeypatch.setattr(bundling, "MIN_ENCODED_FEATURES", 3)
    monkeypatch.setattr(module, name, value)
    assert (raw(booster("binary", **settings).fit(X, y), X) == expected).all()


def test_a_one_hot_column_takes_one_byte():
    places = np.random.default_rng(0).integers(0, 150, 5000)
    by_feature = (places == np.arange(150)[:, None]).astype(np.uint8)

    def encode(features, room):
        room[:] = by_feature[features]

    table = bundling.make_table(encode, 5000, np.full(150, 2), np.zeros(150, bool), np.zeros(150, int))
    assert len(table.columns) == 1
    assert (table.decode[:, table.columns[0]] == by_feature).all()


def test_subsample_draws_its_share_afresh_for_each_tree():
    X, y = sample("squared_error", 4000)
    trees = booster("squared_error", subsample=0.3, max_iter=20).fit(X, y).ensemble_.trees[0]
    sizes = trees.covers[trees.roots]
    assert abs(sizes.mean() - 1200) < 30 and len(set(sizes)) > 10


def test_rows_left_out_of_a_sample_still_get_its_tree():
    X, y = sample("squared_error")
    model = booster("squared_error", subsample=0.4, early_stopping=True, validation_fraction=None).fit(X, y)
    np.testing.assert_allclose(model.train_score_[1:], [-np.mean((y - p) ** 2) / 2 for p in model.staged_predict(X)])


def test_max_features_is_the_chance_of_trying_the_best_feature():
    X = np.random.default_rng(0).random((500, 10))
    model = booster("squared_error", max_features=0.3, max_depth=1, max_iter=600, learning_rate=1e-4).fit(X, X[:, 9])
    assert np.mean(model.ensemble_.trees[0].arrays.feature == 9) == pytest.approx(0.3, abs=0.06)


@pytest.mark.parametrize("loss", ["squared_error", "binary", "quantile"])
def test_a_weight_is_a_repeat_and_none_is_an_absence(loss):
    X, y = sample(loss)
    weight = np.random.default_rng(0).integers(0, 4, len(y))
    repeated, settings = np.repeat(np.arange(len(y)), weight), {"min_samples_leaf": 1, "max_leaf_nodes": 4}
    weighted = booster(loss, **settings).fit(X, y, weight)
    plain = booster(loss, **settings).fit(X[repeated], y[repeated], np.ones(len(repeated)))
    np.testing.assert_allclose(raw(weighted, X), raw(plain, X), atol=1e-5)


@pytest.mark.parametrize(("scale", "offset"), [(1e-100, 0), (1e140, 0), (1, 1e9)])
def test_the_units_of_y_change_nothing(scale, offset):
    X, y = sample("squared_error")
    moved = booster("squared_error").fit(X, y * scale + offset).predict(X)
    np.testing.assert_allclose((moved - offset) / scale, booster("squared_error").fit(X, y).predict(X), atol=1e-5)


@pytest.mark.parametrize("loss", LOSSES)
def test_reckless_settings_end_in_finite_scores(loss):
    X, y = sample(loss, 300)
    model = booster(loss, learning_rate=1.0, max_iter=150, min_samples_leaf=1, max_leaf_nodes=None).fit(X, y)
    assert np.isfinite(raw(model, X)).all()


@pytest.mark.parametrize("n_rows", [1, 2, 41, 256, 257])
@pytest.mark.parametrize("loss", ["squared_error", "quantile"])
def test_nothing_to_learn_gives_a_constant(loss, n_rows):
    X = np.column_stack([np.ones(n_rows), np.full(n_rows, np.nan), np.arange(n_rows), np.full(n_rows, np.nan)])
    model = booster(loss, subsample=0.3, categorical_features=[3]).fit(X, np.full(n_rows, 7.0))
    assert (model.predict(X) == 7).all() and not model.contributions(X).any()


def test_max_bins_limits_the_cuts():
    X = np.random.default_rng(0).random((2000, 1))
    assert len(np.unique(booster("squared_error", max_bins=5, max_iter=30).fit(X, X[:, 0]).predict(X))) == 5
