"""The predictor: from rows' codes to the leaves that they reach, and to the mean of what those say."""

from typing import NamedTuple

import numpy as np

from ml._kernels.binning import INFINITE, Bins, encode, encode_rows
from ml._kernels.compiling import inline, kernel, read_only
from ml._kernels.predicting import sweeping
from ml._kernels.predicting.walking import CROWD, N_REGISTERS, REACHED, ROW, launch, transpose, values_for, walk
from ml._kernels.simd import BYTES
from ml._kernels.threads import in_blocks
from ml._kernels.trees import Trees

BLOCK = 40_000  # rows that go through a tree while it is in the cache
WIDE_BLOCK = 2048  # the same where each row has many results, which must stay there too
WALKERS = 512  # with fewer rows than this, several trees are walked at once
FEW_ROWS = 32
THREADED = 50_000  # walks below which starting threads costs more than it saves

EVERY_TREE = np.empty((0, 0), np.uint8)
_NO_STARTS, _NO_COLUMNS = np.empty(0, np.int64), np.empty(0, np.uint32)
_NO_MEANS, _NO_LEAVES = np.empty((0, 0)), np.empty((0, 0), np.int32)


class Leaves(NamedTuple):
    """What the leaves say: one number each, or a sparse row of `width` columns that begins at `starts[leaf]`."""

    values: np.ndarray
    starts: np.ndarray = _NO_STARTS
    columns: np.ndarray = _NO_COLUMNS
    width: int = 1

    @classmethod
    def of_means(cls, means: np.ndarray, width: int) -> "Leaves":
        """Leaves that say `width` numbers each, given one leaf after another."""
        if width == 1:
            return cls(means)
        columns = np.tile(np.arange(width, dtype=np.uint32), len(means) // width)
        return cls(means, np.arange(0, len(means) + 1, width), columns, width)

    def column(self, column: int) -> np.ndarray:
        """One column of the rows, with a number for every leaf."""
        if not len(self.starts):
            return self.values
        return np.add.reduceat(np.where(self.columns == column, self.values, 0.0), self.starts[:-1])

    def dense(self, leaves: np.ndarray) -> np.ndarray:
        """The rows of the given leaves, in an array with one more axis."""
        if not len(self.starts):
            return self.values[leaves][..., None]
        rows = np.zeros((leaves.size, self.width))
        _add_leaves(self.values, self.starts, self.columns, leaves.ravel().astype(np.int32), rows)
        return rows.reshape(*leaves.shape, self.width)


def _scratch(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The walkers' registers; and for a crowd, room for its codes by feature and one more byte for each row."""
    n_rows, n_features = codes.shape
    by_feature = np.empty((n_features + 1, n_rows + -n_rows % BYTES), np.uint8) if n_rows >= CROWD else EVERY_TREE
    return np.empty((N_REGISTERS, max(n_rows, WALKERS)), np.uint32), by_feature


def average(
    trees: Trees,
    leaves: Leaves,
    codes: np.ndarray,
    n_threads: int,
    voters: np.ndarray = EVERY_TREE,
    X: np.ndarray | None = None,
) -> np.ndarray:
    """The mean over the trees of the leaves that each row reaches: (rows, width).

    `voters` restricts each row to some trees: a bit for each, packed along the trees. A row with none gets NaN.
    X, the values behind the codes, is needed if a split cuts inside a bin.
    """
    means, X = np.zeros((len(codes), leaves.width)), values_for(trees, codes, X)
    model = (trees.nodes, trees.roots, trees.numbers, trees.subsets, leaves.values, leaves.starts, leaves.columns)
    if len(codes) * len(trees.roots) < THREADED:
        _average(*model, codes, X, voters, *_scratch(codes), means)
    elif not len(voters) and (plan := sweeping.plan_for(trees, len(codes))):
        _sweep_all(plan, leaves, codes, X, n_threads, means=means)
    else:

        def run(rows: slice) -> None:
            _average(*model, codes[rows], X[rows], voters[rows], *_scratch(codes[rows]), means[rows])

        in_blocks(run, len(codes), BLOCK if leaves.width <= 16 else WIDE_BLOCK, n_threads)
    return means


def average_of_values(trees: Trees, leaves: Leaves, bins: Bins, X: np.ndarray, n_threads: int) -> np.ndarray:
    """`average` of a C-ordered float32 matrix. For a few rows one call does all, since calls are most of the cost."""
    n_rows, n_features = X.shape
    if n_rows > FEW_ROWS or n_features != trees.n_features:
        return average(trees, leaves, encode(bins, X, n_threads), n_threads, X=X)
    means = np.zeros((n_rows, leaves.width))
    if _encode_and_average(
        bins.edges,
        bins.signposts,
        bins.categorical,
        trees.nodes,
        trees.roots,
        trees.numbers,
        trees.subsets,
        leaves.values,
        leaves.starts,
        leaves.columns,
        read_only(X),
        len(trees.arrays.fine_threshold) > 0,
        np.empty(X.shape, np.uint8),
        np.empty((N_REGISTERS, WALKERS), np.uint32),
        means,
    ):
        raise ValueError(INFINITE)
    return means


def apply(
    trees: Trees, codes: np.ndarray, n_threads: int, which: slice = slice(None), X: np.ndarray | None = None
) -> np.ndarray:
    """The leaf that each row reaches in each tree: (rows, trees), numbered through the whole forest."""
    roots, X = trees.roots[which], values_for(trees, codes, X)
    reached = np.empty((len(codes), len(roots)), np.int32)
    if len(roots) == len(trees) and reached.size >= THREADED and (plan := sweeping.plan_for(trees, len(codes))):
        _sweep_all(plan, Leaves(np.empty(0)), codes, X, n_threads, reached=reached)
        return reached

    def run(rows: slice) -> None:
        _apply(
            trees.nodes,
            roots,
            trees.numbers,
            trees.subsets,
            codes[rows],
            X[rows],
            *_scratch(codes[rows]),
            reached[rows],
        )

    in_blocks(run, len(codes), WIDE_BLOCK, n_threads if reached.size >= THREADED else 1)
    return reached


def _sweep_all(
    plan: sweeping.Plan,
    leaves: Leaves,
    codes: np.ndarray,
    X: np.ndarray,
    n_threads: int,
    means: np.ndarray = _NO_MEANS,
    reached: np.ndarray = _NO_LEAVES,
) -> None:
    def run(rows: slice) -> None:
        scratch = sweeping.make_scratch(plan, codes.shape[1])
        _sweep(
            plan,
            leaves.values,
            leaves.starts,
            leaves.columns,
            codes[rows],
            X[rows],
            scratch,
            means[rows],
            reached[rows],
        )

    in_blocks(run, len(codes), BLOCK, min(n_threads, len(codes) // sweeping.ROWS))


@inline
def _add_leaf(
    values: np.ndarray, starts: np.ndarray, columns: np.ndarray, leaf: int, sums: np.ndarray, row: int
) -> None:
    for entry in range(starts[leaf], starts[leaf + 1]):
        sums[row, columns[np.uintp(entry)]] += values[np.uintp(entry)]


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
    numbers: np.ndarray,
    subsets: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    codes: np.ndarray,
    X: np.ndarray,
    voters: np.ndarray,
    registers: np.ndarray,
    by_feature: np.ndarray,
    means: np.ndarray,
) -> None:
    reached, rows = registers[REACHED], registers[ROW]
    transpose(codes, by_feature)
    tree = 0
    while tree < len(roots):
        tree, n = launch(nodes, roots, tree, codes, by_feature, voters, registers)
        walk(nodes, numbers, subsets, codes, X, registers, n)
        if len(starts):
            for walker in range(n):
                _add_leaf(values, starts, columns, numbers[reached[walker]], means, rows[walker])
        elif n == len(codes) and not len(voters):  # one tree, and each walker is its row
            for row in range(n):
                means[row, 0] += values[numbers[reached[row]]]
        else:
            for walker in range(n):
                means[rows[walker], 0] += values[numbers[reached[walker]]]
    for row in range(len(codes)):
        votes = 0 if len(voters) else len(roots)
        for tree in range(len(roots) if len(voters) else 0):
            votes += (voters[row, tree >> 3] >> (tree & 7)) & 1
        for column in range(means.shape[1]):
            means[row, column] /= votes


@kernel
def _encode_and_average(
    edges: np.ndarray,
    signposts: np.ndarray,
    categorical: np.ndarray,
    nodes: np.ndarray,
    roots: np.ndarray,
    numbers: np.ndarray,
    subsets: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    X: np.ndarray,
    any_fine: bool,
    codes: np.ndarray,
    registers: np.ndarray,
    means: np.ndarray,
) -> bool:
    infinite, needed, none = encode_rows(edges, signposts, categorical, X, codes), X[: len(X) * any_fine], codes[:0]
    _average(nodes, roots, numbers, subsets, values, starts, columns, codes, needed, none, registers, none, means)
    return infinite


@kernel
def _apply(
    nodes: np.ndarray,
    roots: np.ndarray,
    numbers: np.ndarray,
    subsets: np.ndarray,
    codes: np.ndarray,
    X: np.ndarray,
    registers: np.ndarray,
    by_feature: np.ndarray,
    leaves: np.ndarray,
) -> None:
    transpose(codes, by_feature)
    first = 0
    while first < len(roots):
        end, n = launch(nodes, roots, first, codes, by_feature, codes[:0], registers)
        walk(nodes, numbers, subsets, codes, X, registers, n)
        for tree in range(first, end):
            for row in range(len(codes)):
                leaves[row, tree] = numbers[registers[REACHED, (tree - first) * len(codes) + row]]
        first = end


@kernel
def _sweep(
    plan: sweeping.Plan,
    values: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    codes: np.ndarray,
    X: np.ndarray,
    scratch: sweeping.Scratch,
    means: np.ndarray,
    reached: np.ndarray,
) -> None:
    """Fill `means` or `reached`, whichever has rows. Sums are taken in the order of a walk's, so they are the same."""
    n_trees, leaves = len(plan.first_leaves) - 1, scratch.leaves
    for start in range(0, len(codes), sweeping.ROWS):
        rows = slice(start, start + sweeping.ROWS)
        sums, found = means[rows], reached[rows]
        sweeping.put_tests(plan, codes[rows], X[rows], scratch)
        for tree in range(n_trees):
            sweeping.sweep(plan, tree, scratch)
            first = plan.first_leaves[tree]
            for row in range(len(found)):
                found[row, tree] = first + leaves[row]
            if len(starts):
                for row in range(len(sums)):
                    _add_leaf(values, starts, columns, first + leaves[row], sums, row)
            else:
                for row in range(len(sums)):
                    sums[row, 0] += values[np.uintp(first + leaves[row])]
        for row in range(len(sums)):
            for column in range(sums.shape[1]):
                sums[row, column] /= n_trees
