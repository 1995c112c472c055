"""Numbers for a forest's leaves, moved as little as makes every tree monotone: isotonic regression on a partial order.

Raising one feature of a row carries it through a chain of leaves, each touching the next across a split on that
feature. So a tree is monotone if every such pair is in order. Bounds handed down while growing would also order the
leaves that no row can move between, which flattens far more than is needed.
"""

import numpy as np

from ml._kernels.binning import Bins
from ml._kernels.compiling import cached
from ml._kernels.layout import CATEGORICAL
from ml._kernels.trees import Trees

_SWEEPS = 30


def monotone_leaves(trees: Trees, bins: Bins, values: np.ndarray, weights: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """`signs` has 1 for each feature in which the values may not fall, -1 where they may not rise, and else 0."""
    values, nodes = values.copy(), trees.nodes
    if signs.any():
        cuts = trees.thresholds(bins.edges)
        cuts = np.where(nodes["kind"] == CATEGORICAL, np.float32("nan"), cuts)
        links = nodes["child"].astype(np.int64), nodes["feature"].astype(np.int64), cuts, nodes["kind"] & 1 == 1
        _order_trees(links, np.append(trees.roots, len(nodes)).astype(np.int64), trees.numbers, signs, values, weights)
    return values


@cached(nogil=True)
def _order_trees(
    links: tuple, starts: np.ndarray, numbers: np.ndarray, signs: np.ndarray, values: np.ndarray, weights: np.ndarray
) -> None:
    child, feature, cut, missing_left = links
    for tree in range(len(starts) - 1):
        first, end = starts[tree], starts[tree + 1]
        own = (child[first:end] - first, feature[first:end], cut[first:end], missing_left[first:end])
        _put_in_order(_touching_leaves(own, numbers[first:end], signs), values, weights)


@cached(nogil=True)
def _boxes(links: tuple, n_features: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each node and feature, the values above `low` and up to `high` that reach it, and whether missing ones do.

    A categorical split narrows nothing here, which can only add constraints.
    """
    child, feature, cut, missing_left = links
    low, high = np.empty((len(child), n_features), np.float32), np.empty((len(child), n_features), np.float32)
    missing = np.empty((len(child), n_features), np.bool_)
    for j in range(n_features):
        low[0, j], high[0, j], missing[0, j] = -np.inf, np.inf, True
    for node in range(len(child)):
        left, split = child[node], feature[node]
        if left == node:
            continue
        for side in (left, left + 1):
            for j in range(n_features):
                low[side, j], high[side, j], missing[side, j] = low[node, j], high[node, j], missing[node, j]
        if cut[node] == cut[node]:
            high[left, split], low[left + 1, split] = (
                min(high[node, split], cut[node]),
                max(low[node, split], cut[node]),
            )
            missing[left + missing_left[node], split] = False
    return low, high, missing


@cached(nogil=True)
def _touching_leaves(links: tuple, numbers: np.ndarray, signs: np.ndarray) -> list[tuple[int, int]]:
    """Pairs of leaves, of which the first may not have the greater value. Both sides of a split are walked together."""
    child, feature, cut, _ = links
    low, high, missing = _boxes(links, len(signs))
    pairs, waiting = [(0, 0)][:0], [(0, 0, 0)][:0]
    for node in range(len(child)):
        across = feature[node]
        if child[node] != node and signs[across] and low[node, across] < cut[node] < high[node, across]:
            waiting.append((child[node], child[node] + 1, across))
        while waiting:
            a, b, j = waiting.pop()  # only feature j has changed since these two were known to touch
            if j == across:
                touch = low[a, j] < high[a, j] == low[b, j] < high[b, j]
            else:
                touch = max(low[a, j], low[b, j]) < min(high[a, j], high[b, j]) or (missing[a, j] and missing[b, j])
            if not touch:
                continue
            if child[a] != a:
                waiting.append((child[a], b, feature[a]))
                waiting.append((child[a] + 1, b, feature[a]))
            elif child[b] != b:
                waiting.append((a, child[b], feature[b]))
                waiting.append((a, child[b] + 1, feature[b]))
            else:
                lower, upper = (a, b) if signs[across] > 0 else (b, a)
                pairs.append((np.int64(numbers[lower]), np.int64(numbers[upper])))  # type: ignore[arg-type]
    return pairs


@cached(nogil=True, error_model="numpy")
def _put_in_order(pairs: list[tuple[int, int]], values: np.ndarray, weights: np.ndarray) -> None:
    """Hildreth's method nears the least-squares answer. Raising what is still too low makes the order exact."""
    moved = np.zeros(len(pairs))
    for _ in range(_SWEEPS):
        for k, (a, b) in enumerate(pairs):
            if values[a] > values[b] or moved[k] > 0:
                step = max((values[a] - values[b]) * weights[a] * weights[b] / (weights[a] + weights[b]), -moved[k])
                moved[k] += step
                values[a] -= step / weights[a]
                values[b] += step / weights[b]
    unsettled = True
    while unsettled:
        unsettled = False
        for a, b in pairs:
            if values[a] > values[b]:
                values[b], unsettled = values[a], True
