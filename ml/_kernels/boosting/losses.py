"""Each row's gradient, Hessian and loss at its score so far, four rows at a time.

The losses are scikit-learn's: half the squared error or deviance, less any term that the score does not change.
"""

import math
from typing import Any

import numpy as np

from ml._kernels.boosting.layout import (
    ABSOLUTE,
    BINOMIAL,
    BLOCK,
    GAMMA,
    MULTINOMIAL,
    POISSON,
    SQUARED,
    BoostingParams,
    Targets,
)
from ml._kernels.boosting.subroutines import never_inline, subroutine
from ml._kernels.boosting.vectors import exp, load_labels, pack_pairs, total
from ml._kernels.compiling import inline
from ml._kernels.simd import full, load, log, store, where

LANES = 4
LOSS = 2  # its place in `Targets.totals`
MAX_EXPONENT = 300.0


@inline
def _larger(a: Any, b: Any) -> Any:
    return where(a > b, a, b)


@inline
def _exp(x: Any) -> Any:
    return exp(_larger(where(full(MAX_EXPONENT) > x, x, MAX_EXPONENT), -MAX_EXPONENT))


@inline
def _derivatives(params: BoostingParams, y: Any, raw: Any) -> tuple[Any, Any, Any]:
    """The gradient, Hessian and loss of a model with one output."""
    if params.loss == BINOMIAL:
        against = _exp(0.0 - raw)
        p = 1.0 / (1.0 + against)
        return p - y, against * p * p, (1.0 - y) * raw - log(p) if params.scored else p
    if params.loss == SQUARED:
        return raw - y, full(1.0), 0.5 * (raw - y) * (raw - y)
    if params.loss == POISSON:
        mean = _exp(raw)
        return mean - y, mean, mean - y * raw
    if params.loss == GAMMA:
        ratio = y * _exp(0.0 - raw)
        return 1.0 - ratio, ratio, raw + ratio
    slope = where(y >= raw, full(-params.quantile), 1.0 - params.quantile)
    if params.loss == ABSOLUTE:
        slope = where(y > raw, full(-1.0), 1.0)
    return slope, full(1.0), slope * (raw - y)


@inline
def _softmax(raw: np.ndarray, row: int, shares: np.ndarray) -> Any:
    """Fill `shares` with each class's probability, and return the logarithm of what they were divided by."""
    top, divisor = load(raw, (0, row)), full(0.0)
    for output in range(1, len(raw)):
        top = _larger(load(raw, (output, row)), top)
    for output in range(len(raw)):
        share = _exp(load(raw, (output, row)) - top)
        store(shares, (output, 0), share)
        divisor += share
    inverse = 1.0 / divisor
    for output in range(len(raw)):
        store(shares, (output, 0), load(shares, (output, 0)) * inverse)
    return top + log(divisor)


@inline
def _derive_block(params: BoostingParams, targets: Targets, first: int, shares: np.ndarray) -> None:
    n_outputs, weights = len(targets.raw), targets.weights[targets.weight_rows[first // BLOCK]]
    if params.loss == MULTINOMIAL:
        for row in range(0, BLOCK, LANES):
            store(shares, (row // LANES, n_outputs, 0), _softmax(targets.raw, first + row, shares[row // LANES]))
    losses = full(0.0)
    for output in range(n_outputs):
        gradient_scale, hessian_scale = targets.scales[output, 0], targets.scales[output, 1]
        gradients = hessians = full(0.0)
        for row in range(first, first + BLOCK, LANES):
            y = load_labels(targets.labels, (row,)) if len(targets.labels) else load(targets.y, (row,))
            raw, weight = load(targets.raw, (output, row)), load(weights, (row - first,))
            if params.loss == MULTINOMIAL:
                p, hit = load(shares, ((row - first) // LANES, output, 0)), where(y == output, full(1.0), 0.0)
                loss = hit * (load(shares, ((row - first) // LANES, n_outputs, 0)) - raw)
                gradient, hessian = p - hit, p * (1.0 - p)
            else:
                gradient, hessian, loss = _derivatives(params, y, raw)
            gradient, hessian = gradient * weight, hessian * weight
            pairs = pack_pairs(gradient * gradient_scale, _larger(hessian * hessian_scale, 1.0))
            store(targets.pairs, (output, row), pairs)
            gradients += _larger(gradient, 0.0 - gradient)
            hessians += hessian
            losses += loss * weight
        targets.totals[first // BLOCK, output, 0] = total(gradients)
        targets.totals[first // BLOCK, output, 1] = total(hessians)
    targets.totals[first // BLOCK, 0, LOSS] = total(losses)


@subroutine
def derive(params: BoostingParams, targets: Targets, shard: int) -> None:
    """Fill one shard's pairs and totals, at the present scales."""
    never_inline()
    for part in range(2):
        for first in range(targets.shards[shard, part, 0], targets.shards[shard, part, 1], BLOCK):
            _derive_block(params, targets, first, targets.exponentials[shard])


@inline
def rescale(params: BoostingParams, targets: Targets) -> bool:
    """Choose the largest powers of two at which no sum overflows. True if the pairs must be derived again."""
    changed, room = False, 2.0**31 - 2 - params.n_train  # rounding adds at most 1 for each row
    for output in range(len(targets.raw)):
        for which in range(2):
            amount = 0.0
            for block in range(-(-params.n_train // BLOCK)):
                amount += targets.totals[block, output, which]
            scale = math.ldexp(0.5, math.frexp(room / min(max(amount, 1e-290), 1e290))[1])
            changed |= scale != targets.scales[output, which]
            targets.scales[output, which] = scale
    return changed


@inline
def record_losses(params: BoostingParams, targets: Targets, losses: np.ndarray) -> None:
    """The summed loss of the training rows, and of the validation rows."""
    losses[0] = losses[1] = 0.0
    for block in range(len(targets.totals)):
        losses[int(block * BLOCK >= params.n_train)] += targets.totals[block, 0, LOSS]
