"""Scoring, explaining, merging and saving."""

import copy
import itertools
import math
import pickle
import subprocess
import sys

import numpy as np
import pytest

import ml
from ml.boosting import Ensemble, merge
from tests.ml.boosting.cases import CATEGORY, booster, features, raw, sample

KINDS = [{}, {"interaction_cst": "no_interactions"}, {"max_leaf_nodes": 3}]


@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize("loss", ["binary", "multiclass"])
def test_a_row_scores_the_same_alone_in_a_crowd_and_by_stages(loss, kind):
    model = booster(loss, categorical_features=[CATEGORY], max_iter=30, **kind).fit(*sample(loss))
    X = features(5000, seed=1)
    X[::7, CATEGORY] = 99
    crowd = model.decision_function(X)
    assert (np.concatenate([model.decision_function(X[k : k + 1]) for k in range(40)]) == crowd[:40]).all()
    assert (model.decision_function(X[:9]) == crowd[:9]).all()
    stages = list(model.staged_decision_function(X))
    np.testing.assert_allclose(stages[-1], crowd, atol=1e-12)
    np.testing.assert_allclose(stages[4], model.ensemble_.truncated(5).decision_function(X), atol=1e-12)
    np.testing.assert_allclose(list(model.staged_predict_proba(X))[-1], model.predict_proba(X), atol=1e-12)
    assert len(stages) == 30 and (list(model.staged_predict(X))[-1] == model.predict(X)).all()


@pytest.mark.parametrize("n_rows", [1, 5000])
def test_infinity_and_the_wrong_width_are_refused(n_rows):
    ensemble, X = booster("binary").fit(*sample("binary")).ensemble_, features(n_rows)
    with pytest.raises(ValueError, match="rows of 10 features"):
        ensemble.decision_function(X[:, 1:])
    X[0, 9] = np.inf
    with pytest.raises(ValueError, match="infinity"):
        ensemble.decision_function(X)


def test_contributions_are_shapley_values():
    X, y = sample("binary")
    model, row = booster("binary", max_iter=3, categorical_features=[CATEGORY]).fit(X[:, :4], y), X[1:2, :4]
    trees = model.ensemble_.trees[0]

    def worth(known, place):
        child, feature, _, _ = trees.nodes[place].item()
        if child == place:
            return trees.arrays.mean[trees.numbers[place]]
        if feature in known:
            return worth(known, child + goes_right(place))
        return sum(trees.covers[k] / trees.covers[place] * worth(known, k) for k in (child, child + 1))

    def goes_right(place):
        _, feature, threshold, kind = trees.nodes[place].item()
        code = int(model.ensemble_._encode(model.ensemble_.bins, row, 1)[0, feature])
        if feature == CATEGORY:
            return int(np.unpackbits(trees.subsets[trees.numbers[place]], bitorder="little")[code])
        return int((code + kind) % 256 > threshold)

    expected = np.zeros(4)
    for order, root in itertools.product(itertools.permutations(range(4)), trees.roots):
        expected[list(order)] += np.diff([worth(order[:k], root) for k in range(5)]) / math.factorial(4)
    np.testing.assert_allclose(model.contributions(row)[0], expected, atol=1e-12)


@pytest.mark.parametrize("loss", ["poisson", "binary", "multiclass"])
def test_contributions_add_up_to_the_raw_score(loss):
    X, y = sample(loss)
    model = booster(loss, categorical_features=[CATEGORY], max_leaf_nodes=31).fit(X, y)
    np.testing.assert_allclose(model.contributions(X).sum(axis=1) + model.expected_value_, raw(model, X), atol=1e-10)
    np.testing.assert_allclose(model.expected_value_, raw(model, X).mean(axis=0), atol=1e-10)


def folds(loss, share_bins):
    """Each has other cuts, and misses a category that the others have."""
    X, y = sample(loss, 3000)
    X[:, :3] += np.random.default_rng(0).random((len(X), 3))
    models = []
    for k, kind in enumerate(KINDS * 2):
        rows = (np.arange(len(X)) % 6 != k) & (X[:, CATEGORY] != k)
        model = booster(loss, categorical_features=[CATEGORY], max_iter=200, **kind)
        models.append(model.fit(X[rows], y[rows], bins_from=models[0] if models and share_bins else None))
    return X, [model.ensemble_ for model in models]


@pytest.mark.parametrize("share_bins", [False, True])
@pytest.mark.parametrize("loss", ["binary", "multiclass"])
def test_a_merged_ensemble_is_the_weighted_sum(loss, share_bins):
    (X, parts), weights = folds(loss, share_bins), [0.3, 0.1, 0, 2, 0.5, 0.25]
    merged = Ensemble.from_state(merge([merge(parts[:4], weights[:4]), *parts[4:]], [1, *weights[4:]]).to_state())
    assert bool(len(merged.copies)) != share_bins
    calls = [lambda e: e.decision_function(X), lambda e: e.decision_function(X[:3]), lambda e: e.contributions(X[:40])]
    for call in [*calls, lambda e: e.expected_value_]:
        expected = sum(weight * call(part) for weight, part in zip(weights, parts, strict=True))
        np.testing.assert_allclose(call(merged), expected, atol=1e-6)


def test_what_cannot_be_merged_is_refused():
    X, y = sample("binary")
    whole, narrow = booster("binary").fit(X, y), booster("binary").fit(X[:, 1:], y)
    for weights in ([1, -1], [0, 0], [1], [1, np.nan]):
        with pytest.raises(ValueError, match="none negative"):
            merge([whole.ensemble_] * 2, weights)
    with pytest.raises(ValueError, match="same features"):
        merge([whole.ensemble_, narrow.ensemble_], [1, 1])
    with pytest.raises(ValueError, match="same columns"):
        booster("binary").fit(X, y, bins_from=narrow)


def is_plain(value):
    if isinstance(value, dict | list):
        return all(map(is_plain, value.values() if isinstance(value, dict) else value))
    return value.dtype != object if type(value) is np.ndarray else type(value) in (str, int, float, bool, type(None))


@pytest.mark.parametrize("loss", ["gamma", "binary", "multiclass"])
def test_a_saved_model_is_the_same_model(loss):
    X, y = sample(loss)
    model = booster(loss, categorical_features=np.array([CATEGORY]), early_stopping=True).fit(X, y)
    assert is_plain(model.to_state())
    for again in (ml.from_state(model.to_state()), pickle.loads(pickle.dumps(model))):
        assert (again.predict(X) == model.predict(X)).all()
        assert (again.contributions(X[:9]) == model.contributions(X[:9])).all()
        assert (again.validation_score_ == model.validation_score_).all()


def places(state):
    for key, value in state.items() if isinstance(state, dict) else enumerate(state):
        yield state, key
        if isinstance(value, dict) or key == "trees":
            yield from places(value)


def test_a_damaged_state_is_refused_or_still_safe():
    X, y = sample("multiclass", 300)
    state, refused = booster("multiclass", categorical_features=[CATEGORY], max_iter=2).fit(X, y).to_state(), 0
    damages = [lambda v: None, lambda v: v[:-1], lambda v: np.full_like(v, 120), lambda v: np.append(v, v)]
    for index, damage in itertools.product(range(len(list(places(state)))), damages):
        damaged = copy.deepcopy(state)
        holder, key = list(places(damaged))[index]
        if damage is damages[0] or isinstance(holder[key], np.ndarray):
            holder[key] = damage(holder[key])
            try:
                model = ml.from_state(damaged)
            except ValueError:
                refused += 1
                continue
            assert np.isfinite(model.predict_proba(X)).all() and np.isfinite(model.contributions(X[:2])).all()
    assert refused > 100


def test_scoring_needs_neither_scikit_learn_nor_the_grower(tmp_path):
    X, y = sample("binary")
    model = booster("binary").fit(X, y)
    (tmp_path / "saved").write_bytes(pickle.dumps((model.to_state(), X, model.decision_function(X))))
    program = f"""
import pickle, sys
from ml.boosting import Ensemble, merge
state, X, expected = pickle.load(open({str(tmp_path / "saved")!r}, "rb"))
assert (Ensemble.from_state(state).decision_function(X) == expected).all()
assert not {{"sklearn", "ml._kernels.boosting.growing"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_forests_import_nothing_of_boosting():
    program = "import sys, ml.forest; assert not {'ml.boosting', 'ml._kernels.boosting'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
