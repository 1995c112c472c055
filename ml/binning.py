"""Binning: each feature's values become one-byte codes, once, and trees are grown on and walked with the codes.

A feature with at most 255 distinct values loses nothing. Otherwise bins hold about equal numbers of rows, except
that a frequent value gets a bin to itself, and a thinly populated tail gets more than its rows alone would earn.
"""

from typing import NamedTuple

import numpy as np

from ml.compiling import inline, kernel
from ml.layout import CODES, MISSING
from ml.threads import in_blocks, run_all

WIDTH_SHARE = 0.1  # the share of the cuts that is placed by distance rather than by rank


class Bins(NamedTuple):
    """A row of `edges` holds a numeric feature's cuts, or a categorical one's values: ascending, then infinities."""

    edges: np.ndarray  # float32 (features, CODES)
    categorical: np.ndarray  # bool per feature


def find_bins(X: np.ndarray, categorical: np.ndarray, n_threads: int) -> Bins:
    edges = np.full((X.shape[1], CODES), np.inf, np.float32)

    def bin_feature(feature: int) -> None:
        column = X[:, feature]
        values, counts = np.unique(column[np.isfinite(column)], return_counts=True)
        if categorical[feature]:  # past 255 categories, the rarest count as missing
            found = np.sort(values[np.argsort(-counts, kind="stable")[:MISSING]])
        else:
            found = _cuts(values, counts)
        edges[feature, : len(found)] = found

    run_all(bin_feature, range(X.shape[1]), n_threads if len(X) > 20_000 else 1)
    return Bins(edges, categorical)


def _cuts(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Up to 254 cuts, each halfway between two neighbouring values."""
    gaps = np.arange(len(values) - 1)
    if len(values) > MISSING:
        # Each gap between neighbours has a claim to a cut. Cuts fall at equal steps of the summed claims, and
        # capping a claim at one step hands what a frequent value cannot use to the others.
        widths = np.diff(values.astype(np.float64))
        claims = (1 - WIDTH_SHARE) * (counts[:-1] + counts[1:]) / (2 * counts.sum())
        claims += WIDTH_SHARE * widths / widths.sum()
        n_cuts = MISSING - 1
        greatest = np.sort(np.partition(claims, -n_cuts)[-n_cuts:])[::-1]
        step = ((claims.sum() - np.cumsum(greatest) + greatest) / np.arange(n_cuts, 0, -1)).min()
        summed = np.cumsum(np.minimum(claims, step))
        gaps = np.unique(np.searchsorted(summed, (np.arange(n_cuts) + 0.5) * summed[-1] / n_cuts))
    low, high = values[gaps], values[gaps + 1]
    middle = low / 2 + high / 2
    return np.where((low <= middle) & (middle < high), middle, low)


def encode(bins: Bins, X: np.ndarray, n_threads: int = 1) -> np.ndarray:
    """The codes of a C-ordered float32 matrix. A category that was not seen in training counts as missing."""
    if X.shape[1] != len(bins.edges):
        raise ValueError(f"X has {X.shape[1]} features, but the bins were found for {len(bins.edges)}.")
    codes = np.empty(X.shape, np.uint8)
    X = X.view()
    X.setflags(False)  # always read-only, or numba would compile the kernel once for each kind of array
    if X.size < 200_000:
        infinite = _encode(bins.edges, bins.categorical, X, codes)
    else:
        infinite = any(in_blocks(lambda rows: _encode(*bins, X[rows], codes[rows]), len(X), 16_384, n_threads))
    if infinite:
        raise ValueError("Input X contains infinity or a value too large for float32. Use NaN for a missing value.")
    return codes


@inline
def _edges_below(edges: np.ndarray, feature: int, value: float) -> np.uint64:
    """A binary search without branches."""
    count = np.uint64(0)
    for shift in range(7, -1, -1):
        step = np.uint64(1 << shift)
        count += step * np.uint64(edges[feature, count + step - np.uint64(1)] < value)
    return count


@kernel
def _encode(edges: np.ndarray, categorical: np.ndarray, X: np.ndarray, codes: np.ndarray) -> bool:
    infinite = False
    for start in range(0, len(X), 64):  # few enough rows to stay in the cache while each feature takes its turn
        for feature in range(X.shape[1]):
            for i in range(start, min(start + 64, len(X))):
                value = X[np.uintp(i), feature]
                code = _edges_below(edges, feature, value)
                known = edges[feature, code] == value if categorical[feature] else value == value
                codes[np.uintp(i), feature] = code if known else np.uint64(MISSING)
                infinite |= abs(value) == np.inf
    return infinite
