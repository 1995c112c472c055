"""Exact path-dependent TreeSHAP, in time proportional to nodes times depth rather than nodes times depth squared.

For one row and one leaf, let z be the share of the training weight that passes the path's tests of a feature, and o
be 1 if the row passes them, else 0. With g(t) = z (1 - t) + o t, the leaf gives that feature

    value * (o - z) * ∫₀¹ (product of g over the path's other features) dt,

since Shapley's weights are Beta integrals. The integrand is a polynomial, so Gauss-Legendre quadrature on half as
many points as the path has features is exact. At fixed points t the products pass down the tree and the sums over
leaves pass up. Where a feature is tested again, an edge takes only the difference from the edge above.
"""

from functools import cache

import numpy as np

from ml._kernels.compiling import inline, kernel
from ml._kernels.layout import LANES
from ml._kernels.predicting.walking import goes_right, passes_in_bin, values_for
from ml._kernels.simd import full, load, store
from ml._kernels.threads import in_blocks
from ml._kernels.trees import Trees

# Per level of the path, at each point: the product of g, the sum over the leaves below, and 1/g and (o - z)/g of
# the feature that the edge into this level tests.
PRODUCT, BELOW, INVERSE, EFFECT = range(4)
# Per level: the node, how many children it has entered, the child that the row takes, and the level of the last
# edge above that tests the same feature as the edge into this one (0 for none).
PLACE, ENTERED, TAKEN, PREVIOUS = range(4)
SHARE, PASSES = range(2)  # z and o


def expected_value(trees: Trees, values: np.ndarray) -> float:
    weights, starts = trees.arrays.weight.astype(np.float64), trees.first_leaves[:-1]
    return float(np.mean(np.add.reduceat(values * weights, starts) / np.add.reduceat(weights, starts)))


def shapley_values(
    trees: Trees, values: np.ndarray, codes: np.ndarray, n_threads: int, X: np.ndarray | None = None
) -> np.ndarray:
    """Each feature's contribution to the mean over the trees of `values[leaf]`: (rows, features)."""
    levels, covers = int(trees.depths.max()) + 1, trees.covers
    points, weights = _quadrature(LANES * -(-min(levels, trees.n_features) // (2 * LANES)))
    result, X = np.zeros(codes.shape), values_for(trees, codes, X)

    def run(rows: slice) -> None:
        path = (np.zeros((levels, 4), np.int64), np.ones((levels, 2)), np.zeros((levels, 4, len(points))))
        by_feature = (np.zeros(trees.n_features, np.int64), np.zeros((trees.n_features, LANES)))
        forest = (trees.nodes, trees.roots, trees.numbers, trees.subsets, covers, values)
        _explain(*forest, points, weights, *path, *by_feature, codes[rows], X[rows], result[rows])

    rows_per_block = max(1, 5_000_000 // len(trees.nodes))  # short calls, so that Ctrl-C is heard
    in_blocks(run, len(codes), rows_per_block, n_threads if len(codes) * len(trees.nodes) > 100_000 else 1)
    return result / len(trees)


@cache
def _quadrature(n_points: int) -> tuple[np.ndarray, np.ndarray]:
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return (points + 1) / 2, weights / 2


@inline
def _descend(points: np.ndarray, terms: np.ndarray, level: int, previous: int, share: float, passes: float) -> None:
    for q in range(0, len(points), LANES):
        factor = load(points, (q,)) * (passes - share) + share
        inverse = 1.0 / factor
        product = load(terms, (level - 1, PRODUCT, q)) * load(terms, (previous, INVERSE, q)) * factor
        store(terms, (level, PRODUCT, q), product)
        store(terms, (level, BELOW, q), full(0.0))
        store(terms, (level, INVERSE, q), inverse)
        store(terms, (level, EFFECT, q), inverse * (passes - share))


@inline
def _ascend(
    weights: np.ndarray, terms: np.ndarray, level: int, previous: int, value: float, sums: np.ndarray, feature: int
) -> None:
    """Credit the edge into `level` to its feature. `value` is that of a leaf, or 0 for a split."""
    total = load(sums, (feature, 0))
    for q in range(0, len(weights), LANES):
        below = load(terms, (level, BELOW, q)) + load(terms, (level, PRODUCT, q)) * value
        total += load(weights, (q,)) * below * (load(terms, (level, EFFECT, q)) - load(terms, (previous, EFFECT, q)))
        store(terms, (level - 1, BELOW, q), load(terms, (level - 1, BELOW, q)) + below)
    store(sums, (feature, 0), total)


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
    path: np.ndarray,
    odds: np.ndarray,
    terms: np.ndarray,
    last_tested: np.ndarray,
    sums: np.ndarray,
    codes: np.ndarray,
    X: np.ndarray,
    result: np.ndarray,
) -> None:
    for q in range(len(points)):
        terms[0, PRODUCT, q] = terms[0, INVERSE, q] = 1.0
    for row in range(len(codes)):
        for root in roots:
            level = 0
            path[0, PLACE], path[0, ENTERED] = root, 0
            while True:
                place, entered = path[level, PLACE], path[level, ENTERED]
                child, feature = nodes[place].child, nodes[place].feature
                if child != place and entered < 2:
                    if entered == 0:
                        code = codes[row, feature]
                        right = goes_right(nodes, numbers, subsets, place, code)
                        path[level, TAKEN] = right | passes_in_bin(nodes, numbers, place, code, X, row)
                    previous = last_tested[feature]
                    share = max(odds[previous, SHARE] * covers[child + entered] / covers[place], 1e-100)
                    passes = odds[previous, PASSES] * (path[level, TAKEN] == entered)
                    path[level, ENTERED] += 1
                    level += 1
                    path[level, PLACE], path[level, ENTERED], path[level, PREVIOUS] = child + entered, 0, previous
                    odds[level, SHARE], odds[level, PASSES], last_tested[feature] = share, passes, level
                    _descend(points, terms, level, previous, share, passes)
                elif level:
                    feature, previous = nodes[path[level - 1, PLACE]].feature, path[level, PREVIOUS]
                    value = values[numbers[place]] if child == place else 0.0
                    _ascend(weights, terms, level, previous, value, sums, feature)
                    last_tested[feature] = previous
                    level -= 1
                else:
                    break
        for feature in range(len(sums)):
            for lane in range(LANES):
                result[row, feature] += sums[feature, lane]
                sums[feature, lane] = 0.0
