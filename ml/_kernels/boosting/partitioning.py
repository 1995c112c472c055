"""Which rows are in which node. Each shard keeps its own lists, in ascending order, so no thread waits for another.

Rows that a tree does not learn from, being left out of its sample or kept for validation, are carried down it too.
Every row then lies in a leaf when the tree is done, and takes that leaf's value without a walk.
"""

import numpy as np

from ml._kernels.boosting.layout import CARRIED, NONE, SAMPLED, BoostingParams, Table, Targets, Tree
from ml._kernels.boosting.subroutines import never_inline, subroutine
from ml._kernels.boosting.vectors import count_bits, permute
from ml._kernels.compiling import inline
from ml._kernels.layout import CATEGORICAL, CODES
from ml._kernels.sampling import draw
from ml._kernels.simd import load, store

_STRIDE = np.uint64(0x9E3779B97F4A7C15)  # of the generator's state, so that any row's draw can be had directly
_DRAWS = 2**31
# For each mask of eight lanes, the order that puts those with a clear bit first.
_CLEAR_FIRST = np.argsort(np.arange(256)[:, None] >> np.arange(8) & 1, kind="stable").astype(np.uint32)


@subroutine
def sample_rows(params: BoostingParams, targets: Targets, tree: Tree, shard: int) -> None:
    """Put a shard's rows in the root. Whether one is sampled depends on the seed, the iteration and the row alone."""
    never_inline()
    task, sampled, carried = tree.task[0], tree.rows[shard, SAMPLED], tree.rows[shard, CARRIED]
    first, end = targets.shards[shard, 0, 0], min(targets.shards[shard, 0, 1], params.n_train)
    n_sampled, n_carried = max(0, end - first), 0
    if params.subsample < 1:
        state = params.seed + _STRIDE * np.uint64((task.iteration << 32) + first)
        limit, n_sampled = int(params.subsample * _DRAWS), 0
        for row in range(first, end):
            state, drawn = draw(state, _DRAWS)
            sampled[np.uintp(n_sampled)] = carried[np.uintp(row - first - n_sampled)] = row
            n_sampled += drawn < limit
        n_carried = max(0, end - first) - n_sampled
    else:
        for i in range(n_sampled):
            sampled[i] = first + i
    for row in range(targets.shards[shard, 1, 0], targets.shards[shard, 1, 1]):
        carried[np.uintp(n_carried)] = row
        n_carried += 1
    pairs, packed, hessian = targets.pairs[task.output], np.uint64(0), np.uint64(0)
    for row in range(np.uint32(first), np.uint32(max(first, end))):
        packed, hessian = packed + pairs[row], hessian + (pairs[row] >> np.uint64(32))
    for i in range(end - first - n_sampled):
        packed, hessian = packed - pairs[carried[i]], hessian - (pairs[carried[i]] >> np.uint64(32))
    tree.sums[shard, 0], tree.sums[shard, 1] = np.int32(packed), hessian
    tree.ranges[shard, 0, SAMPLED, 0], tree.ranges[shard, 0, SAMPLED, 1] = 0, n_sampled
    tree.ranges[shard, 0, CARRIED, 0], tree.ranges[shard, 0, CARRIED, 1] = 0, n_carried


@inline
def route_codes(table: Table, tree: Tree, parent: int) -> None:
    split = tree.splits[parent]
    codes, goes_right, kind, threshold = table.decode[split.feature], tree.goes_right, split.kind, split.threshold
    if kind == CATEGORICAL:
        for code in range(CODES):
            goes_right[code] = (split.subset[codes[code] >> 3] >> (codes[code] & 7)) & 1
    else:
        for code in range(CODES):
            goes_right[code] = np.uint8(codes[code] + kind) > np.uint8(threshold)


@inline
def _route_four(codes: np.ndarray, goes_right: np.ndarray, rows: np.ndarray, i: int) -> int:
    low = goes_right[codes[rows[np.uintp(i)]]] + 2 * goes_right[codes[rows[np.uintp(i + 1)]]]
    return low + 4 * (goes_right[codes[rows[np.uintp(i + 2)]]] + 2 * goes_right[codes[rows[np.uintp(i + 3)]]])


@inline
def _divide(codes: np.ndarray, goes_right: np.ndarray, rows: np.ndarray, spare: np.ndarray) -> int:
    """Move the rows that go left to the front, eight at a time, and the others to `spare`. Returns their number."""
    n_right, n_whole = 0, len(rows) & ~7
    for i in range(0, n_whole, 8):
        mask = _route_four(codes, goes_right, rows, i) + 16 * _route_four(codes, goes_right, rows, i + 4)
        eight = load(rows, (i,))
        store(rows, (i - n_right,), permute(eight, load(_CLEAR_FIRST, (mask, 0))))
        store(spare, (n_right,), permute(eight, load(_CLEAR_FIRST, (mask ^ 255, 0))))
        n_right += count_bits(mask)
    for i in range(n_whole, len(rows)):
        row = rows[i]
        rows[i - n_right] = spare[n_right] = row
        n_right += goes_right[codes[row]]
    return n_right


@subroutine
def partition(table: Table, tree: Tree, shard: int) -> None:
    """Divide the rows of the task's parent between its children, by `tree.goes_right`."""
    never_inline()
    parent, spare, ranges = tree.task[0].parent, tree.spare[shard], tree.ranges[shard]
    feature, child = table.features[tree.splits[parent].feature], tree.nodes[parent].child
    codes = table.columns[feature.column]
    for part in range(2):
        start, end = ranges[parent, part, 0], ranges[parent, part, 1]
        n_right = _divide(codes, tree.goes_right, tree.rows[shard, part][start:end], spare)
        rights = tree.rows[shard, part][end - n_right :]
        for i in range(n_right):
            rights[i] = spare[i]
        ranges[child, part, 0], ranges[child, part, 1] = start, end - n_right
        ranges[child + 1, part, 0], ranges[child + 1, part, 1] = end - n_right, end


@inline
def add_leaves(raw: np.ndarray, tree: Tree, shard: int) -> None:
    for node in range(tree.task[0].n_nodes):
        value = tree.nodes[node].value
        for part in range(2 if tree.nodes[node].child == NONE else 0):
            rows = tree.rows[shard, part][tree.ranges[shard, node, part, 0] : tree.ranges[shard, node, part, 1]]
            for i in range(len(rows)):
                raw[rows[i]] += value
