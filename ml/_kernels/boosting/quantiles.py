"""Leaf values for the quantile loss, whose gradients have a sign but no size.

The tree is grown on those signs. Each leaf then takes the quantile of its rows' residuals, as in Friedman's algorithm.
"""

import numpy as np

from ml._kernels.boosting.layout import BLOCK, NONE, SAMPLED, BoostingParams, Table, Targets, Tree
from ml._kernels.boosting.nodes import bound_children
from ml._kernels.boosting.subroutines import never_inline, subroutine
from ml._kernels.compiling import inline


@inline
def _select(values: np.ndarray, weights: np.ndarray, wanted: float) -> float:
    """The least value with at least the `wanted` weight at or below it, by quickselect. Shuffles the values."""
    start, end = 0, len(values)
    while True:
        a, b, c = values[start], values[(start + end) // 2], values[end - 1]
        pivot, n_below, below, equal = max(min(a, b), min(max(a, b), c)), start, 0.0, 0.0
        for i in range(start, end):
            value, weight, j = values[np.uintp(i)], weights[np.uintp(i)], np.uintp(n_below)
            values[np.uintp(i)], weights[np.uintp(i)], values[j], weights[j] = values[j], weights[j], value, weight
            n_below, below = n_below + (value < pivot), below + weight * (value < pivot)
        if n_below > start and below >= wanted:
            end = n_below
            continue
        start = n_below
        for i in range(n_below, end):
            if not values[i] > pivot:
                equal += weights[i]
                values[i], weights[i], values[start] = values[start], weights[start], pivot
                start += 1
        wanted -= below + equal
        if wanted <= 0 or start == end:
            return pivot


@subroutine
def refit_leaves(params: BoostingParams, targets: Targets, tree: Tree, chunk: int) -> None:
    """Without weights the quantile is interpolated between two rows, as NumPy's is."""
    never_inline()
    for index in range(chunk, tree.task[0].n_nodes, len(tree.rows)):
        node, first, n, weight = tree.nodes[index], 0, 0, 0.0
        if node.child != NONE or not node.count:
            continue
        for shard in range(len(tree.rows)):
            first += tree.ranges[shard, index, SAMPLED, 0]
        values, weights = targets.residuals[0][first:][: node.count], targets.residuals[1][first:][: node.count]
        for shard in range(len(tree.rows)):
            start, end = tree.ranges[shard, index, SAMPLED, 0], tree.ranges[shard, index, SAMPLED, 1]
            for row in tree.rows[shard, SAMPLED][start:end]:
                values[n] = targets.y[row] - targets.raw[0, row]
                weights[n] = targets.weights[targets.weight_rows[row // BLOCK], row % BLOCK]
                n, weight = n + 1, weight + weights[n]
        position = params.quantile * (n - 1)
        value = _select(values, weights, params.quantile * weight if params.weighted else np.floor(position) + 1)
        if not params.weighted and position > np.floor(position):
            n_within, following = 0, np.inf
            for other in values:
                n_within, following = n_within + (other <= value), min(following, other if other > value else np.inf)
            if n_within == np.floor(position) + 1:
                value += (position - np.floor(position)) * (following - value)
        node.value = value


@inline
def restore_monotony(table: Table, tree: Tree) -> None:
    """Bound the new values as the grower bounded its own, taking a split's value to be the mean of its leaves'."""
    nodes = tree.nodes[: tree.task[0].n_nodes]
    for index in range(len(nodes) - 1, -1, -1):
        if nodes[index].child != NONE:
            left, right = nodes[nodes[index].child], nodes[nodes[index].child + 1]
            nodes[index].value = (left.value * left.count + right.value * right.count) / nodes[index].count
    for index in range(len(nodes)):
        node = nodes[index]
        if node.child != NONE:
            direction = table.features[tree.splits[index].feature].direction
            bound_children(node, nodes[node.child], nodes[node.child + 1], direction)
