"""Every constraint holds, on tables and settings drawn at random."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml.boosting import merge
from tests.ml.boosting.cases import CATEGORY, LOSSES, booster, features, raw, sample, target

N_FEATURES = 10
GROUPS = st.lists(st.lists(st.integers(0, N_FEATURES - 1), min_size=1, max_size=4), min_size=1, max_size=3)
PARAMETERS = st.fixed_dictionaries(
    {
        "monotonic_cst": st.tuples(*(st.sampled_from([0] if k == CATEGORY else [1, -1, 0]) for k in range(N_FEATURES))),
        "interaction_cst": st.sampled_from([None, "pairwise", "no_interactions"]) | GROUPS,
        "categorical_features": st.sampled_from([[CATEGORY], None]),
        "max_leaf_nodes": st.sampled_from([31, None, 2, 7]),
        "max_depth": st.sampled_from([None, 2, 5]),
        "min_samples_leaf": st.sampled_from([5, 1, 40]),
        "learning_rate": st.sampled_from([0.1, 0.9]),
        "l2_regularization": st.sampled_from([0.0, 5.0]),
        "subsample": st.sampled_from([1.0, 0.5]),
        "max_features": st.sampled_from([1.0, 0.3]),
    }
)


def paths(trees):
    """The features on the way to each leaf."""
    waiting = [(root, []) for root in trees.roots]
    while waiting:
        place, above = waiting.pop()
        child, feature, _, _ = trees.nodes[place].item()
        if child == place:
            yield above
        else:
            waiting += [(child + side, [*above, feature]) for side in (0, 1)]


def assert_monotone(score, X, directions):
    for feature in np.flatnonzero(directions):
        grid = np.unique(np.append(np.nan_to_num(X[:, feature]), [-1e9, 1e9]))
        moved = np.repeat(X[:25], len(grid), axis=0)
        moved[:, feature] = np.tile(grid, 25)
        assert (np.diff(score(moved).reshape(25, -1)) * directions[feature] >= 0).all()


@settings(max_examples=120, deadline=None, derandomize=True)
@given(st.sampled_from(LOSSES[:-1]), PARAMETERS, st.integers(0, 1000), st.booleans())
def test_every_constraint_holds(loss, parameters, seed, weighted):
    X = features(600, seed)
    weight = np.random.default_rng(seed).lognormal(0, 2, len(X)) if weighted else None
    model = booster(loss, **parameters).fit(X, target(loss, X, seed), weight)
    assert_monotone(model.ensemble_.decision_function, X, parameters["monotonic_cst"])

    trees, groups = model.ensemble_.trees[0], parameters["interaction_cst"]
    assert trees.arrays.weight.min() >= parameters["min_samples_leaf"]
    assert np.diff(trees.first_leaves).max() <= (parameters["max_leaf_nodes"] or np.inf)
    for path in paths(trees):
        assert len(path) <= (parameters["max_depth"] or np.inf)
        if isinstance(groups, list):
            rest = set(range(N_FEATURES)).difference(*groups)
            assert any(set(path) <= set(group) for group in [*groups, rest])
        elif groups:
            assert len(set(path)) <= {"no_interactions": 1, "pairwise": 2}[groups]


def test_a_merged_blend_stays_monotone():
    X, y = sample("binary", 3000)
    X[:, :3] += np.random.default_rng(0).random((len(X), 3))
    directions = [1, 1, -1, 0, 1, -1, 0, 1, 0, 0]
    kinds = [{"interaction_cst": "no_interactions"}, {"max_leaf_nodes": 31}, {}]
    models = [
        booster("binary", monotonic_cst=directions, max_iter=60, **kind).fit(X[k::3], y[k::3])
        for k, kind in enumerate(kinds)
    ]
    assert_monotone(merge([each.ensemble_ for each in models], [0.5, 0.2, 0.3]).decision_function, X, directions)


def test_constraints_by_name_beside_a_column_of_text():
    X, y = sample("binary")
    frame = pd.DataFrame(X, columns=list("abcdefghij")).assign(d=[f"kind {value}" for value in X[:, CATEGORY]])
    named = booster("binary", monotonic_cst={"a": -1, "c": 1}, interaction_cst=[["a", "d"]]).fit(frame, y)
    placed = booster("binary", monotonic_cst=[-1, 0, 1] + [0] * 7, interaction_cst=[[0, 3]]).fit(frame, y)
    assert (raw(named, frame) == raw(placed, frame)).all()
    assert (raw(named, frame.assign(a=frame.a + 9)) <= raw(named, frame)).all()


@pytest.mark.parametrize(
    ("loss", "parameters", "words"),
    [
        ("binary", {"monotonic_cst": [1, 0]}, "must have 10 values"),
        ("binary", {"monotonic_cst": {0: 2}}, "1, 0 or -1"),
        ("binary", {"monotonic_cst": {"income": 1}}, "no names, but has 'income'"),
        ("binary", {"monotonic_cst": {3: 1}, "categorical_features": [3]}, "column 3: categories"),
        ("multiclass", {"monotonic_cst": {0: 1}}, "two classes"),
        ("binary", {"interaction_cst": [0, 1]}, "list of groups"),
        ("binary", {"interaction_cst": "triples"}, "list of groups"),
        ("binary", {"interaction_cst": [[0, 10]]}, "positions below 10"),
    ],
)
def test_a_wrong_constraint_is_refused(loss, parameters, words):
    with pytest.raises(ValueError, match=words):
        booster(loss, **parameters).fit(*sample(loss, 100))
