"""The top of a tree in plain data, to print or draw."""

from typing import Any

import numpy as np

from ml._kernels.binning import Bins
from ml._kernels.layout import CATEGORICAL, MISSING, MISSING_LEFT
from ml._kernels.trees import Trees


def describe(
    trees: Trees, bins: Bins, labels: dict[int, list[Any]], values: np.ndarray, index: int, depth: int
) -> dict[str, Any]:
    """The nested dicts of `TreeModel.describe_tree`."""
    if not 0 <= index < len(trees):
        raise ValueError(f"index must be from 0 to {len(trees) - 1}, but is {index}.")
    covers, totals = trees.covers, trees.sum_upwards(values * trees.arrays.weight)
    root = int(trees.roots[index])
    thresholds = trees.thresholds(bins.edges, slice(root, trees.roots[index + 1] if index + 1 < len(trees) else None))

    def visit(place: int, levels: int) -> dict[str, Any]:
        child, feature, _, kind = trees.nodes[place].item()
        weight, leaf = float(covers[place]), int(trees.numbers[place]) if child == place else None
        node = {"weight": weight, "value": float(totals[place]) / weight, "leaf": leaf}
        if leaf is not None or levels <= 0:
            return node
        edges = bins.edges[feature]
        if kind == CATEGORICAL:
            goes_left = np.unpackbits(trees.subsets[trees.numbers[place]], bitorder="little") == 0
            categories = edges[goes_left & np.isfinite(edges)].tolist()
            named = [labels[feature][int(value)] for value in categories] if feature in labels else categories
            rule = {"categories": named, "missing_left": bool(goes_left[MISSING])}
        else:
            edge = float(thresholds[place - root])
            rule = {"threshold": edge if edge < np.inf else None, "missing_left": bool(kind & MISSING_LEFT)}
        children = {"left": visit(child, levels - 1), "right": visit(child + 1, levels - 1)}
        return node | {"feature": feature} | rule | children

    return visit(root, depth)
