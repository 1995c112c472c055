"""Binning: each feature's values become one-byte codes, once, and trees are grown on and walked with the codes.

A feature with at most 255 distinct values loses nothing. Otherwise bins hold about equal numbers of rows, except
that a frequent value gets a bin to itself, and a thinly populated tail gets more than its rows alone would earn.
"""

import numpy as np

from ml._kernels.compiling import inline, kernel
from ml._kernels.layout import CODES, MISSING
from ml._kernels.simd import count, load
from ml._kernels.threads import in_blocks
from ml._kernels.trees import require

SORTED_AT_ONCE = 60_000  # values, on each thread
GROUP = 16  # a value is compared with 16 signposts, then with the 16 edges of one group
WIDTH_SHARE = 0.1  # the share of the cuts that is placed by distance rather than by rank


class Bins:
    """A row of `edges` holds a numeric feature's cuts, or a categorical one's values: ascending, then infinities."""

    def __init__(self, edges: np.ndarray, categorical: np.ndarray) -> None:
        self.edges = np.array(edges, np.float32, order="C")  # (features, CODES)
        self.categorical = np.array(categorical, bool)
        self.signposts = self.edges[:, GROUP - 1 :: GROUP].copy()  # the last edge of each group
        self.signposts[:, -1] = np.inf

    @classmethod
    def checked(cls, edges: np.ndarray, categorical: np.ndarray) -> "Bins":
        """Bins from a saved state."""
        edges, categorical = np.asarray(edges, np.float32), np.asarray(categorical, bool)
        require(categorical.ndim == 1 and edges.shape == (len(categorical), CODES), "the bins have the wrong shape")
        require((edges[:, :-1] <= edges[:, 1:]).all(), "the bins are out of order")
        return cls(edges, categorical)

    def __reduce__(self) -> tuple:
        used = np.isfinite(self.edges)
        return _unpickle_bins, (self.edges[used], used.sum(axis=1, dtype=np.uint8), self.categorical)


def _unpickle_bins(used: np.ndarray, counts: np.ndarray, categorical: np.ndarray) -> Bins:
    edges = np.full((len(counts), CODES), np.inf, np.float32)
    edges[np.arange(CODES) < counts[:, None]] = used
    return Bins(edges, categorical)


def find_bins(
    X: np.ndarray,
    categorical: np.ndarray,
    n_threads: int,
    rows: np.ndarray | slice = slice(None),
    max_bins: int = MISSING,
) -> tuple[Bins, np.ndarray]:
    """The bins for some `rows` of a float32 matrix, which may repeat, and which features have missing values there."""
    edges, has_missing = np.full((X.shape[1], CODES), np.inf, np.float32), np.zeros(X.shape[1], bool)

    def bin_features(features: slice) -> None:
        columns = X[rows, features].T.copy()
        columns.sort()  # NaN goes last
        has_missing[features] = np.isnan(columns[:, -1])
        _cut_columns(
            columns, max_bins - 1, np.empty(columns.shape[1], np.uint32), np.empty(columns.shape[1]), edges[features]
        )

    together = max(1, min(16, SORTED_AT_ONCE // len(X)))
    in_blocks(bin_features, X.shape[1], together, n_threads if X.size > 50_000 else 1)
    for feature in np.flatnonzero(categorical):  # past `max_bins` categories, the rarest count as missing
        column = X[rows, feature]
        values, counts = np.unique(column[np.isfinite(column)], return_counts=True)
        common = np.sort(values[np.argsort(-counts, kind="stable")[:max_bins]])
        edges[feature] = np.pad(common, (0, CODES - len(common)), constant_values=np.inf)
    return Bins(edges, categorical), has_missing


@inline
def _count_distinct(column: np.ndarray, counts: np.ndarray) -> tuple[int, int]:
    """Move a sorted column's distinct finite values to its front. Returns their number, and that of their rows."""
    n_values = n_rows = 0
    for value in column:
        if np.isfinite(value):
            if n_values == 0 or value != column[n_values - 1]:
                column[n_values], counts[n_values] = value, 0
                n_values += 1
            counts[n_values - 1] += 1
            n_rows += 1
    return n_values, n_rows


@inline
def _find_step(claims: np.ndarray, max_cuts: int) -> float:
    """The step at which the claims, each capped at one step, add up to all the cuts."""
    step, n_capped = np.inf, -1
    while True:
        capped, rest = 0, 0.0
        for claim in claims:
            capped += claim >= step
            rest += claim * (claim < step)
        if capped <= n_capped or capped >= max_cuts:
            return step
        step, n_capped = rest / (max_cuts - capped), capped


@inline
def _between(low: float, high: float) -> np.float32:
    middle = np.float32(low / 2 + high / 2)
    return middle if middle < high else np.float32(low)


@kernel
def _cut_columns(columns: np.ndarray, max_cuts: int, counts: np.ndarray, claims: np.ndarray, edges: np.ndarray) -> None:
    """Each gap between neighbouring values has a claim to a cut, and cuts fall at equal steps of the summed claims.

    A claim is capped at one step, which hands what a frequent value cannot use to the others.
    """
    for feature in range(len(columns)):
        values = columns[feature]
        n_values, n_rows = _count_distinct(values, counts)
        if n_values <= max_cuts + 1:
            for gap in range(n_values - 1):
                edges[feature, gap] = _between(values[gap], values[gap + 1])
            continue
        per_row = (1 - WIDTH_SHARE) / (2 * n_rows)
        per_width = WIDTH_SHARE / (np.float64(values[n_values - 1]) - values[0])
        for gap in range(n_values - 1):
            width = np.float64(values[gap + 1]) - values[gap]
            claims[gap] = per_row * (counts[gap] + counts[gap + 1]) + per_width * width
        step = _find_step(claims[: n_values - 1], max_cuts)
        n_cuts, owed = 0, step / 2
        for gap in range(n_values - 1):
            owed += min(claims[gap], step)
            if owed >= step and n_cuts < max_cuts:
                edges[feature, n_cuts] = _between(values[gap], values[gap + 1])
                n_cuts, owed = n_cuts + 1, owed - step


def encode(bins: Bins, X: np.ndarray, n_threads: int = 1) -> np.ndarray:
    """The codes of a C-ordered float32 matrix. A category that was not seen in training counts as missing."""
    if X.shape[1] != len(bins.edges):
        raise ValueError(f"X has {X.shape[1]} features, but the bins were found for {len(bins.edges)}.")
    codes = np.empty(X.shape, np.uint8)
    X = X.view()
    X.setflags(write=False)  # always, or numba would compile the kernel once for each kind of array
    tables = (bins.edges, bins.signposts, bins.categorical)
    if X.size < 200_000:
        infinite = _encode(*tables, X, codes)
    else:
        infinite = any(in_blocks(lambda rows: _encode(*tables, X[rows], codes[rows]), len(X), 16_384, n_threads))
    if infinite:
        raise ValueError("Input X contains infinity or a value too large for float32. Use NaN for a missing value.")
    return codes


@inline
def _below(edges: np.ndarray, feature: int, first: int, value: float) -> int:
    """How many of the 16 edges from the `first` on are less than `value`."""
    return count(value > load(edges, (feature, first))) + count(value > load(edges, (feature, first + GROUP // 2)))


@kernel
def _encode(
    edges: np.ndarray, signposts: np.ndarray, categorical: np.ndarray, X: np.ndarray, codes: np.ndarray
) -> bool:
    infinite = False
    for start in range(0, len(X), 16):  # few enough rows to stay in the cache while each feature takes its turn
        values, block = X[start : start + 16], codes[start : start + 16]
        for feature in range(X.shape[1]):
            is_categorical = categorical[feature]
            for i in range(len(values)):
                value = values[i, feature]
                first = GROUP * _below(signposts, feature, 0, value)
                code = first + _below(edges, feature, first, value)
                known = edges[feature, code & 255] == value if is_categorical else value == value
                block[i, feature] = code | (0 if known else MISSING)
                infinite |= abs(value) == np.inf
    return infinite
