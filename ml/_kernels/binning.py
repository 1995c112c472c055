"""Binning: each feature's values become one-byte codes, once, and trees are grown on and walked with the codes.

A feature with at most 255 distinct values loses nothing. Otherwise bins hold about equal numbers of rows, except
that a frequent value gets a bin to itself, and a thinly populated tail gets more than its rows alone would earn.
The forests can still cut inside a bin: see `growing.gathering`.
"""

import numpy as np

from ml._kernels.compiling import inline, kernel, read_only
from ml._kernels.layout import CODES, MISSING
from ml._kernels.simd import aligned, count, count_below, load
from ml._kernels.threads import in_blocks
from ml._kernels.trees import require

SORTED_AT_ONCE = 60_000  # values, on each thread
GROUP = 16  # a value is compared with 16 signposts, then with the 16 edges of one group
WIDTH_SHARE = 0.1  # the share of the cuts that is placed by distance rather than by rank
INFINITE = "Input X contains infinity or a value too large for float32. Use NaN for a missing value."


class Bins:
    """A row of `edges` holds a numeric feature's cuts, or a categorical one's values: ascending, then infinities."""

    def __init__(self, edges: np.ndarray, categorical: np.ndarray) -> None:
        self.edges = aligned(len(edges), CODES, dtype=np.float32)
        self.edges[:] = edges
        self.categorical = np.array(categorical, bool)
        self.signposts = aligned(len(edges), GROUP, dtype=np.float32)
        self.signposts[:] = self.edges[:, GROUP - 1 :: GROUP]  # the last edge of each group
        self.signposts[:, -1] = np.inf

    @classmethod
    def checked(cls, edges: np.ndarray, categorical: np.ndarray) -> "Bins":
        """Bins from a saved state."""
        edges, categorical = np.asarray(edges, np.float32), np.asarray(categorical, bool)
        require(categorical.ndim == 1 and edges.shape == (len(categorical), CODES), "the bins have the wrong shape")
        require((edges[:, :-1] <= edges[:, 1:]).all(), "the bins are out of order")
        return cls(edges, categorical)

    def of(self, features: np.ndarray | slice) -> "Bins":
        return Bins(self.edges[features], self.categorical[features])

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
        columns = X[:, features].T
        columns = columns[:, rows].copy() if isinstance(rows, slice) else columns.take(rows, axis=1)
        columns.sort()  # NaN goes last
        has_missing[features] = np.isnan(columns[:, -1])
        starts = columns.shape[1] * np.arange(len(columns) + 1)
        cut_columns(columns.ravel(), starts, np.zeros(len(columns), np.int64), max_bins, edges[features])

    together = max(1, min(16, SORTED_AT_ONCE // len(X)))
    in_blocks(bin_features, X.shape[1], together, n_threads if X.size > 50_000 else 1)
    for feature in np.flatnonzero(categorical):
        edges[feature] = commonest(X[rows, feature], max_bins)
    return Bins(edges, categorical), has_missing


def commonest(column: np.ndarray, max_bins: int) -> np.ndarray:
    """A categorical feature's row of edges. Past `max_bins` categories, the rarest count as missing."""
    values, counts = np.unique(column[np.isfinite(column)], return_counts=True)
    common = np.sort(values[np.argsort(-counts, kind="stable")[:max_bins]])
    return np.pad(common, (0, CODES - len(common)), constant_values=np.inf)


def cut_columns(
    columns: np.ndarray, starts: np.ndarray, more_zeros: np.ndarray, max_bins: int, edges: np.ndarray
) -> None:
    """Fill `edges` from sorted columns laid end to end, which it overwrites. A column's 0 may stand for more zeros."""
    longest = np.diff(starts).max()
    _cut_columns(columns, starts, more_zeros, max_bins - 1, np.empty(longest, np.uint32), np.empty(longest), edges)


@inline
def _count_distinct(column: np.ndarray, more_zeros: int, counts: np.ndarray) -> tuple[int, int]:
    """Move a sorted column's distinct finite values to its front. Returns their number, and that of their rows."""
    n_values, n_rows, run, last = 0, 0, 0, np.float32(np.nan)
    for value in column:
        if np.isfinite(value):
            run = run + 1 if value == last else 1
            n_values += value != last
            column[np.uintp(n_values - 1)], counts[np.uintp(n_values - 1)] = value, run + more_zeros * (value == 0)
            n_rows, last = n_rows + 1, value
    return n_values, n_rows + more_zeros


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
def _cut_columns(
    columns: np.ndarray,
    starts: np.ndarray,
    more_zeros: np.ndarray,
    max_cuts: int,
    counts: np.ndarray,
    claims: np.ndarray,
    edges: np.ndarray,
) -> None:
    """Each gap between neighbouring values has a claim to a cut, and cuts fall at equal steps of the summed claims.

    A claim is capped at one step, which hands what a frequent value cannot use to the others.
    """
    for feature in range(len(edges)):
        values = columns[starts[feature] : starts[feature + 1]]
        n_values, n_rows = _count_distinct(values, more_zeros[feature], counts)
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
    X = read_only(X)
    tables = (bins.edges, bins.signposts, bins.categorical)
    if X.size < 200_000:
        infinite = encode_rows(*tables, X, codes)
    else:
        infinite = any(in_blocks(lambda rows: encode_rows(*tables, X[rows], codes[rows]), len(X), 16_384, n_threads))
    if infinite:
        raise ValueError(INFINITE)
    return codes


@inline
def _search(edges: np.ndarray, signposts: np.ndarray, feature: int, value: float) -> int:
    first = GROUP * count_below(signposts, (feature, 0), value)
    return first + count_below(edges, (feature, first), value)


@inline
def _mark_missing(values: np.ndarray, codes: np.ndarray) -> bool:
    """Apart from the search, so that it is done in vectors. Returns whether a value is infinite."""
    infinite = False
    for i in range(len(values)):
        codes[i] |= np.uint8(MISSING * (values[i] != values[i]))
        infinite |= abs(values[i]) == np.inf
    return infinite


@inline
def code_of(edges: np.ndarray, signposts: np.ndarray, feature: int, is_categorical: bool, value: float) -> int:
    code = _search(edges, signposts, feature, value)
    known = edges[feature, code & 255] == value if is_categorical else value == value
    return code | (0 if known else MISSING)


@kernel
def encode_rows(
    edges: np.ndarray, signposts: np.ndarray, categorical: np.ndarray, X: np.ndarray, codes: np.ndarray
) -> bool:
    infinite = False
    for start in range(0, len(X), 64):  # few enough rows to stay in the cache while each feature takes its turn
        values, block = X[start : start + 64], codes[start : start + 64]
        for feature in range(X.shape[1]):
            if categorical[feature]:
                for i in range(len(values)):
                    block[i, feature] = code_of(edges, signposts, feature, True, values[i, feature])
            elif edges[feature, GROUP // 2] == np.inf:
                few = load(edges, (feature, 0))
                for i in range(len(values)):
                    block[i, feature] = count(values[i, feature] > few)
            else:
                for i in range(len(values)):
                    block[i, feature] = _search(edges, signposts, feature, values[i, feature])
        infinite |= _mark_missing(values.reshape(values.size), block.reshape(block.size))
    return infinite
