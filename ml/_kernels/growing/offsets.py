"""Offsets: the place of each value among those of its bin, by which the grower can cut inside the bin.

Zooming in on offsets takes time, so each feature has a span of bins below which a node does it. That is small where
y is smooth within the bins, and large where it is not, as for a store or postal code whose every value has its own
mean. The two are told apart by von Neumann's test: whether rows that are neighbours by value are alike in y.
"""

from typing import Any

import numpy as np

from ml._kernels.binning import Bins
from ml._kernels.compiling import inline, kernel
from ml._kernels.layout import FINE, LEAF, OFFSETS, TreeArrays
from ml._kernels.threads import in_blocks

SMOOTH_SPAN, ROUGH_SPAN = 32, 224
HIDDEN_SHARE = 0.02  # a feature is rough if its bins hide this share of y's variance
HIDDEN_ERRORS = 3  # and that is this many standard errors
MAX_TESTED = 200_000  # rows; of more, only every so many bins are tested
NO_VALUE = 2**32


def rank_columns(
    bins: Bins, X: Any, y: np.ndarray, rows: np.ndarray, features: np.ndarray, n_threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """The offsets of some features of an array or a CSC matrix, among some `rows`, and the features' spans."""
    offsets, spans = np.empty((X.shape[0], len(features)), np.uint16), np.zeros(len(features))

    def rank(block: slice) -> None:
        for k in range(len(features))[block]:
            column = (
                X[:, features[k]].copy() if isinstance(X, np.ndarray) else X[:, features[k : k + 1]].toarray()[:, 0]
            )
            found = np.zeros(len(column), np.uint16)
            spans[k] = rank_column(column, y, rows, bins.edges[features[k]], found)
            offsets[:, k] = found

    in_blocks(rank, len(features), 64, n_threads if offsets.size > 50_000 else 1)
    return offsets, spans


def rank_column(values: np.ndarray, y: np.ndarray, rows: np.ndarray, edges: np.ndarray, offsets: np.ndarray) -> int:
    """Write the offsets of some `rows`. Returns the feature's span, or 0 if no bin has two distinct values."""
    pairs = np.empty(len(rows), np.int64)  # of value and row, which sort several times faster than by argsort
    pairs = pairs[: _pair(values, rows, pairs)]
    pairs.sort()
    return _spread_ranks(pairs, y, edges, offsets)


@inline
def _in_order(value: float) -> np.int64:
    """A float32 as an integer that sorts alike. The sum turns -0.0 into 0.0."""
    bits = np.int64(np.float32(value + np.float32(0)).view(np.int32))
    return bits ^ (bits >> 31) & 0x7FFFFFFF


@kernel
def _pair(values: np.ndarray, rows: np.ndarray, pairs: np.ndarray) -> int:
    n = 0
    for row in rows:
        if not np.isnan(values[row]):
            pairs[np.uintp(n)] = _in_order(values[row]) << 32 | row
            n += 1
    return n


@inline
def _sum_targets(pairs: np.ndarray, y: np.ndarray) -> tuple[float, float, float]:
    """The sum of y, of its squares, and of its squared steps from one row to the next."""
    last, total, squares, steps = np.float64(y[np.uint32(pairs[0])]), 0.0, 0.0, 0.0
    for pair in pairs:
        target = np.float64(y[np.uint32(pair)])
        last, total, squares, steps = target, total + target, squares + target**2, steps + (target - last) ** 2
    return total, squares, steps


@kernel
def _spread_ranks(pairs: np.ndarray, y: np.ndarray, edges: np.ndarray, offsets: np.ndarray) -> int:
    """Space each bin's distinct values evenly, and sum the squares of y that the test needs."""
    end, any_shared, every = 0, False, 1 + len(pairs) // MAX_TESTED
    n_tested, total, squares, hidden = 0, 0.0, 0.0, 0.0
    for code in range(len(edges)):
        start, n_values, highest, previous = end, 0, _in_order(edges[code]), NO_VALUE
        while end < len(pairs) and pairs[np.uintp(end)] >> 32 <= highest:
            n_values, previous = n_values + (pairs[np.uintp(end)] >> 32 != previous), pairs[np.uintp(end)] >> 32
            end += 1
        if n_values > 1:
            rank, step, previous, any_shared = -1, (OFFSETS << 16) // n_values, NO_VALUE, True
            for pair in pairs[start:end]:
                rank, previous = rank + (pair >> 32 != previous), pair >> 32
                offsets[np.uint32(pair)] = rank * step >> 16
        if n_values and code % every == 0:
            in_bin, squares_in_bin, steps = _sum_targets(pairs[start:end], y)
            n_tested, total, squares = n_tested + end - start, total + in_bin, squares + squares_in_bin
            if n_values > 1:  # in a random order, the squared steps would add up to twice the squared deviations
                hidden += squares_in_bin - in_bin**2 / (end - start) - steps / 2
    if not any_shared:
        return 0
    share = hidden / (squares - total**2 / n_tested)
    return ROUGH_SPAN if share > max(HIDDEN_SHARE, HIDDEN_ERRORS / np.sqrt(n_tested)) else SMOOTH_SPAN


def place_thresholds(arrays: TreeArrays, X: Any) -> TreeArrays:
    """The grower names two rows for each cut inside a bin. Put its threshold halfway between their values."""
    pairs = arrays.fine_threshold
    if not len(pairs):
        return arrays._replace(fine_threshold=np.empty(0, np.float32))
    splits = np.flatnonzero(arrays.kind != LEAF)
    features = arrays.feature[np.searchsorted(splits, np.flatnonzero(arrays.kind >= FINE))]
    low, high = X[pairs >> 32, features], X[pairs & 0xFFFFFFFF, features]
    middle = ((low.astype(np.float64) + high) / 2).astype(np.float32)
    return arrays._replace(fine_threshold=np.where(middle < high, middle, low))
