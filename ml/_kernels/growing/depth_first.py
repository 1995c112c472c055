"""The grower: depth first from an explicit stack, for every criterion, without the GIL.

A node owns a range of the sample. Splitting it copies its rows, in order, to the same range of a second buffer.
Rows therefore stay sorted as they began: by address, which suits the cache, or by time, which the log-rank needs.
"""

import math

import numpy as np

from ml._kernels.compiling import inline, kernel
from ml._kernels.growing.criteria import bin_width, is_pure
from ml._kernels.growing.histograms import code_in, gather
from ml._kernels.growing.pruning import choose_splits, cut_back, grow_one_by_one
from ml._kernels.growing.splitting import find_split, no_split
from ml._kernels.layout import (
    BATCH,
    CATEGORICAL,
    CLASS,
    CODES,
    COUNT,
    EVENT,
    LANES,
    LEAF,
    NUMBER,
    ROW,
    ROW_MARK,
    SLOT,
    SMALL_NODE,
    SUBSET_BYTES,
    SUM,
    VECTOR,
    WEIGHT,
    Node,
    Split,
    Table,
    TreeArrays,
    TreeParams,
    Workspace,
    row_of,
)
from ml._kernels.sampling import bootstrap
from ml._kernels.simd import load, store

NODES, SPLITS, SUBSETS, LEAVES, TALLIES = range(5)  # the counts of what has been written


class Grower:
    """Grows batches of up to `max_trees` trees on one thread. Each batch is written over the last."""

    def __init__(self, table: Table, params: TreeParams, max_trees: int) -> None:
        self.table, self.params = table, params._replace(max_depth=min(params.max_depth, params.max_leaves - 1))
        sample_size = min(len(table.rows), params.n_draws or len(table.rows))
        self.work = _workspace(table, params, sample_size)
        leaves = max_trees * max(1, sample_size // params.min_leaf)
        tallies = max_trees * sample_size if params.target in (CLASS, EVENT) else 0
        self.width = max(1, table.vectors.shape[1])
        self.out = TreeArrays(  # room for the worst case: pages that are never written cost nothing
            kind=np.empty(2 * leaves, np.uint8),
            feature=np.empty(leaves, np.uint16),
            threshold=np.empty(leaves, np.uint8),
            subset=np.empty(SUBSET_BYTES * leaves if table.categorical.any() else 0, np.uint8),
            weight=np.empty(leaves),
            mean=np.empty(0 if tallies else leaves * self.width),
            tally_size=np.empty(leaves if tallies else 0, np.uint32),
            tally_label=np.empty(tallies, np.uint32),
            tally_weight=np.empty(tallies),
        )
        self.split_gains = np.empty(leaves)

    def grow(self, seeds: np.ndarray, stop: np.ndarray) -> tuple[TreeArrays, np.ndarray]:
        """Grow a tree for each seed, unless `stop[0]` gets set. Also returns each tree's gains by feature."""
        gains = np.zeros((len(seeds), self.table.codes.shape[1]))
        if self.params.max_leaves < len(self.table.rows) or self.params.ccp_alpha:
            return grow_one_by_one(self.grow_one, seeds, stop, gains), gains
        return self._grow_whole(seeds, stop, gains), gains

    def grow_one(self, seed: np.uint64, stop: np.ndarray) -> tuple[TreeArrays, np.ndarray]:
        """One tree, pruned, and the gain of each of its splits."""
        tree = self._grow_whole(np.array([seed]), stop, np.zeros((1, self.table.codes.shape[1])))
        gains = self.split_gains[: len(tree.feature)]
        if stop[0]:  # the tree is unfinished
            return tree, gains
        return cut_back(tree, gains, *choose_splits(tree, gains, self.params))

    def _grow_whole(self, seeds: np.ndarray, stop: np.ndarray, gains: np.ndarray) -> TreeArrays:
        written = np.zeros(5, np.int64)
        _grow_trees(self.table, self.params, self.work, seeds, stop, self.out, written, gains, self.split_gains)
        nodes, splits, subsets, leaves, tallies = written.tolist()
        sizes = (nodes, splits, splits, subsets, leaves, leaves * self.width, leaves, tallies, tallies)
        return TreeArrays(*(array[:size] for array, size in zip(self.out, sizes, strict=True)))


def _aligned(*shape: int, dtype: type = np.float64) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    skip = -raw.ctypes.data % 64
    return raw[skip : skip + size].view(dtype).reshape(shape)


def _workspace(table: Table, params: TreeParams, sample_size: int) -> Workspace:
    n_features, width = table.codes.shape[1], bin_width(params)
    return Workspace(
        random=np.empty(1, np.uint64),
        draws=np.empty(len(table.rows), np.uint32),
        records=_aligned(2 * sample_size + 1, LANES),
        addends=_aligned(sample_size if params.target in (EVENT, VECTOR) else 0, width),
        stack=np.empty((min(sample_size, params.max_depth) + 2, 3), np.int64),
        features=np.empty(n_features, np.uint32),
        candidates=np.zeros(n_features + BATCH, np.uint32),
        constant_until=np.empty(n_features, np.int64),
        positions=np.zeros(len(table.codes) if len(table.listed_rows) else 0, np.uint32),
        gathered=np.zeros(BATCH, np.uint32),
        words=np.zeros(sample_size + 2, np.uint64),
        histograms=_aligned(width // LANES, BATCH, SLOT, LANES),
        occupied=_aligned(BATCH, CODES, dtype=np.uint8),
        bins=np.empty(CODES, np.uint8),
        left=_aligned(CODES + LANES, width),
        gains=_aligned(CODES + LANES),
        categories=np.empty((CODES, width)),
        subset=np.empty(SUBSET_BYTES, np.uint8),
        label_weights=np.zeros(params.n_outputs + 1),
        small_rows=np.empty((SMALL_NODE, 2), np.float32),
        small_codes=_aligned(SMALL_NODE, BATCH, dtype=np.float32),
        small_best=_aligned(3, BATCH, dtype=np.float32),
        small_features=np.empty(2 * n_features, np.uint32),
        small_kinds=np.zeros(2 * n_features + BATCH, np.float32),
    )


@inline
def _draw_sample(table: Table, params: TreeParams, work: Workspace) -> tuple[int, float]:
    """Write a record for each row drawn, weighted by how often it was. Returns their number and their weight."""
    bootstrap(work.random, params.n_draws, work.draws)
    class_weights, records = work.label_weights, work.records
    if params.balance:
        for i in range(len(table.rows)):
            class_weights[np.uint32(table.target[table.rows[i]])] += work.draws[i]
    n, total_weight = 0, 0.0
    for i in range(len(table.rows)):
        row = table.rows[i]
        weight, target = work.draws[i] * table.weight[row], table.target[row]
        if params.balance:
            weight *= len(table.rows) / (params.n_outputs * max(class_weights[np.uint32(target)], 1.0))
        records[n, COUNT], records[n, WEIGHT], records[n, ROW] = 1.0, weight, ROW_MARK + row
        records[n, SUM] = weight * (target - params.origin) * params.scale if params.target == NUMBER else target
        n += work.draws[i] > 0
        total_weight += weight
    for label in range(len(class_weights)):
        class_weights[label] = 0.0
    return n, total_weight


@inline
def _partition(table: Table, work: Workspace, rows: np.ndarray, split: Split, destination: int) -> None:
    slot = BATCH
    for k in range(BATCH - 1, -1, -1):
        slot = k if work.gathered[k] == split.feature else slot
    if slot == BATCH:  # the winner was not in the last batch
        work.candidates[0], slot = split.feature, 0
        gather(table, work, rows, work.candidates, 0, 1)
    left, right = destination, destination + split.n_left
    next_word, after_next = work.words[0], work.words[1]
    for i in range(len(rows)):
        code, next_word, after_next = code_in(next_word, slot), after_next, work.words[np.uintp(i + 2)]
        if split.kind == CATEGORICAL:
            goes_right = (work.subset[code >> 3] >> (code & 7)) & 1
        else:
            goes_right = np.int64(np.uint8(code + split.kind) > split.threshold)
        store(work.records, (right if goes_right else left, 0), load(rows, (i, 0)))
        left += 1 - goes_right
        right += goes_right


@inline
def _write_split(work: Workspace, split: Split, out: TreeArrays, written: np.ndarray) -> None:
    out.feature[written[SPLITS]], out.threshold[written[SPLITS]] = split.feature, split.threshold
    written[SPLITS] += 1
    if split.kind == CATEGORICAL:
        for byte in range(SUBSET_BYTES):
            out.subset[written[SUBSETS] + byte] = work.subset[byte]
        written[SUBSETS] += SUBSET_BYTES


@inline
def _write_leaf(
    table: Table, params: TreeParams, work: Workspace, rows: np.ndarray, out: TreeArrays, written: np.ndarray
) -> None:
    leaf, first = written[LEAVES], table.target[row_of(rows, 0)]
    written[LEAVES] += 1
    weight = excess = 0.0
    for i in range(len(rows)):
        weight += rows[i, WEIGHT]
        excess += rows[i, WEIGHT] * (table.target[row_of(rows, i)] - first)
    out.weight[leaf] = weight
    if params.target == NUMBER:
        out.mean[leaf] = first if excess == 0 else (first * weight + excess) / weight
        return
    if params.target == VECTOR:
        for k in range(params.n_outputs):
            first, excess = table.vectors[row_of(rows, 0), k], 0.0
            for i in range(len(rows)):
                excess += rows[i, WEIGHT] * (table.vectors[row_of(rows, i), k] - first)
            out.mean[leaf * params.n_outputs + k] = first if excess == 0 else (first * weight + excess) / weight
        return

    entry = written[TALLIES]
    if params.target == CLASS:
        for i in range(len(rows)):
            work.label_weights[np.uint32(rows[i, SUM])] += rows[i, WEIGHT]
        for label in range(params.n_outputs):
            if work.label_weights[label] > 0:
                out.tally_label[entry], out.tally_weight[entry] = label, work.label_weights[label]
                work.label_weights[label] = 0.0
                entry += 1
    else:
        for i in range(len(rows)):
            if i == 0 or rows[i, SUM] != rows[i - 1, SUM]:
                out.tally_label[entry], out.tally_weight[entry] = rows[i, SUM], 0.0
                entry += 1
            out.tally_weight[entry - 1] += rows[i, WEIGHT]
    out.tally_size[leaf] = entry - written[TALLIES]
    written[TALLIES] = entry


@kernel
def _grow_trees(
    table: Table,
    params: TreeParams,
    work: Workspace,
    seeds: np.ndarray,
    stop: np.ndarray,
    out: TreeArrays,
    written: np.ndarray,
    gains: np.ndarray,
    split_gains: np.ndarray,
) -> None:
    # The compiler learns these shapes from the check, and multiplies by constants instead of variables.
    assert work.records.shape[1] == LANES and work.occupied.shape[1] == CODES and work.small_codes.shape[1] == BATCH
    assert work.histograms.shape[2] == SLOT and work.histograms.shape[3] == LANES and work.small_rows.shape[1] == 2
    stack = work.stack
    for tree in range(len(seeds)):
        work.random[0] = seeds[tree]
        for feature in range(len(work.features)):
            work.features[feature], work.constant_until[feature] = feature, 0
        n, total_weight = _draw_sample(table, params, work)
        stack[0, 0], stack[0, 1], stack[0, 2] = 0, n, 0
        pending = 1
        while pending and not stop[0]:
            pending -= 1
            start, end, depth = stack[pending, 0], stack[pending, 1], stack[pending, 2]
            here, there = (n, 0) if depth & 1 else (0, n)
            rows = work.records[here + start : here + end]

            split = no_split()
            if len(rows) >= params.min_split and depth < params.max_depth and not is_pure(table, rows):
                split = find_split(
                    table, params, work, rows, Node(start, end, params.min_weight_fraction * total_weight)
                )
            kind = split.kind if split.gain >= params.min_decrease * params.unit * total_weight else LEAF
            out.kind[written[NODES]] = kind
            written[NODES] += 1
            if kind == LEAF:
                _write_leaf(table, params, work, rows, out, written)
                continue

            gains[tree, split.feature] += split.gain
            split_gains[written[SPLITS]] = split.gain
            _write_split(work, split, out, written)
            _partition(table, work, rows, split, there + start)
            middle = start + split.n_left
            stack[pending, 0], stack[pending, 1], stack[pending, 2] = middle, end, depth + 1
            stack[pending + 1, 0], stack[pending + 1, 1], stack[pending + 1, 2] = start, middle, depth + 1
            pending += 2
