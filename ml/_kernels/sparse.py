"""Binning a sparse matrix, in time that follows its non-zeros, and handing it to the kernels in dense blocks."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ml._kernels import binning
from ml._kernels.binning import Bins, code_of
from ml._kernels.compiling import kernel
from ml._kernels.layout import CODES, MISSING
from ml._kernels.threads import in_blocks

DENSE_AT_ONCE = 500_000  # values: their codes stay in a core's own cache


def _flip_negatives(bits: np.ndarray) -> np.ndarray:
    """Turns the bits of float32 into int32 that sort as the floats do, and back."""
    return bits ^ (bits >> 31) & 0x7FFFFFFF


def find_bins(
    X: Any, categorical: np.ndarray, n_threads: int, rows: np.ndarray | slice, max_bins: int = MISSING
) -> tuple[Bins, np.ndarray]:
    """As `binning.find_bins`, for a CSR matrix with no repeated entry. One 0 stands for all that a column omits."""
    X = X[rows]
    sizes = np.bincount(X.indices, minlength=X.shape[1])
    omitted = X.shape[0] - sizes
    keys = np.append(
        (X.indices.astype(np.int64) << 32) + _flip_negatives(X.data.view(np.int32)), np.flatnonzero(omitted) << 32
    )
    keys.sort()
    values, starts = _flip_negatives(keys.astype(np.int32)).view(np.float32), np.cumsum([0, *sizes + (omitted > 0)])
    edges = np.full((X.shape[1], CODES), np.inf, np.float32)
    binning.cut_columns(values, starts, np.maximum(omitted - 1, 0), max_bins, edges)
    by_column = X.tocsc() if categorical.any() else X
    for feature in np.flatnonzero(categorical):
        edges[feature] = binning.commonest(by_column[:, [feature]].toarray(), max_bins)
    return Bins(edges, categorical), np.bincount(X.indices[np.isnan(X.data)], minlength=X.shape[1]) > 0


def encode_entries(bins: Bins, features: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The code of each float32 value, given its feature."""
    if np.isinf(values).any():
        raise ValueError(binning.INFINITE)
    codes = np.empty(len(values), np.uint8)
    _encode_entries(bins.edges, bins.signposts, bins.categorical, features.astype(np.uint32), values.copy(), codes)
    return codes


@kernel
def _encode_entries(
    edges: np.ndarray,
    signposts: np.ndarray,
    categorical: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    codes: np.ndarray,
) -> None:
    for i in range(len(values)):
        codes[i] = code_of(edges, signposts, features[i], categorical[features[i]], values[i])


def _zeros(bins: Bins, n_rows: int) -> np.ndarray:
    return np.repeat(binning.encode(bins, np.zeros((1, len(bins.edges)), np.float32)), n_rows, axis=0)


def encode(bins: Bins, X: Any, n_threads: int) -> np.ndarray:
    """As `binning.encode`, for a CSR matrix with no repeated entry. The codes are dense, at one byte a value."""
    codes, entries = _zeros(bins, X.shape[0]), X.tocoo()
    codes[entries.row, entries.col] = encode_entries(bins, entries.col, entries.data)
    return codes


def encode_any(bins: Bins, X: Any, n_threads: int) -> np.ndarray:
    return (binning.encode if isinstance(X, np.ndarray) else encode)(bins, X, n_threads)


def map_blocks(
    bins: Bins, X: Any, function: Callable[[np.ndarray, np.ndarray, slice], np.ndarray], n_threads: int
) -> np.ndarray:
    """Join `function(codes, values, rows)` over dense blocks of a CSR matrix's rows."""
    size = max(1, DENSE_AT_ONCE // X.shape[1])

    def run(rows: slice) -> list[np.ndarray]:
        first, last, _ = rows.indices(X.shape[0])
        codes, results = _zeros(bins, min(size, last - first)), []
        values, zero_codes = np.zeros(codes.shape, np.float32), codes[0].copy()
        for start in range(first, last, size):
            n = min(size, last - start)
            entries = slice(X.indptr[start], X.indptr[start + n])
            features, data = X.indices[entries], X.data[entries]
            places = np.repeat(X.shape[1] * np.arange(n), np.diff(X.indptr[start : start + n + 1])) + features
            codes.ravel()[places], values.ravel()[places] = encode_entries(bins, features, data), data
            results.append(function(codes[:n], values[:n], slice(start, start + n)))
            codes.ravel()[places], values.ravel()[places] = zero_codes[features], 0
        return results

    parts = in_blocks(run, X.shape[0], 200 * size, n_threads if X.shape[0] > 64 else 1)
    return np.concatenate([result for results in parts for result in results])
