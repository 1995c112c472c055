"""Monotonic constraints, by bounds that are handed down the tree.

A constrained feature may be cut only where the two sides' means are in its order and within the node's bounds. The
middle of those means then bounds each side towards the other, and every leaf is clipped to its bounds. So whatever
the other features do, no leaf on the one side can pass a leaf on the other. Missing values have no place in the order.
"""

from typing import Any

import numpy as np

from ml._kernels.compiling import inline
from ml._kernels.layout import MISSING, MISSING_RIGHT, SUM, WEIGHT, Node, Split, TreeParams


@inline
def sign_of(params: TreeParams, feature: int) -> int:
    return params.monotonic[feature] if len(params.monotonic) else 0


@inline
def keeps_order(sign: Any, left: Any, weight: Any, total: Any, total_weight: Any, lower: Any, upper: Any) -> Any:
    """Whether cuts with the sums `left` and `weight` are allowed, lane by lane."""
    right, right_weight = total - left, total_weight - weight
    within = (left >= lower * weight) & (upper * weight >= left)
    within = within & (right >= lower * right_weight) & (upper * right_weight >= right)
    return within & ((weight * total - left * total_weight) * sign >= 0)


@inline
def clip(value: float, node: Node) -> float:
    return min(max(value, node.lower), node.upper)


@inline
def mean_of(params: TreeParams, rows: np.ndarray) -> float:
    weight = total = 0.0
    for i in range(len(rows)):
        weight += rows[i, WEIGHT]
        total += rows[i, SUM]
    return total / weight / params.scale + params.origin


@inline
def bound_children(params: TreeParams, node: Node, split: Split, parted: np.ndarray, bounds: np.ndarray) -> None:
    """Write the right child's lower and upper bound, then the left one's, given the rows in their new order."""
    for child in range(2):
        bounds[child, 0], bounds[child, 1] = node.lower, node.upper
    sign = sign_of(params, split.feature)
    if sign and not (split.kind == MISSING_RIGHT and split.threshold == MISSING - 1):
        middle = clip(mean_of(params, parted[: split.n_left]) / 2 + mean_of(params, parted[split.n_left :]) / 2, node)
        bounds[0, np.intp(sign < 0)] = bounds[1, np.intp(sign > 0)] = middle
