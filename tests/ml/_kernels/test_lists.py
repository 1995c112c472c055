"""Wide tables, whose mostly empty features the grower holds only as lists."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import ml
from tests.ml._kernels.test_splitting import GAINS, assert_best_splits
from tests.ml.samples import SEVERAL, TASKS, forest, output, sample, target


@pytest.fixture(autouse=True)
def every_table_is_wide(monkeypatch):
    for module in ("ml._kernels.growing.table", "ml.forest.out_of_bag"):
        monkeypatch.setattr(f"{module}.WIDE", 4)
    monkeypatch.setattr("ml._kernels.sparse.DENSE_AT_ONCE", 2000)


def words(task, n_rows, n_words=25):
    """One full column, and counts that are mostly 0: some negative, some missing."""
    random = np.random.default_rng(0)
    counts = random.choice([0, 1, 2, -1, np.nan], (n_rows, n_words), p=[0.96, 0.015, 0.01, 0.01, 0.005])
    X, _ = sample(task, n_rows)
    X[:, 0] = 2 * np.nansum(counts[:, ::2], axis=1)
    return np.column_stack([counts, X[:, 2]]).astype(np.float32), target(task, X)


@pytest.mark.parametrize("task", TASKS)
def test_splits_are_the_best(task):
    X, y = words(task, 250)
    model = forest(task, 1, max_features=None, max_depth=5).fit(sparse.csr_array(X), y)
    assert_best_splits(model, X, y, model.in_bag_counts(0) * 1.0, GAINS[task])


@pytest.mark.parametrize("task", TASKS + SEVERAL)
def test_dense_and_sparse_give_one_model(task):
    X, y = words(task, 1500)
    dense, thin = (
        forest(task, 25, oob_score=True, categorical_features=[1]).fit(each, y) for each in (X, sparse.csr_array(X))
    )
    assert (output(thin, sparse.csr_array(X)) == output(dense, X)).all() and thin.oob_score_ == dense.oob_score_
    assert (thin.oob_error_curve(X, y) == dense.oob_error_curve(sparse.csr_array(X), y)).all()
    with pytest.raises(ValueError, match="training rows"):
        thin.oob_error_curve(X[::-1], y)


@pytest.mark.parametrize("engine", ["own", "sklearn"])
def test_a_listed_feature_with_many_values_is_cut_inside_its_bins(engine):
    random = np.random.default_rng(0)
    X = sparse.random_array((20_000, 6), density=0.05, rng=random, dtype=np.float32).tocsr()
    y = np.sin(1e5 * X.toarray()).sum(axis=1)
    model = ml.RandomForestRegressor(1, bootstrap=False, tree_engine=engine).fit(X, y)
    assert len(model._trees.arrays.fine_threshold) and model.predict(X) == pytest.approx(y, abs=1e-6)


def test_memory_follows_the_non_zeros():
    X = sparse.random_array((40_000, 5000), density=0.0002, rng=np.random.default_rng(0), dtype=np.float32).tocsr()
    model = forest("two classes", 1, max_depth=3)
    model.fit(X[:100], np.arange(100) % 2).predict(X[:10])
    tracemalloc.start()
    model.fit(X, np.arange(40_000) % 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40_000 * 5000 / 5
