"""The predictor: many walkers, each a row in a tree, step down together without branching.

One walk is a chain of dependent loads, so the processor is kept busy with many at once: the rows of a batch in one
tree, or one row in all the trees. A walker that has reached its leaf stays there, and is dropped every few steps.
"""

from typing import NamedTuple

import numpy as np

from ml.compiling import inline, kernel
from ml.layout import CATEGORICAL
from ml.threads import in_blocks
from ml.trees import Trees

BLOCK = 8192  # rows that go through a tree while it is in the cache
WALKERS = 1024  # with fewer rows than this, several trees are walked at once
STRIDE = 4  # steps between two looks at who has arrived
THREADED = 50_000  # walks below which starting threads costs more than it saves

EVERY_TREE = np.empty((0, 0), np.uint8)
_NO_STARTS, _NO_COLUMNS = np.empty(0, np.int64), np.empty(0, np.uint32)


class Leaves(NamedTuple):
    """What the leaves say: one number each, or a sparse row of `width` columns that begins at `starts[leaf]`."""

    values: np.ndarray
    starts: np.ndarray = _NO_STARTS
    columns: np.ndarray = _NO_COLUMNS
    width: int = 1

    def column(self, column: int) -> np.ndarray:
        """One column of the sparse rows, with a number for every leaf."""
        return np.add.reduceat(np.where(self.columns == column, self.values, 0.0), self.starts[:-1])

    def dense(self, leaves: np.ndarray) -> np.ndarray:
        """The rows of the given leaves, in an array with one more axis."""
        if not len(self.starts):
            return self.values[leaves][..., None]
        rows = np.zeros((leaves.size, self.width))
        _add_leaves(self.values, self.starts, self.columns, leaves.ravel().astype(np.int32), rows)
        return rows.reshape(*leaves.shape, self.width)


def average(
    trees: Trees, leaves: Leaves, codes: np.ndarray, n_threads: int, voters: np.ndarray = EVERY_TREE
) -> np.ndarray:
    """The mean over the trees of the leaves that each row reaches: (rows, width).

    `voters` restricts each row to some trees: a bit for each, packed along the trees. A row with none gets NaN.
    """
    means = np.zeros((len(codes), leaves.width))

    def run(rows: slice) -> None:
        block = codes[rows]
        scratch = np.empty((4, max(len(block), WALKERS)), np.uint32)
        forest = (trees.nodes, trees.roots, trees.subset_of, trees.subsets)
        _average(*forest, leaves.values, leaves.starts, leaves.columns, block, voters[rows], scratch, means[rows])

    if len(codes) * len(trees.roots) < THREADED:
        run(slice(None))
    else:
        in_blocks(run, len(codes), BLOCK, n_threads)
    return means


def apply(trees: Trees, codes: np.ndarray, n_threads: int, which: slice = slice(None)) -> np.ndarray:
    """The leaf that each row reaches in each tree: (rows, trees), numbered through the whole forest."""
    roots = trees.roots[which]
    reached = np.empty((len(codes), len(roots)), np.int32)

    def run(rows: slice) -> None:
        scratch = np.empty((4, max(len(codes[rows]), WALKERS)), np.uint32)
        _apply(trees.nodes, roots, trees.subset_of, trees.subsets, codes[rows], scratch, reached[rows])

    in_blocks(run, len(codes), BLOCK, n_threads if reached.size >= THREADED else 1)
    return reached


@inline
def goes_right(nodes: np.ndarray, subset_of: np.ndarray, subsets: np.ndarray, place: int, code: int) -> bool:
    node = nodes[place]
    if node.kind == CATEGORICAL:
        return (subsets[subset_of[place], code >> 3] >> (code & 7)) & 1 == 1
    return np.uint8(code + node.kind) > node.threshold


@inline
def _walk(
    nodes: np.ndarray, subset_of: np.ndarray, subsets: np.ndarray, codes: np.ndarray, scratch: np.ndarray, n: int
) -> None:
    """Move the first `n` walkers to their leaves. A leaf's child is negative, so `max` holds a walker there."""
    places, rows, active = scratch[0], scratch[1], scratch[2]
    for walker in range(n):
        active[walker] = walker
    while n:
        if len(subsets):
            for i in range(n):
                place, row = places[active[i]], rows[active[i]]
                for _ in range(STRIDE):
                    right = goes_right(nodes, subset_of, subsets, place, codes[row, nodes[place].feature])
                    place = np.uint32(max(np.int64(place), nodes[place].child + right))
                places[active[i]] = place
        else:
            for i in range(n):
                place, row = places[active[i]], rows[active[i]]
                for _ in range(STRIDE):
                    node = nodes[place]
                    right = np.uint8(codes[row, node.feature] + node.kind) > node.threshold
                    place = np.uint32(max(np.int64(place), node.child + right))
                places[active[i]] = place
        kept = 0
        for i in range(n):
            walker = active[i]
            active[np.uintp(kept)] = walker
            kept += nodes[places[walker]].child >= 0
        n = kept


@inline
def _add_leaf(
    values: np.ndarray, starts: np.ndarray, columns: np.ndarray, leaf: int, sums: np.ndarray, row: int
) -> None:
    if len(starts):
        for entry in range(starts[leaf], starts[leaf + 1]):
            sums[row, columns[np.uintp(entry)]] += values[np.uintp(entry)]
    else:
        sums[row, 0] += values[leaf]


@kernel
def _add_leaves(
    values: np.ndarray, starts: np.ndarray, columns: np.ndarray, leaves: np.ndarray, sums: np.ndarray
) -> None:
    for row in range(len(leaves)):
        _add_leaf(values, starts, columns, leaves[row], sums, row)


@kernel
def _average(
    nodes: np.ndarray,
    roots: np.ndarray,
    subset_of: np.ndarray,
    subsets: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    codes: np.ndarray,
    voters: np.ndarray,
    scratch: np.ndarray,
    means: np.ndarray,
) -> None:
    places, rows, votes = scratch[0], scratch[1], scratch[3]
    for row in range(len(codes)):
        votes[row] = 0 if len(voters) else len(roots)
    together = len(places) // max(len(codes), 1)
    for first in range(0, len(roots), together):
        n = 0
        for tree in range(first, min(first + together, len(roots))):
            root = roots[tree]
            for row in range(len(codes)):
                places[np.uintp(n)], rows[np.uintp(n)] = root, row
                if len(voters):
                    votes_here = (voters[row, tree >> 3] >> (tree & 7)) & 1
                    votes[row] += votes_here
                    n += votes_here
                else:
                    n += 1
        _walk(nodes, subset_of, subsets, codes, scratch, n)
        for walker in range(n):
            _add_leaf(values, starts, columns, np.uint32(~nodes[places[walker]].child), means, rows[walker])
    for row in range(len(codes)):
        for column in range(means.shape[1]):
            means[row, column] /= votes[row]


@kernel
def _apply(
    nodes: np.ndarray,
    roots: np.ndarray,
    subset_of: np.ndarray,
    subsets: np.ndarray,
    codes: np.ndarray,
    scratch: np.ndarray,
    reached: np.ndarray,
) -> None:
    places, rows = scratch[0], scratch[1]
    for tree in range(len(roots)):
        for row in range(len(codes)):
            places[row], rows[row] = roots[tree], row
        _walk(nodes, subset_of, subsets, codes, scratch, len(codes))
        for row in range(len(codes)):
            reached[row, tree] = ~nodes[places[row]].child
