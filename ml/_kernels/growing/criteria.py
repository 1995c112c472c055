"""The criteria: what a bin adds up, and how a cut is scored from those sums.

Most are built on one term. If a node has weight W and sum S, and its left part has w and s, the term is

    (s W - w S)² / (w (W - w) W)

- Squared error: w is the weight and s the weighted target. The term is the fall in the sum of squares.
- Gini: one term for each class, with s the weight of that class. Two classes need only one, which is squared error
  on a 0/1 target, and are grown as that.
- Several targets: one term for each, or for each class of each.
- Log-rank: one term for each cause, with s the events seen and w the events expected under the node's Nelson-Aalen
  hazard. The term is then the sum of (seen - expected)² / expected over both sides: the log-rank statistic with the
  Poisson variance, which needs no table of times per bin.

Entropy and Poisson deviance add up another term in the same way: seen · log(seen / expected) over both sides, where
the left sees s and expects S w / W.
"""

from typing import Any

import numpy as np

from ml._kernels.compiling import inline
from ml._kernels.layout import (
    CLASS,
    COUNT,
    EVENT,
    LANES,
    N_EVENTS,
    NUMBER,
    POISSON,
    SQUARES,
    SUM,
    VECTOR,
    WEIGHT,
    Table,
    TreeParams,
    Workspace,
    row_of,
)
from ml._kernels.simd import full, load, load_down, log, store, where


def bin_width(params: TreeParams) -> int:
    """How many sums a bin holds: the common lanes, then one per class or target, or two per competing cause."""
    extra = {CLASS: params.n_outputs, VECTOR: params.n_outputs, EVENT: 2 * (params.n_outputs - 1)}.get(params.target, 0)
    return LANES + -(-extra // LANES) * LANES


@inline
def _expected_lane(cause: int) -> int:
    """The lane of a cause's expected events. Those seen are in the next."""
    return WEIGHT if cause == 0 else LANES + 2 * (cause - 1)


@inline
def _term(left: np.ndarray, cut: int, last: int, lane: int) -> Any:
    total_weight, total = left[last, lane], left[last, lane + 1]
    weight = load_down(left, (cut, lane))
    excess = load_down(left, (cut, lane + 1)) * total_weight - weight * total
    spread = weight * (total_weight - weight) * total_weight
    return where(spread > 0.0, excess * excess / spread, 0.0)


@inline
def _squares(params: TreeParams, left: np.ndarray, cut: int, last: int) -> Any:
    total_weight = left[last, WEIGHT]
    weight = load_down(left, (cut, WEIGHT))
    squares = full(0.0)
    for lane in range(LANES, LANES + params.n_outputs):
        if left[last, lane] > 0 or params.target == VECTOR:
            excess = load_down(left, (cut, lane)) * total_weight - weight * left[last, lane]
            squares += excess * excess
    spread = weight * (total_weight - weight) * total_weight
    return where(spread > 0.0, squares / spread, 0.0)


@inline
def _deviance(params: TreeParams, left: np.ndarray, cut: int, last: int) -> Any:
    total_weight, weight = left[last, WEIGHT], load_down(left, (cut, WEIGHT))
    gain, allowed = full(0.0), weight > 0.0
    for output in range(params.n_outputs):
        lane = SUM if params.target == NUMBER else LANES + output
        total, seen = left[last, lane], load_down(left, (cut, lane))
        if params.target == NUMBER and output == 1:  # the other of two classes
            total, seen = total_weight - total, weight - seen
        if params.criterion == POISSON:  # a leaf may not predict 0
            allowed = allowed & (seen > 1e-12 * total) & (total - seen > 1e-12 * total)
        if total > 0:
            expected = weight * (total / total_weight)
            for _ in range(2):
                gain += where((seen > 0.0) & (expected > 0.0), seen * log(seen / expected), 0.0)
                seen, expected = total - seen, total - expected
    return where(allowed, where(gain > 0.0, gain, 0.0), -1.0)


@inline
def _both_reach(left: np.ndarray, cut: int, last: int, lane: int, minimum: float) -> Any:
    amount = load_down(left, (cut, lane))
    return (amount >= minimum) & (left[last, lane] - amount >= minimum)


@inline
def cut_gains(params: TreeParams, left: np.ndarray, cut: int, last: int, min_weight: float) -> Any:
    """The gains of four cuts from `cut` on, or -1 where a side is too small. `left[last]` holds the node's totals."""
    allowed = _both_reach(left, cut, last, COUNT, params.min_leaf)
    if params.target == EVENT:
        gain = full(0.0)
        for cause in range(params.n_outputs):
            gain += _term(left, cut, last, _expected_lane(cause)) * params.cause_weights[cause]
        return where(allowed & _both_reach(left, cut, last, N_EVENTS, params.min_events) & (gain > 0.0), gain, -1.0)
    allowed = allowed & _both_reach(left, cut, last, WEIGHT, min_weight)
    if params.criterion != SQUARES:
        return where(allowed, _deviance(params, left, cut, last), -1.0)
    if params.target != NUMBER:
        return where(allowed, _squares(params, left, cut, last), -1.0)
    return where(allowed, _term(left, cut, last, WEIGHT), -1.0)


@inline
def plain_gains(left: np.ndarray, cut: int, last: int, min_leaf: int) -> Any:
    """`cut_gains` for the commonest case: squared error of one number, with no limit on weights."""
    gains = _term(left, cut, last, WEIGHT)
    return gains if min_leaf == 1 else where(_both_reach(left, cut, last, COUNT, min_leaf), gains, -1.0)


@inline
def target_of(table: Table, params: TreeParams, rows: np.ndarray, i: int) -> float:
    """Only a regression's record does not show its row's target, which is then a cache miss away."""
    if params.target != NUMBER:
        return rows[i, SUM]
    return np.float64(rows[i, SUM] > 0) if params.n_outputs == 2 else table.target[row_of(rows, i)]


@inline
def is_pure(table: Table, params: TreeParams, rows: np.ndarray) -> bool:
    """Whether all of a node's rows have the same target."""
    first = target_of(table, params, rows, 0)
    same = 1
    while same < len(rows) and target_of(table, params, rows, same) == first:
        same += 1
    return same == len(rows)


@inline
def prepare_vectors(table: Table, params: TreeParams, work: Workspace, rows: np.ndarray) -> None:
    """Write each row's weighted targets to `work.addends`: for squares, relative to the first row's, to save digits."""
    first, relative = row_of(rows, 0), params.criterion == SQUARES
    for i in range(len(rows)):
        row, factor = row_of(rows, i), rows[i, WEIGHT] * params.scale
        store(work.addends, (i, 0), load(rows, (i, 0)))
        for k in range(params.n_outputs):
            work.addends[i, LANES + k] = factor * (table.vectors[row, k] - relative * table.vectors[first, k])


@inline
def prepare_log_rank(params: TreeParams, work: Workspace, rows: np.ndarray) -> None:
    """Write each row's seen and expected events to `work.addends`.

    The rows are in order of time, and their SUM lane holds their label, so the hazard takes one pass for each cause
    however many distinct times there are.
    """
    kinds = params.n_outputs + 1
    total_weight = 0.0
    for i in range(len(rows)):
        total_weight += rows[i, WEIGHT]
        work.addends[i, COUNT] = 1.0
    for cause in range(params.n_outputs):
        lane = np.uint32(_expected_lane(cause))
        at_risk, hazard, start = total_weight, 0.0, 0
        while start < len(rows):
            censored = np.floor(rows[start, SUM] / kinds) * kinds  # the lowest label of this time
            end, events, leaving = start, 0.0, 0.0
            while end < len(rows) and rows[end, SUM] < censored + kinds:
                happened = rows[end, SUM] == censored + cause + 1
                work.addends[end, lane + 1] = happened * rows[end, WEIGHT]
                if cause == 0:
                    work.addends[end, N_EVENTS] = happened
                events += happened * rows[end, WEIGHT]
                leaving += rows[end, WEIGHT]
                end += 1
            hazard += events / max(at_risk, leaving)
            at_risk -= leaving
            for i in range(start, end):
                work.addends[i, lane] = hazard * rows[i, WEIGHT]
            start = end
