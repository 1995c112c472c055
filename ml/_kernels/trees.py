"""A forest's trees, linked for walking. Every forest passes through here, so a damaged one never reaches a kernel."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ml._kernels.compiling import kernel
from ml._kernels.layout import CATEGORICAL, FINE, LEAF, MISSING_LEFT, SUBSET_BYTES, TreeArrays

# Eight bytes. `child` is the left child, with the right one next to it. A leaf is its own child and sends all left.
NODE = np.dtype([("child", np.uint32), ("feature", np.uint16), ("threshold", np.uint8), ("kind", np.uint8)], align=True)
MAX_NODES = 2**31 - 1


class Trees:
    """The nodes of all trees in one array, where a child always comes after its parent."""

    def __init__(self, arrays: TreeArrays, n_features: int) -> None:
        _check(arrays, n_features)
        self.arrays, self.n_features = arrays, n_features
        self.width = max(1, len(arrays.mean) // len(arrays.weight))  # the numbers in each leaf's mean
        n_trees = len(arrays.weight) - len(arrays.feature)
        self.nodes = np.empty(len(arrays.kind), NODE)
        self.roots = np.empty(n_trees, np.uint32)
        self.subsets = arrays.subset.reshape(-1, SUBSET_BYTES)
        # A leaf's own number, that of a categorical split's subset, or the bits of a fine threshold.
        self.numbers = np.empty(len(self.nodes), np.uint32)
        self.depths = np.zeros(n_trees, np.int64)
        stack = np.empty((len(arrays.feature) + 2, 2), np.int32)
        fields = (self.nodes, self.roots, self.numbers, self.depths, stack)
        require(
            _link(arrays.kind, arrays.feature, arrays.threshold, arrays.fine_threshold.view(np.uint32), *fields),
            "the nodes do not form whole trees",
        )

    def __len__(self) -> int:
        return len(self.roots)

    def __reduce__(self) -> tuple:
        return unpack, (pack(self.arrays), self.n_features)

    @cached_property
    def covers(self) -> np.ndarray:
        """The training weight that reached each node."""
        return self.sum_upwards(self.arrays.weight)

    @cached_property
    def first_leaves(self) -> np.ndarray:
        """The number of each tree's first leaf, then the number of leaves."""
        return (np.append(self.roots, len(self.nodes)).astype(np.int64) + np.arange(len(self) + 1)) // 2

    def tally_starts(self) -> np.ndarray:
        """Where each leaf's tally begins, then where the last one ends."""
        starts = np.zeros(len(self.arrays.tally_size) + 1, np.int64)
        np.cumsum(self.arrays.tally_size, dtype=np.int64, out=starts[1:])
        return starts

    def apart(self) -> Iterator["Trees"]:
        """Each tree as a forest of its own."""
        arrays, leaves = self.arrays, self.first_leaves
        splits = leaves - np.arange(len(leaves))
        nodes = leaves + splits
        subsets = SUBSET_BYTES * np.searchsorted(np.flatnonzero(arrays.kind == CATEGORICAL), nodes)
        tallies = self.tally_starts()[leaves] if len(arrays.tally_size) else 0 * leaves
        fines = np.searchsorted(np.flatnonzero(arrays.kind >= FINE), nodes)
        starts = extents(nodes, splits, subsets, leaves, self.width, tallies, fines)
        for tree in range(len(self)):
            fields = {name: getattr(arrays, name)[start[tree] : start[tree + 1]] for name, start in starts.items()}
            yield Trees(TreeArrays(**fields), self.n_features)

    def thresholds(self, edges: np.ndarray, places: slice = slice(None)) -> np.ndarray:
        """For each of `nodes` that is a numeric split, the highest value that goes left, given the bins' edges."""
        nodes = self.nodes[places]
        kind = nodes["kind"]
        cut = nodes["threshold"].astype(np.intp) - (kind & MISSING_LEFT)
        coarse = np.where(cut < 0, -np.inf, edges[nodes["feature"], cut])
        return np.where(kind >= FINE, self.numbers[places].view(np.float32), coarse)

    def sum_upwards(self, leaf_amounts: np.ndarray) -> np.ndarray:
        """For each node, the sum of an amount over the leaves below it."""
        sums = np.empty(len(self.nodes))
        _sum_upwards(self.nodes, self.numbers, leaf_amounts.astype(np.float64), sums)
        return sums


def extents(nodes: Any, splits: Any, subsets: Any, leaves: Any, width: int, tallies: Any, fines: Any) -> dict[str, Any]:
    """How far each field of `TreeArrays` reaches after so many nodes, bytes of subsets, tally entries and so on."""
    by_split, by_leaf = dict.fromkeys(("feature", "threshold"), splits), dict.fromkeys(("weight", "tally_size"), leaves)
    others = {"kind": nodes, "subset": subsets, "mean": leaves * width, "fine_threshold": fines}
    return by_split | by_leaf | dict.fromkeys(("tally_label", "tally_weight"), tallies) | others


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(f"The model is damaged: {problem}.")


def narrow(array: np.ndarray) -> np.ndarray:
    """A copy in the smallest type that loses nothing. Most weights are small whole numbers."""
    if not array.size:
        return np.empty(0, np.uint8)
    whole = array.min() >= 0 and array.max() < 2**32
    with np.errstate(over="ignore"):
        for dtype in [np.min_scalar_type(int(array.max()))] * int(whole) + [np.dtype(np.float32)]:
            narrowed = array.astype(dtype)
            if array.dtype.kind == "u" or np.array_equal(narrowed, array):
                return narrowed
    return array.copy()


def join(batches: list[TreeArrays]) -> TreeArrays:
    return TreeArrays(*(np.concatenate(fields) for fields in zip(*batches, strict=True)))


def pack(arrays: TreeArrays) -> dict[str, np.ndarray]:
    """The arrays to save. A leaf's mean is often a small whole total over its weight, and then saved as that."""
    fields = arrays._asdict()
    if len(arrays.mean) == len(arrays.weight):
        totals = np.rint(arrays.mean * arrays.weight)
        if np.array_equal(totals / arrays.weight, arrays.mean):
            del fields["mean"]
            fields["total"] = totals
    return {name: narrow(array) for name, array in fields.items()}


def unpack(saved: dict[str, np.ndarray], n_features: int) -> Trees:
    for name, array in saved.items():
        kinds = "uf" if name in ("weight", "mean", "total", "tally_weight", "fine_threshold") else "u"
        require(isinstance(array, np.ndarray) and array.ndim == 1 and array.dtype.kind in kinds, f"{name} is malformed")
    fields = dict(saved)
    if "total" in fields:
        require(np.all(fields["weight"] > 0), "a leaf has no weight")
        fields["mean"] = fields.pop("total").astype(np.float64) / fields["weight"]
    fields["mean"] = fields["mean"].astype(np.float64)
    fields["fine_threshold"] = np.array(fields.get("fine_threshold", ()), np.float32)  # format 1 has none
    for name, dtype in [("kind", np.uint8), ("feature", np.uint16), ("threshold", np.uint8), ("subset", np.uint8)]:
        fields[name] = fields[name].astype(dtype, casting="safe")
    return Trees(TreeArrays(**fields), n_features)


def _check(arrays: TreeArrays, n_features: int) -> None:
    if len(arrays.kind) > MAX_NODES:
        raise ValueError(f"A forest holds at most {MAX_NODES:,} nodes. Grow fewer trees, or raise min_samples_leaf.")
    n_leaves = np.count_nonzero(arrays.kind == LEAF)
    n_splits = len(arrays.kind) - n_leaves
    require(n_leaves > n_splits and arrays.kind.max() <= FINE + MISSING_LEFT, "the nodes do not form whole trees")
    require(len(arrays.feature) == len(arrays.threshold) == n_splits, "the splits do not match the nodes")
    require(not n_splits or arrays.feature.max() < n_features, "a split names a feature that does not exist")
    require(len(arrays.subset) == SUBSET_BYTES * np.count_nonzero(arrays.kind == CATEGORICAL), "a subset is lost")
    require(len(arrays.fine_threshold) == np.count_nonzero(arrays.kind >= FINE), "a threshold is lost")
    require(np.isfinite(arrays.fine_threshold).all(), "a threshold is not finite")
    require(len(arrays.weight) == n_leaves, "the weights do not match the leaves")
    n_tallies = 0 if len(arrays.mean) else n_leaves
    require(
        len(arrays.mean) % n_leaves == 0 and len(arrays.tally_size) == n_tallies, "the values do not match the leaves"
    )
    require(arrays.tally_size.max(initial=0) <= len(arrays.tally_label), "a tally is too long")
    require(arrays.tally_size.sum() == len(arrays.tally_label) == len(arrays.tally_weight), "a tally is incomplete")
    require(not len(arrays.mean) or np.isfinite([arrays.mean.min(), arrays.mean.max()]).all(), "a value is not finite")
    for amounts in (arrays.weight, arrays.tally_size, arrays.tally_weight):
        require(not len(amounts) or 0 < amounts.min() <= float(amounts.max()) < 2.0**500, "a leaf has no usable weight")


@kernel
def _link(
    kinds: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    fine_thresholds: np.ndarray,
    nodes: np.ndarray,
    roots: np.ndarray,
    numbers: np.ndarray,
    depths: np.ndarray,
    stack: np.ndarray,
) -> bool:
    """Give each node its place, with siblings side by side. False unless the nodes form `len(roots)` whole trees."""
    tree = free = pending = split = leaf = subset = fine = 0
    for kind in kinds:
        if pending == 0:
            if tree == len(roots) or free == len(nodes):
                return False
            roots[tree], stack[0, 0], stack[0, 1] = free, free, 0
            tree, free, pending = tree + 1, free + 1, 1
        pending -= 1
        place, depth = stack[pending, 0], stack[pending, 1]
        node = nodes[place]
        if kind == LEAF:
            node.child, node.feature, node.threshold, node.kind = place, 0, 255, LEAF
            numbers[place] = leaf
            depths[tree - 1] = max(depths[tree - 1], depth)
            leaf += 1
            continue
        if free + 2 > len(nodes):
            return False
        node.child, node.feature, node.threshold, node.kind = free, features[split], thresholds[split], kind
        if kind == CATEGORICAL:
            numbers[place] = subset
            subset += 1
        elif kind >= FINE:
            numbers[place] = fine_thresholds[fine]
            fine += 1
        stack[pending, 0], stack[pending, 1] = free + 1, depth + 1
        stack[pending + 1, 0], stack[pending + 1, 1] = free, depth + 1
        split, free, pending = split + 1, free + 2, pending + 2
    return pending == 0 and tree == len(roots)


@kernel
def _sum_upwards(nodes: np.ndarray, numbers: np.ndarray, leaf_amounts: np.ndarray, sums: np.ndarray) -> None:
    for place in range(len(nodes) - 1, -1, -1):
        child = nodes[place].child
        sums[place] = leaf_amounts[numbers[place]] if child == place else sums[child] + sums[child + 1]
