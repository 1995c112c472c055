"""The grower: depth first from an explicit stack, for every criterion, without the GIL.

A node owns a range of the sample. Splitting it copies its rows, in order, to the same range of a second buffer.
Rows therefore stay sorted as they began: by address, which suits the cache, or by time, which the log-rank needs.
"""

import numpy as np

from ml._kernels.compiling import inline, kernel
from ml._kernels.growing.criteria import is_pure, target_of
from ml._kernels.growing.gathering import code_in, slot_of, unzoom
from ml._kernels.growing.monotonic import bound_children, clip, mean_of
from ml._kernels.growing.pruning import choose_splits, cut_back, grow_one_by_one, is_pruned
from ml._kernels.growing.splitting import find_split, no_split, settle_missing
from ml._kernels.growing.workspace import make_workspace
from ml._kernels.layout import (
    BATCH,
    CATEGORICAL,
    CLASS,
    CODES,
    COUNT,
    EVENT,
    FINE,
    LANES,
    LEAF,
    NUMBER,
    ROW,
    ROW_MARK,
    SLOT,
    SUBSET_BYTES,
    SUM,
    VECTOR,
    WEIGHT,
    ZOOMED,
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
from ml._kernels.trees import extents

NODES, SPLITS, SUBSETS, LEAVES, TALLIES, FINES = range(6)  # the counts of what has been written


class Grower:
    """Grows batches of up to `max_trees` trees on one thread. Each batch is written over the last."""

    def __init__(self, table: Table, params: TreeParams, max_trees: int) -> None:
        self.table, self.params = table, params._replace(max_depth=min(params.max_depth, params.max_leaves - 1))
        sample_size = min(len(table.rows), params.n_draws or len(table.rows))
        self.work = make_workspace(table, params, sample_size)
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
            fine_threshold=np.empty(leaves, np.int64),
        )
        self.split_gains = np.empty(leaves)
        # What each node would say as a leaf. Under constraints that is not the mean of the leaves below it.
        self.node_values = np.empty(2 * leaves if len(params.monotonic) and is_pruned(params, len(table.rows)) else 0)

    def grow(self, seeds: np.ndarray, stop: np.ndarray) -> tuple[TreeArrays, np.ndarray]:
        """Grow a tree for each seed, unless `stop[0]` gets set. Also returns each tree's gains by feature."""
        gains = np.zeros((len(seeds), len(self.table.categorical)))
        if is_pruned(self.params, len(self.table.rows)):
            return grow_one_by_one(self.grow_one, seeds, stop, gains), gains
        return self._grow_whole(seeds, stop, gains), gains

    def grow_one(self, seed: np.uint64, stop: np.ndarray) -> tuple[TreeArrays, np.ndarray]:
        """One tree, pruned, and the gain of each of its splits."""
        tree = self._grow_whole(np.array([seed]), stop, np.zeros((1, len(self.table.categorical))))
        gains = self.split_gains[: len(tree.feature)]
        if stop[0]:  # the tree is unfinished
            return tree, gains
        reached, kept = choose_splits(tree, gains, self.params)
        tree, gains = cut_back(tree, gains, reached, kept)
        if len(self.node_values):
            tree = tree._replace(mean=self.node_values[: len(kept)][reached & ~kept])
        return tree, gains

    def _grow_whole(self, seeds: np.ndarray, stop: np.ndarray, gains: np.ndarray) -> TreeArrays:
        written = np.zeros(6, np.int64)
        _grow_trees(
            self.table,
            self.params,
            self.work,
            seeds,
            stop,
            self.out,
            written,
            gains,
            self.split_gains,
            self.node_values,
        )
        nodes, splits, subsets, leaves, tallies, fines = written.tolist()
        ends = extents(nodes, splits, subsets, leaves, self.width, tallies, fines)
        return TreeArrays(**{name: getattr(self.out, name)[:end] for name, end in ends.items()})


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
        row, draws = table.rows[i], work.draws[i]
        weight, target = draws * table.weight[row], table.target[row]
        if params.balance:
            weight *= len(table.rows) / (params.n_outputs * max(class_weights[np.uint32(target)], 1.0))
        at = np.uintp(n)
        records[at, COUNT], records[at, WEIGHT], records[at, ROW] = 1.0, weight, ROW_MARK + row
        records[at, SUM] = weight * (target - params.origin) * params.scale if params.target == NUMBER else target
        n += draws > 0
        total_weight += weight
    for label in range(len(class_weights)):
        class_weights[label] = 0.0
    return n, total_weight


@inline
def _partition(work: Workspace, rows: np.ndarray, split: Split, slot: int, destination: int) -> None:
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
    leaf, first = written[LEAVES], target_of(table, params, rows, 0)
    written[LEAVES] += 1
    weight = excess = 0.0
    for i in range(len(rows)):
        weight += rows[i, WEIGHT]
        excess += rows[i, WEIGHT] * (target_of(table, params, rows, i) - first)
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
    node_values: np.ndarray,
) -> None:
    # The compiler learns these shapes from the check, and multiplies by constants instead of variables.
    assert work.records.shape[1] == LANES and work.occupied.shape[1] == CODES and work.small_codes.shape[1] == BATCH
    assert work.histograms.shape[2] == SLOT and work.histograms.shape[3] == LANES and work.small_rows.shape[1] == 2
    assert work.keys.shape[1] == BATCH
    stack, bounds = work.stack, work.bounds
    for tree in range(len(seeds)):
        work.random[0] = seeds[tree]
        for feature in range(len(work.features)):
            work.features[feature], work.constant_until[feature] = feature, 0
        n, total_weight = _draw_sample(table, params, work)
        stack[0, 0], stack[0, 1], stack[0, 2] = 0, n, 0
        bounds[0, 0], bounds[0, 1], pending = -np.inf, np.inf, 1
        while pending and not stop[0]:
            pending -= 1
            start, end, depth = stack[pending, 0], stack[pending, 1], stack[pending, 2]
            here, there = (n, 0) if depth & 1 else (0, n)
            rows = work.records[here + start : here + end]
            node = Node(start, end, params.min_weight_fraction * total_weight, bounds[pending, 0], bounds[pending, 1])
            place = written[NODES]
            written[NODES] += 1
            if len(node_values):
                node_values[place] = clip(mean_of(params, rows), node)

            split = no_split()
            if len(rows) >= params.min_split and depth < params.max_depth and not is_pure(table, params, rows):
                split = find_split(table, params, work, rows, node)
            if not split.gain >= params.min_decrease * params.unit * total_weight:
                out.kind[place] = LEAF
                _write_leaf(table, params, work, rows, out, written)
                if len(params.monotonic):
                    out.mean[written[LEAVES] - 1] = clip(out.mean[written[LEAVES] - 1], node)
                continue

            slot = slot_of(table, work, rows, split.feature)
            split = settle_missing(table, work, rows, split, slot)
            _partition(work, rows, split, slot, there + start)
            if work.state[ZOOMED] >> slot & 1:
                split, out.fine_threshold[written[FINES]] = unzoom(work, rows, split, slot)
                written[FINES] += split.kind >= FINE
            out.kind[place], split_gains[written[SPLITS]] = split.kind, split.gain
            gains[tree, split.feature] += split.gain
            _write_split(work, split, out, written)
            bound_children(params, node, split, work.records[there + start : there + end], bounds[pending:])
            middle = start + split.n_left
            stack[pending, 0], stack[pending, 1], stack[pending, 2] = middle, end, depth + 1
            stack[pending + 1, 0], stack[pending + 1, 1], stack[pending + 1, 2] = start, middle, depth + 1
            pending += 2
