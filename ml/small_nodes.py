"""Squared-error splits of small nodes, which are most of the nodes in a deep tree.

A histogram of a few rows spends its time on mispredicted branches. Here each row in turn is the cut, and every row
is compared with it, for eight features at once and without a branch that depends on the data.
"""

import numpy as np

from ml.compiling import inline
from ml.layout import MISSING, MISSING_LEFT, MISSING_RIGHT, ROW, SMALL_BATCH, WEIGHT, Rules, Split, Table, Workspace
from ml.simd import full, largest, load, store, where

GAIN, CODE, N_LEFT = range(3)
FEATURE, KIND = range(2)


@inline
def numeric_split(gain: float, feature: int, kind: int, low: int, high: int, n_left: int) -> Split:
    """The split halfway between two codes, given as the split's kind shifts them."""
    threshold = MISSING - 1 if high == MISSING and kind == MISSING_RIGHT else (low + high) // 2
    return Split(np.float64(gain), np.int64(feature), np.int64(kind), np.int64(threshold), np.int64(n_left))


@inline
def _load_rows(table: Table, rules: Rules, work: Workspace, rows: np.ndarray) -> tuple[float, float]:
    """Copy weights and targets to single precision, which is enough once the targets are relative to one of them."""
    origin = table.target[np.uint32(rows[0, ROW])]
    total_weight = total = np.float32(0)
    for i in range(len(rows)):
        work.small_rows[i, 0] = rows[i, WEIGHT]
        work.small_rows[i, 1] = rows[i, WEIGHT] * (table.target[np.uint32(rows[i, ROW])] - origin) * rules.scale
        total_weight += work.small_rows[i, 0]
        total += work.small_rows[i, 1]
    return total_weight, total


@inline
def _try_cuts(rules: Rules, work: Workspace, n: int, total_weight: float, total: float, min_weight: float) -> float:
    """Write each lane's best cut to `work.small_best`, and return the best gain times the node's weight."""
    zero = full(np.float32(0))
    best, best_code, best_count = zero - 1, zero, zero
    for cut in range(n):
        code = load(work.small_codes, (cut, 0))
        count = weight = left = zero
        for i in range(n):
            goes_left = code >= load(work.small_codes, (i, 0))
            count += where(goes_left, zero + 1, 0)
            weight += where(goes_left, full(work.small_rows[i, 0]), 0)
            left += where(goes_left, full(work.small_rows[i, 1]), 0)
        excess, spread = left * total_weight - weight * total, weight * (total_weight - weight)
        gain = where(spread > 0, excess * excess / spread, 0)
        allowed = (count >= rules.min_leaf) & (n - count >= rules.min_leaf)
        allowed = allowed & (weight >= min_weight) & (total_weight - weight >= min_weight)
        better = allowed & ((gain > best) | ((gain == best) & (best_code > code)))
        best = where(better, gain, best)
        best_code = where(better, code, best_code)
        best_count = where(better, count, best_count)
    store(work.small_best, (GAIN, 0), best)
    store(work.small_best, (CODE, 0), best_code)
    store(work.small_best, (N_LEFT, 0), best_count)
    return largest(best)


@inline
def search_small(
    table: Table, rules: Rules, work: Workspace, rows: np.ndarray, n_candidates: int, min_weight: float, best: Split
) -> Split:
    """Improve on `best` with the first `n_candidates` candidate features, which are all numeric."""
    n, lanes, codes = len(rows), work.small_lanes, work.small_codes
    n_lanes = 0
    for k in range(n_candidates):
        feature = work.candidates[k]
        lanes[n_lanes, FEATURE], lanes[n_lanes, KIND] = feature, MISSING_RIGHT
        lanes[n_lanes + 1, FEATURE], lanes[n_lanes + 1, KIND] = feature, MISSING_LEFT
        n_lanes += 1 + table.has_missing[feature]
    for spare in range(n_lanes, n_lanes + SMALL_BATCH):  # a repeated lane can only tie, and the first one wins
        lanes[spare, FEATURE], lanes[spare, KIND] = lanes[0, FEATURE], MISSING_RIGHT

    total_weight, total = _load_rows(table, rules, work, rows)
    for first in range(0, n_lanes, SMALL_BATCH):
        for i in range(n):
            row = np.uint32(rows[i, ROW])
            for lane in range(SMALL_BATCH):
                at = np.uintp(first + lane)
                codes[i, lane] = np.uint8(table.codes[row, lanes[at, FEATURE]] + lanes[at, KIND])
        top = _try_cuts(rules, work, n, total_weight, total, min_weight)
        gain = np.float64(top) / total_weight
        if top >= 0 and gain > best.gain:
            winner = 0
            for lane in range(SMALL_BATCH - 1, -1, -1):
                winner = lane if work.small_best[GAIN, lane] == top else winner
            low, high = np.int64(work.small_best[CODE, winner]), MISSING
            for i in range(n):
                code = np.int64(codes[i, winner])
                high = min(high, code if code > low else MISSING)
            feature, kind = lanes[first + winner, FEATURE], lanes[first + winner, KIND]
            best = numeric_split(gain, feature, kind, low, high, work.small_best[N_LEFT, winner])
            if n == 2:  # nothing beats parting the only two rows
                break
    return best
