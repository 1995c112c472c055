"""Exact path-dependent TreeSHAP, in time proportional to nodes times depth rather than nodes times depth squared.

For one row and one leaf, let z be the share of the training weight that passes the path's tests of a feature, and o
be 1 if the row passes them, else 0. With g(t) = z (1 - t) + o t, the leaf gives that feature

    value * (o - z) * ∫₀¹ (product of g over the path's other features) dt,

since Shapley's weights are Beta integrals. The integrand is a polynomial, so Gauss-Legendre quadrature on half as
many points as the path has features is exact. At fixed points t the products pass down the tree and the sums over
leaves pass up. Where a feature is tested again, an edge takes only the difference from the edge above.

An edge treats a row in one of three ways: the row had already failed a test of its feature, fails this one, or has
passed them all. So a block of rows goes round the tree together, and the divisions are done once for all of them.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ml._kernels.compiling import inline, kernel
from ml._kernels.layout import LANES
from ml._kernels.predicting.walking import goes_right, passes_in_bin, values_for
from ml._kernels.simd import full, load, store
from ml._kernels.threads import in_blocks
from ml._kernels.trees import Trees

BLOCK = 32  # rows, if their scratch fits in
BLOCK_BYTES = 2**21

# Per level of the path: the node, how many children it has entered, and the level of the last edge above that tests
# the same feature as the edge into this one (0 for none).
PLACE, ENTERED, PREVIOUS = range(3)
FAILED, FAILS, PASSES = range(3)  # what an edge makes of a row


class Scratch(NamedTuple):
    """Mostly by level of the path. The last axis of `terms` runs over a block's rows, with LANES points for each."""

    path: np.ndarray
    shares: np.ndarray  # z
    rights: np.ndarray  # per row: whether it goes right at this level's node
    outcomes: np.ndarray  # per row: what the edge into this level makes of it
    ratios: np.ndarray  # per outcome and point: by what the edge in hand multiplies the product of g
    effects: np.ndarray  # (levels, outcomes, points): the edge's weighted (o - z)/g, less that of the previous one
    products: np.ndarray  # (levels, points / LANES, rows * LANES)
    below: np.ndarray  # the same shape: the sum over the leaves below
    last_tested: np.ndarray  # per feature: a level
    sums: np.ndarray  # (features, rows * LANES)


def expected_value(trees: Trees, values: np.ndarray) -> float:
    weights, starts = trees.arrays.weight.astype(np.float64), trees.first_leaves[:-1]
    return float(np.mean(np.add.reduceat(values * weights, starts) / np.add.reduceat(weights, starts)))


def shapley_values(
    trees: Trees, values: np.ndarray, codes: np.ndarray, n_threads: int, X: np.ndarray | None = None
) -> np.ndarray:
    """Each feature's contribution to the mean over the trees of `values[leaf]`: (rows, features)."""
    levels, covers = int(trees.depths.max()) + 1, trees.covers
    points, weights = _quadrature(LANES * max(1, -(-min(levels - 1, trees.n_features) // (2 * LANES))))
    result, X = np.zeros(codes.shape), values_for(trees, codes, X)
    row_bytes = 8 * (2 * levels * len(points) + LANES * trees.n_features)
    block = max(1, min(BLOCK, BLOCK_BYTES // row_bytes, len(codes)))

    def run(rows: slice) -> None:
        forest = (trees.nodes, trees.roots, trees.numbers, trees.subsets, covers, values)
        scratch = _make_scratch(levels, len(points), block, trees.n_features)
        _explain(*forest, points, weights, scratch, codes[rows], X[rows], result[rows])

    rows_per_call = max(block // 4, 1, 20_000_000 // len(trees.nodes))  # short calls, so that Ctrl-C is heard
    in_blocks(run, len(codes), rows_per_call, n_threads if len(codes) * len(trees.nodes) > 100_000 else 1)
    result /= len(trees)
    return result


def _make_scratch(levels: int, n_points: int, n_rows: int, n_features: int) -> Scratch:
    return Scratch(
        path=np.zeros((levels, 3), np.int64),
        shares=np.ones(levels),
        rights=np.zeros((levels, n_rows), np.uint8),
        outcomes=np.full((levels, n_rows), PASSES, np.uint8),
        ratios=np.zeros((3, n_points)),
        effects=np.zeros((levels, 3, n_points)),
        products=np.ones((levels, n_points // LANES, n_rows * LANES)),
        below=np.zeros((levels, n_points // LANES, n_rows * LANES)),
        last_tested=np.zeros(n_features, np.int64),
        sums=np.zeros((n_features, n_rows * LANES)),
    )


@cache
def _quadrature(n_points: int) -> tuple[np.ndarray, np.ndarray]:
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return (points + 1) / 2, weights / 2


@inline
def _enter(points: np.ndarray, weights: np.ndarray, scratch: Scratch, level: int, side: int, n_rows: int) -> None:
    """Work out the outcomes, ratios and effects of the edge into `level`."""
    previous, ratios, effects = scratch.path[level, PREVIOUS], scratch.ratios, scratch.effects
    before, rights, outcomes = scratch.outcomes[previous], scratch.rights[level - 1], scratch.outcomes[level]
    for row in range(n_rows):
        outcomes[row] = (before[row] == PASSES) * (1 + (rights[row] == side))
    share, share_before = scratch.shares[level], scratch.shares[previous]
    for q in range(0, len(points), LANES):
        t, weight = load(points, (q,)), load(weights, (q,))
        failing, inverse = (1.0 - t) * share, 1.0 / ((1.0 - t) * share_before + t)
        effect_before = inverse * (1 - share_before)
        store(ratios, (FAILED, q), full(share / share_before))
        store(ratios, (FAILS, q), failing * inverse)
        store(ratios, (PASSES, q), (failing + t) * inverse)
        store(effects, (level, FAILS, q), weight * (1.0 / (t - 1.0) - effect_before))
        store(effects, (level, PASSES, q), weight * ((1 - share) / (failing + t) - effect_before))


@inline
def _descend(scratch: Scratch, level: int, n_rows: int) -> None:
    outcomes, products = scratch.outcomes[level], scratch.products
    for q in range(products.shape[1]):
        for row in range(n_rows):
            ratio = load(scratch.ratios, (outcomes[row], LANES * q))
            store(products, (level, q, LANES * row), load(products, (level - 1, q, LANES * row)) * ratio)
            store(scratch.below, (level, q, LANES * row), full(0.0))


@inline
def _ascend(scratch: Scratch, level: int, feature: int, is_leaf: bool, value: float, n_rows: int) -> None:
    """Credit the edge into `level` to its feature. A leaf is not descended to: its product is taken here."""
    outcomes, below, sums = scratch.outcomes[level], scratch.below, scratch.sums
    for q in range(below.shape[1]):
        for row in range(n_rows):
            at, outcome = LANES * row, outcomes[row]
            if is_leaf:
                term = load(scratch.products, (level - 1, q, at)) * load(scratch.ratios, (outcome, LANES * q)) * value
            else:
                term = load(below, (level, q, at))
            store(below, (level - 1, q, at), load(below, (level - 1, q, at)) + term)
            store(
                sums,
                (feature, at),
                load(sums, (feature, at)) + term * load(scratch.effects, (level, outcome, LANES * q)),
            )


@kernel
def _explain(
    nodes: np.ndarray,
    roots: np.ndarray,
    numbers: np.ndarray,
    subsets: np.ndarray,
    covers: np.ndarray,
    values: np.ndarray,
    points: np.ndarray,
    weights: np.ndarray,
    scratch: Scratch,
    codes: np.ndarray,
    X: np.ndarray,
    result: np.ndarray,
) -> None:
    path, shares, last_tested, sums = scratch.path, scratch.shares, scratch.last_tested, scratch.sums
    for first in range(0, len(codes), scratch.rights.shape[1]):
        block = codes[first : first + scratch.rights.shape[1]]
        for root in roots:
            level = 0
            path[0, PLACE], path[0, ENTERED] = root, 0
            while True:
                place, entered = np.uint32(path[level, PLACE]), path[level, ENTERED]
                child, feature = nodes[place].child, nodes[place].feature
                if child != place and entered < 2:
                    if entered == 0:
                        if level:
                            _descend(scratch, level, len(block))
                        rights = scratch.rights[level]
                        for row in range(len(block)):
                            code = block[row, feature]
                            right = goes_right(nodes, numbers, subsets, place, code)
                            rights[row] = right | passes_in_bin(nodes, numbers, place, code, X, first + row)
                    path[level, ENTERED] += 1
                    level, previous = level + 1, last_tested[feature]
                    path[level, PLACE], path[level, ENTERED], path[level, PREVIOUS] = child + entered, 0, previous
                    shares[level] = max(shares[previous] * covers[child + entered] / covers[place], 1e-100)
                    last_tested[feature] = level
                    _enter(points, weights, scratch, level, entered, len(block))
                elif level:
                    feature = nodes[path[level - 1, PLACE]].feature
                    value = values[numbers[place]] if child == place else 0.0
                    _ascend(scratch, level, feature, child == place, value, len(block))
                    last_tested[feature] = path[level, PREVIOUS]
                    level -= 1
                else:
                    break
        for feature in range(len(sums)):
            for at in range(LANES * len(block)):
                result[first + at // LANES, feature] += sums[feature, at]
                sums[feature, at] = 0.0
