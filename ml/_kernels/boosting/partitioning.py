"""Which rows are in which node. Each shard keeps its own lists, in ascending order, so no thread waits for another.

Rows that a tree does not learn from, being left out of its sample or kept for validation, are carried down it too.
Every row then lies in a leaf when the tree is done, and takes that leaf's value without a walk.
"""

import numpy as np

from ml._kernels.boosting.layout import CARRIED, NONE, SAMPLED, BoostingParams, Table, Targets, Tree
from ml._kernels.compiling import inline, kernel
from ml._kernels.layout import CATEGORICAL, CODES
from ml._kernels.sampling import draw

_STRIDE = np.uint64(0x9E3779B97F4A7C15)  # of the generator's state, so that any row's draw can be had directly
_DRAWS = 2**31


@kernel
def sample_rows(params: BoostingParams, targets: Targets, tree: Tree, shard: int) -> None:
    """Put a shard's rows in the root. Whether one is sampled depends on the seed, the iteration and the row alone."""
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
    for row in sampled[:n_sampled]:
        packed, hessian = packed + pairs[row], hessian + (pairs[row] >> np.uint64(32))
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


@kernel
def partition(table: Table, tree: Tree, shard: int) -> None:
    """Divide the rows of the task's parent between its children, by `tree.goes_right`."""
    parent = tree.task[0].parent
    feature, child = table.features[tree.splits[parent].feature], tree.nodes[parent].child
    words, shift, goes_right = table.panels[feature.panel], np.uint64(8 * feature.place), tree.goes_right
    spare, ranges = tree.spare[shard], tree.ranges[shard]
    for part in range(2):
        start, end = ranges[parent, part, 0], ranges[parent, part, 1]
        rows, n_right = tree.rows[shard, part][start:end], 0
        for i in range(len(rows)):
            row = rows[i]
            right = goes_right[np.uint8(words[row] >> shift)]
            rows[np.uintp(i - n_right)] = spare[np.uintp(n_right)] = row
            n_right += right
        rights = rows[len(rows) - n_right :]
        for i in range(n_right):
            rights[i] = spare[i]
        ranges[child, part, 0], ranges[child, part, 1] = start, end - n_right
        ranges[child + 1, part, 0], ranges[child + 1, part, 1] = end - n_right, end


@inline
def add_leaves(raw: np.ndarray, tree: Tree, shard: int) -> None:
    for node in range(tree.task[0].n_nodes):
        value = tree.nodes[node].value
        for part in range(2 if tree.nodes[node].child == NONE else 0):
            for row in tree.rows[shard, part][tree.ranges[shard, node, part, 0] : tree.ranges[shard, node, part, 1]]:
                raw[row] += value
