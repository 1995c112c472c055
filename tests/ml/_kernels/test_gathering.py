"""Trees cut inside bins, so a feature with many values loses nothing to them."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn import ensemble

import ml
from ml._kernels.growing.offsets import ROUGH_SPAN, SMOOTH_SPAN
from ml.predictor import Predictor
from tests.ml import naive
from tests.ml.samples import TASKS, forest, outcomes, output

SHAPES = {
    "even": lambda code: code,
    "exponential": lambda code: np.exp(code / 15),
    "negative and tiny": lambda code: -np.exp(-code / 15),
    "clustered": lambda code: code + 1e6 * (code % 4),
    "neighbouring floats": lambda code: 1 + code * 2.0**-23,
}


def stores(n_codes, n_rows, shape="even", n_noise=0):
    """A code whose every value has its own mean, and columns of noise."""
    random = np.random.default_rng(0)
    code = random.integers(n_codes, size=n_rows)
    y = random.normal(size=n_codes)[code] + random.normal(0, 0.3, n_rows)
    return np.column_stack([SHAPES[shape](code), random.normal(size=(n_rows, n_noise))]).astype(np.float32), y


@pytest.mark.parametrize(
    ("shape", "n_noise", "leaf"), [*((shape, 0, 1) for shape in SHAPES), ("even", 0, 20), ("exponential", 2, 5)]
)
def test_a_thousand_codes_are_learned_as_well_as_by_scikit_learn(shape, n_noise, leaf):
    X, y = stores(1000, 25_000, shape, n_noise)
    ours, theirs = (
        module.RandomForestRegressor(10, min_samples_leaf=leaf, random_state=0)
        .fit(X[5000:], y[5000:])
        .score(X[:5000], y[:5000])
        for module in (ml, ensemble)
    )
    assert ours > theirs - 0.01 and ours > (0.5 if leaf == 20 else 0.85)


@pytest.mark.parametrize("engine", ["own", "sklearn"])
def test_four_hundred_classes_along_a_skewed_feature(engine):
    place = np.arange(8000)
    X, y = np.exp(place / 200)[:, None], place // 20
    model = ml.RandomForestClassifier(1, bootstrap=False, tree_engine=engine).fit(X, y)
    assert model.score(X, y) == 1


def test_more_values_than_two_bytes_can_count_are_told_apart():
    X = np.random.default_rng(0).permutation(100_000)[:, None] ** 2.0
    y = np.random.default_rng(1).normal(size=len(X))
    assert (ml.DecisionTreeRegressor().fit(X, y).predict(X) == y).all()


def test_a_cut_inside_a_bin_lies_halfway_between_two_values():
    X = np.arange(3000.0)[:, None]
    model = ml.DecisionTreeRegressor().fit(X, X[:, 0] % 7)
    assert (model.predict(X + 0.5) == X[:, 0] % 7).all() and (model.predict(X - 0.49) == X[:, 0] % 7).all()


def test_only_a_feature_whose_bins_hide_something_is_zoomed_early():
    X, y = stores(1000, 20_000, n_noise=1)
    X = np.column_stack([X, X[:, 1].round()])
    job, _ = ml.DecisionTreeRegressor()._prepare(X, y + X[:, 1], None)
    assert job.table.zoom_span.tolist() == [ROUGH_SPAN, SMOOTH_SPAN, 0]


@pytest.mark.parametrize("options", [{}, {"max_leaf_nodes": 150}, {"categorical_features": [2]}], ids=str)
@pytest.mark.parametrize("task", TASKS)
def test_every_way_of_finding_a_leaf_follows_the_fine_cuts(task, options):
    X, y = stores(600, 2500, "clustered", n_noise=2)
    X[::9, 0], X[:, 2] = np.nan, X[:, 2].round()
    labels = {"two classes": y > 0, "four classes": np.digitize(y, [-1, 0, 1]), "numbers": y}
    y = labels[task] if task in labels else outcomes(np.ones(len(y), bool), np.ceil(np.exp(y)))
    model = forest(task, 2, max_features=2, **options).fit(X, y)
    assert len(model._trees.arrays.fine_threshold) > 10

    leaves, weight = model.apply(X), model.to_state()["trees"]["weight"]
    drawn = np.column_stack([model.in_bag_counts(tree) for tree in range(2)])
    assert np.bincount(leaves.ravel(), drawn.ravel()).tolist() == weight.tolist()
    for leaf, rows in naive.leaves_and_rows(model, 1, X):
        assert (leaves[rows, 1] == leaf["leaf"]).all()
    assert (model.apply(sparse.csr_array(X)) == leaves).all() and (model.apply(X[:9]) == leaves[:9]).all()
    for copy in (ml.from_state(model.to_state()), pickle.loads(pickle.dumps(model))):
        assert (output(copy, X) == output(model, X)).all()
    assert sum(output(tree, X) for tree in model) / 2 == pytest.approx(output(model, X))
    if task == "numbers":
        assert (Predictor.from_state(model.to_state()).predict(X) == model.predict(X)).all()
        assert model.contributions(X).sum(axis=1) + model.expected_value_ == pytest.approx(model.predict(X))
        if not options:
            assert model.to_sklearn().predict(X) == pytest.approx(model.predict(X))
