"""`max_leaf_nodes`. A node's best split does not depend on when it is made, so a tree grown depth first and then cut
back is the tree that growing best first would give.
"""

import heapq

import numpy as np

from ml.layout import CATEGORICAL, LEAF, SUBSET_BYTES, Grown


def keep_best_splits(tree: Grown, gains: np.ndarray, max_leaves: int) -> tuple[Grown, np.ndarray]:
    """Cut one tree back to `max_leaves` leaves. `gains` has one number per split, and is returned for those kept."""
    is_split = tree.kind != LEAF
    split_number = np.cumsum(is_split) - 1
    open_nodes = np.cumsum(np.where(is_split, 1, -1))  # a left subtree ends where this first falls below its parent's
    reached, kept = np.zeros(len(is_split), bool), np.zeros(len(is_split), bool)
    frontier: list[tuple[float, int]] = []

    def reach(node: int) -> None:
        reached[node] = True
        if is_split[node]:
            heapq.heappush(frontier, (-gains[split_number[node]], node))

    reach(0)
    for _ in range(min(max_leaves - 1, len(gains))):
        _, node = heapq.heappop(frontier)
        kept[node] = True
        reach(node + 1)
        reach(node + 1 + int(np.argmax(open_nodes[node:] < open_nodes[node])))

    merged_into = (np.cumsum(reached & ~kept) - 1)[~is_split]  # the new leaf of each old one
    weight = np.bincount(merged_into, tree.weight)
    pruned = tree._replace(
        kind=np.where(kept, tree.kind, LEAF)[reached].astype(np.uint8),
        feature=tree.feature[kept[is_split]],
        threshold=tree.threshold[kept[is_split]],
        subset=tree.subset.reshape(-1, SUBSET_BYTES)[kept[tree.kind == CATEGORICAL]].ravel(),
        weight=weight,
    )
    if len(tree.mean):
        pruned = pruned._replace(mean=np.bincount(merged_into, tree.mean * tree.weight) / weight)
    else:
        pairs = np.repeat(merged_into, tree.tally_size) << 32 | tree.tally_label
        distinct, entry = np.unique(pairs, return_inverse=True)
        pruned = pruned._replace(
            tally_size=np.bincount(distinct >> 32).astype(np.uint32),
            tally_label=distinct.astype(np.uint32),
            tally_weight=np.bincount(entry, tree.tally_weight),
        )
    return pruned, gains[kept[is_split]]
