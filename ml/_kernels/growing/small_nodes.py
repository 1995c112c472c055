"""Squared-error splits of small nodes, which are most of the nodes in a deep tree.

A histogram of a few rows spends its time on mispredicted branches. Here each row in turn is the cut, and every row
is compared with it, for eight features at once and without a branch that depends on the data.
"""

from typing import Any, NamedTuple

import numpy as np

from ml._kernels.compiling import inline
from ml._kernels.growing.criteria import target_of
from ml._kernels.growing.gathering import LANE_NUMBERS, code_in, gather
from ml._kernels.growing.monotonic import keeps_order, sign_of
from ml._kernels.layout import (
    BATCH,
    MISSING,
    MISSING_LEFT,
    MISSING_RIGHT,
    WEIGHT,
    Node,
    Split,
    Table,
    TreeParams,
    Workspace,
    make_split,
)
from ml._kernels.simd import full, largest, load, store, unpack_bytes, where

GAIN, CODE = range(2)


@inline
def numeric_split(gain: float, feature: int, kind: int, low: int, high: int, n_left: float, n: float) -> Split:
    """The split halfway between two codes, given as the split's kind shifts them."""
    if kind == MISSING_LEFT and low == 0:  # the missing values alone: they always go right
        return make_split(gain, feature, MISSING_RIGHT, MISSING - 1, n - n_left)
    threshold = MISSING - 1 if high == MISSING and kind == MISSING_RIGHT else (low + high) // 2
    return make_split(gain, feature, kind, threshold, n_left)


@inline
def _load_rows(
    table: Table, params: TreeParams, work: Workspace, rows: np.ndarray, origin: float
) -> tuple[np.float32, np.float32]:
    """Copy weights and targets to single precision, which is enough once the targets are relative to one of them."""
    total_weight = total = np.float32(0)
    for i in range(len(rows)):
        work.small_rows[i, 0] = rows[i, WEIGHT]
        work.small_rows[i, 1] = rows[i, WEIGHT] * (target_of(table, params, rows, i) - origin) * params.scale
        total_weight += work.small_rows[i, 0]
        total += work.small_rows[i, 1]
    return total_weight, total


class _Sums(NamedTuple):
    """Of the rows that a cut sends left, lane by lane; or of the whole node."""

    rows: Any
    weight: Any
    target: Any


@inline
def _gain(params: TreeParams, node: Node, left: _Sums, total: _Sums, origin: float, signs: Any) -> Any:
    """A cut's gain times the node's weight, or -1 if it is not allowed."""
    excess, spread = left.target * total.weight - left.weight * total.target, left.weight * (total.weight - left.weight)
    gain = where(spread > 0, excess * excess / spread, 0)
    gain = where((left.rows >= params.min_leaf) & (total.rows - left.rows >= params.min_leaf), gain, -1)
    if node.min_weight:
        gain = where((left.weight >= node.min_weight) & (total.weight - left.weight >= node.min_weight), gain, -1)
    if len(params.monotonic):
        lower, upper = (node.lower - origin) * params.scale, (node.upper - origin) * params.scale
        ordered = keeps_order(signs, left.target, left.weight, total.target, total.weight, lower, upper)
        gain = where((signs == 0) | ordered, gain, -1)
    return gain


@inline
def _add_row(work: Workspace, i: int, code: Any, sums: _Sums) -> _Sums:
    goes_left = code >= load(work.small_codes, (i, 0))
    return _Sums(
        sums.rows + where(goes_left, full(np.float32(1)), 0),
        sums.weight + where(goes_left, full(work.small_rows[i, 0]), 0),
        sums.target + where(goes_left, full(work.small_rows[i, 1]), 0),
    )


@inline
def _try_cuts(
    params: TreeParams, work: Workspace, n: int, total: _Sums, node: Node, origin: float, signs: Any
) -> float:
    """Write each lane's best cut to `work.small_best`, and return the best gain times the node's weight.

    Cuts are tried in pairs, so that the sums of one need not wait for their own last additions.
    """
    zero = full(np.float32(0))
    best, best_code = zero - 1, zero
    for cut in range(0, n, 2):
        codes = load(work.small_codes, (cut, 0)), load(work.small_codes, (min(cut + 1, n - 1), 0))
        first = second = _Sums(zero, zero, zero)
        for i in range(n):
            first, second = _add_row(work, i, codes[0], first), _add_row(work, i, codes[1], second)
        best, best_code = _better(_gain(params, node, first, total, origin, signs), codes[0], best, best_code)
        best, best_code = _better(_gain(params, node, second, total, origin, signs), codes[1], best, best_code)
    store(work.small_best, (GAIN, 0), best)
    store(work.small_best, (CODE, 0), best_code)
    return largest(best)


@inline
def _better(gain: Any, code: Any, best: Any, best_code: Any) -> tuple[Any, Any]:
    """Of equal cuts, the lowest."""
    lowest = where(best_code > code, code, best_code)
    return where(gain > best, gain, best), where(gain > best, code, where(gain == best, lowest, best_code))


@inline
def search_small(
    table: Table, params: TreeParams, work: Workspace, rows: np.ndarray, node: Node, n_candidates: int, best: Split
) -> tuple[Split, bool]:
    """Improve on `best` with the first `n_candidates` candidate features, which are all numeric. Also tells
    whether any of them varies.
    """
    n, features, kinds, codes = len(rows), work.small_features, work.small_kinds, work.small_codes
    n_lanes = 0
    for k in range(n_candidates):
        features[n_lanes], kinds[n_lanes] = work.candidates[k], MISSING_RIGHT
        n_lanes += 1
        if table.has_missing[work.candidates[k]]:
            features[n_lanes], kinds[n_lanes] = work.candidates[k], MISSING_LEFT
            n_lanes += 1

    for lane in range(n_lanes if len(params.monotonic) else 0):
        work.small_signs[lane] = sign_of(params, features[lane])

    origin = target_of(table, params, rows, 0)
    total_weight, total = _load_rows(table, params, work, rows, origin)
    any_varies = False
    for first in range(0, n_lanes, BATCH):
        # Spare lanes hold a constant, or the first lane's feature again, which can only tie with it and lose.
        size = min(BATCH, n_lanes - first)
        gather(table, work, rows, features, first, size)
        differences = np.uint64(0)
        for i in range(1, n):
            differences |= work.words[np.uintp(i)] ^ work.words[0]
        for lane in range(size):
            work.constant_until[features[first + lane]] = 0 if code_in(differences, lane) else node.end
        if not differences:
            continue
        any_varies = True
        in_use = size > unpack_bytes(LANE_NUMBERS)
        shifts = where(in_use, load(kinds, (first,)), kinds[first])
        signs = where(in_use, load(work.small_signs, (first,)), work.small_signs[first])
        for i in range(n):
            shifted = unpack_bytes(work.words[i]) + shifts
            store(codes, (i, 0), where(shifted > MISSING, full(np.float32(0)), shifted))
        top = _try_cuts(params, work, n, _Sums(np.float32(n), total_weight, total), node, origin, signs)
        gain = np.float64(top) / total_weight
        if top >= 0 and gain > best.gain:
            winner = 0
            for lane in range(BATCH - 1, -1, -1):
                winner = lane if work.small_best[GAIN, lane] == top else winner
            low, high, n_left = int(work.small_best[CODE, winner]), MISSING, 0
            for i in range(n):
                code = int(codes[i, winner])
                high, n_left = min(high, code if code > low else MISSING), n_left + (code <= low)
            feature, kind = features[first + winner], kinds[first + winner]
            best = numeric_split(gain, feature, kind, low, high, n_left, n)
            if n == 2:  # nothing beats parting the only two rows
                break
    return best, any_varies
