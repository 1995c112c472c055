"""Binning a sparse matrix without making its floats dense. The codes are dense, at one byte a value."""

from typing import Any

import numpy as np

from ml._kernels import binning
from ml._kernels.binning import Bins
from ml._kernels.layout import MISSING

DENSE_AT_ONCE = 2_000_000  # values


def find_bins(
    X: Any, categorical: np.ndarray, n_threads: int, rows: np.ndarray | slice, max_bins: int = MISSING
) -> tuple[Bins, np.ndarray]:
    """As `binning.find_bins`, a few columns at a time."""
    X, step = X.tocsc(), max(n_threads, DENSE_AT_ONCE // X.shape[0])
    blocks = [slice(first, first + step) for first in range(0, X.shape[1], step)]
    found = [
        binning.find_bins(X[:, block].toarray(), categorical[block], n_threads, rows, max_bins) for block in blocks
    ]
    edges = np.concatenate([bins.edges for bins, _ in found])
    return Bins(edges, categorical), np.concatenate([has_missing for _, has_missing in found])


def encode(bins: Bins, X: Any, n_threads: int) -> np.ndarray:
    """As `binning.encode`, for a CSR matrix with no repeated entry and no infinity."""
    codes = np.repeat(binning.encode(bins, np.zeros((1, X.shape[1]), np.float32)), X.shape[0], axis=0)
    entries = X.tocoo()
    features, values, found = entries.col, entries.data, np.zeros(X.nnz, np.uint8)
    for step in (128, 64, 32, 16, 8, 4, 2, 1):  # a binary search for all the entries at once
        found += np.uint8(step) * (bins.edges[features, found + (step - 1)] < values)
    known = np.where(bins.categorical[features], bins.edges[features, found] == values, ~np.isnan(values))
    codes[entries.row, features] = np.where(known, found, MISSING)
    return codes
