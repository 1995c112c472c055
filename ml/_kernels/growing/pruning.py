"""`max_leaf_nodes` and `ccp_alpha`, which both need only the gain of each split.

A node's best split does not depend on when it is made, so a tree grown depth first and then cut back is the tree that
growing best first would give.
"""

import heapq
from collections.abc import Callable

import numpy as np

from ml._kernels.compiling import kernel
from ml._kernels.layout import CATEGORICAL, FINE, LEAF, SUBSET_BYTES, TreeArrays, TreeParams
from ml._kernels.trees import join

TIE = 1 + 1e-9  # an alpha from `weakest_links` must prune its own link, whatever the rounding


def is_pruned(params: TreeParams, n_rows: int) -> bool:
    return params.max_leaves < n_rows or params.ccp_alpha > 0


def grow_one_by_one(
    grow_one: Callable[..., tuple[TreeArrays, np.ndarray]], seeds: np.ndarray, stop: np.ndarray, gains: np.ndarray
) -> TreeArrays:
    """A batch of trees that are each pruned before the next is grown. Writes each one's gains by feature."""
    trees = []
    for seed, by_feature in zip(seeds, gains, strict=True):
        tree, split_gains = grow_one(seed, stop)
        by_feature[:] = np.bincount(tree.feature, split_gains, len(by_feature))
        trees.append(tree)
        if stop[0]:
            break
    return join(trees)


def choose_splits(tree: TreeArrays, gains: np.ndarray, params: TreeParams) -> tuple[np.ndarray, np.ndarray]:
    """Which of one tree's nodes remain, and which of those are still splits. `gains` has one number per split."""
    is_split = tree.kind != LEAF
    node_gains = np.zeros(len(is_split))
    node_gains[is_split] = gains
    reached, kept = np.ones(len(is_split), bool), is_split.copy()
    if len(gains) >= params.max_leaves:
        reached, kept = _best_first(is_split, node_gains, params.max_leaves)
    if params.ccp_alpha:
        price = params.ccp_alpha * params.unit * tree.weight.sum() * TIE
        _drop_unprofitable(is_split, np.where(kept, node_gains - price, -np.inf), np.empty(len(kept)), reached, kept)
    return reached, kept


def _best_first(is_split: np.ndarray, gains: np.ndarray, max_leaves: int) -> tuple[np.ndarray, np.ndarray]:
    open_nodes = np.cumsum(np.where(is_split, 1, -1))  # a left subtree ends where this first falls below its parent's
    reached, kept = np.zeros(len(is_split), bool), np.zeros(len(is_split), bool)
    frontier: list[tuple[float, int]] = []

    def reach(node: int) -> None:
        reached[node] = True
        if is_split[node]:
            heapq.heappush(frontier, (-gains[node], node))

    reach(0)
    for _ in range(max_leaves - 1):
        _, node = heapq.heappop(frontier)
        kept[node] = True
        reach(node + 1)
        reach(node + 1 + int(np.argmax(open_nodes[node:] < open_nodes[node])))
    return reached, kept


@kernel
def _drop_unprofitable(
    is_split: np.ndarray, profits: np.ndarray, stack: np.ndarray, reached: np.ndarray, kept: np.ndarray
) -> None:
    """A split stays if it makes a profit together with those that stay below it, and those above it stay."""
    size = 0
    for node in range(len(is_split) - 1, -1, -1):
        profit = 0.0
        if is_split[node]:
            size -= 2
            profit = max(profits[node] + stack[size] + stack[size + 1], 0.0)
        stack[size], kept[node] = profit, profit > 0
        size += 1
    to_skip = 0  # subtrees that hang from a dropped split
    for node in range(len(is_split)):
        reached[node] = to_skip == 0
        kept[node] &= reached[node]
        if not kept[node]:
            to_skip += 2 * is_split[node] - (to_skip > 0)


def cut_back(
    tree: TreeArrays, gains: np.ndarray, reached: np.ndarray, kept: np.ndarray
) -> tuple[TreeArrays, np.ndarray]:
    """The tree that `choose_splits` chose, and the gains of its splits."""
    is_split = tree.kind != LEAF
    merged_into = (np.cumsum(reached & ~kept) - 1)[~is_split]  # the new leaf of each old one
    weight = np.bincount(merged_into, tree.weight)
    pruned = tree._replace(
        kind=np.where(kept, tree.kind, LEAF)[reached].astype(np.uint8),
        feature=tree.feature[kept[is_split]],
        threshold=tree.threshold[kept[is_split]],
        subset=tree.subset.reshape(-1, SUBSET_BYTES)[kept[tree.kind == CATEGORICAL]].ravel(),
        weight=weight,
        fine_threshold=tree.fine_threshold[kept[tree.kind >= FINE]],
    )
    if len(tree.mean):
        columns = tree.mean.reshape(len(tree.weight), -1).T
        means = [np.bincount(merged_into, column * tree.weight) / weight for column in columns]
        pruned = pruned._replace(mean=np.column_stack(means).ravel())
    else:
        pairs = np.repeat(merged_into, tree.tally_size) << 32 | tree.tally_label
        distinct, entry = np.unique(pairs, return_inverse=True)
        pruned = pruned._replace(
            tally_size=np.bincount(distinct >> 32).astype(np.uint32),
            tally_label=distinct.astype(np.uint32),
            tally_weight=np.bincount(entry, tree.tally_weight),
        )
    return pruned, gains[kept[is_split]]


def weakest_links(tree: TreeArrays, gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each price per split at which the tree would shrink, ascending, and the gain that it would then lose.

    From the leaves up, a split takes with it every link below that would otherwise outlast it.
    """
    pending, heaps = gains.tolist(), list[list[tuple[float, float, int]]]()  # of (-price, gain, splits), by subtree
    for kind in tree.kind[::-1].tolist():
        if kind == LEAF:
            heaps.append([])
            continue
        fewer, links = sorted((heaps.pop(), heaps.pop()), key=len)
        for link in fewer:
            heapq.heappush(links, link)
        gain, n_splits = pending.pop(), 1
        while links and -links[0][0] * TIE >= gain / n_splits:
            _, more_gain, more_splits = heapq.heappop(links)
            gain, n_splits = gain + more_gain, n_splits + more_splits
        heapq.heappush(links, (-gain / n_splits, gain, n_splits))
        heaps.append(links)
    ascending = np.reshape(sorted(heaps[0], reverse=True), (-1, 3))
    return -ascending[:, 0], ascending[:, 1]
