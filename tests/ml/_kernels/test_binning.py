import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ml._kernels.binning import encode, find_bins
from ml._kernels.layout import MISSING


def binned(column, categorical=False):
    X = np.array(column, np.float32).reshape(-1, 1)
    bins, _ = find_bins(X, np.array([categorical]), 1)
    return bins, encode(bins, X)[:, 0]


@settings(deadline=None)  # the first example may wait for the compiler
@given(arrays(np.float32, st.integers(1, 200), elements=st.floats(width=32, allow_infinity=False)))
def test_few_values_lose_nothing(column):
    known = ~np.isnan(column)
    codes = binned(column)[1]
    assert codes[known].tolist() == np.unique(column[known], return_inverse=True)[1].tolist()
    assert (codes[~known] == MISSING).all()


def test_neighbouring_floats_are_told_apart():
    assert binned(np.float32(1) + np.finfo(np.float32).eps * np.arange(4))[1].tolist() == [0, 1, 2, 3]


def test_codes_are_a_search_of_the_edges_on_any_number_of_threads():
    X = np.random.default_rng(0).lognormal(size=(70_000, 3)).astype(np.float32)
    bins, has_missing = find_bins(X, np.zeros(3, bool), 2)
    expected = np.column_stack([np.searchsorted(edges, column) for edges, column in zip(bins.edges, X.T, strict=True)])
    assert not has_missing.any()
    assert (encode(bins, X, 1) == expected).all() and (encode(bins, X, 3) == expected).all()


def test_many_values_use_every_bin_and_none_is_crowded():
    sizes = np.bincount(binned(np.random.default_rng(0).normal(size=50_000))[1])
    assert len(sizes) == 255 and sizes.min() > 0 and sizes.max() < 1.2 * 50_000 / 255


def test_a_frequent_value_has_a_bin_to_itself():
    random = np.random.default_rng(0)
    amounts = np.append(random.uniform(0, 35_000, 20_000), np.repeat(np.arange(1, 35) * 1000, 500))
    codes = binned(amounts)[1]
    assert not set(codes[:20_000]) & set(codes[20_000:])
    assert codes.max() >= 250


def test_a_thin_tail_gets_more_bins_than_its_rows_earn():
    column = np.sort(np.random.default_rng(0).lognormal(0, 1, 100_000))
    assert len(set(binned(column)[1][-400:])) >= 10


def test_unseen_and_surplus_categories_count_as_missing():
    bins, codes = binned([*range(300), *range(45, 300)], categorical=True)
    assert (codes[:45] == MISSING).all() and codes[45:300].tolist() == list(range(255))
    assert (encode(bins, np.array([[-1], [45.5], [1e30], [np.nan]], np.float32)) == MISSING).all()


def test_a_matrix_of_another_width_is_refused():
    with pytest.raises(ValueError, match="2 features"):
        encode(binned([1, 2])[0], np.zeros((1, 2), np.float32))
