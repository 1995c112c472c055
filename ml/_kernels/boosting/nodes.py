"""What the leading thread decides between steps: values and bounds, which features to try, and which split won."""

from typing import Any

import numpy as np

from ml._kernels.boosting.layout import NONE, PANEL, BoostingParams, Output, Plan, Search, Table, Tree
from ml._kernels.boosting.subroutines import never_inline, subroutine
from ml._kernels.compiling import inline
from ml._kernels.layout import CATEGORICAL, LEAF, SUBSET_BYTES
from ml._kernels.sampling import draw


@inline
def start_node(node: Any, parent: int, depth: int, gradient: int, hessian: int, count: int) -> None:
    node.gradient, node.hessian, node.count, node.parent, node.depth = gradient, hessian, count, parent, depth
    node.child, node.slot, node.value, node.low, node.high = NONE, NONE, 0.0, -np.inf, np.inf


@inline
def clip(value: float, node: Any) -> float:
    return min(max(value, node.low), node.high)


@inline
def _child_values(node: Any, split: Any, l2: float) -> tuple[float, float]:
    right = (split.gradient - node.gradient) / (node.hessian - split.hessian + l2)
    return clip(-split.gradient / (split.hessian + l2), node), clip(right, node)


@inline
def bound_children(node: Any, left: Any, right: Any, direction: int) -> None:
    """Under a monotonic constraint, all that grows on one side stays below the children's mean, and the rest above."""
    middle = (clip(left.value, node) + clip(right.value, node)) / 2
    left.low, left.high = middle if direction < 0 else node.low, middle if direction > 0 else node.high
    right.low, right.high = middle if direction > 0 else node.low, middle if direction < 0 else node.high
    left.value, right.value = clip(left.value, left), clip(right.value, right)


@inline
def add_children(table: Table, tree: Tree, parent: int) -> None:
    task, node, split = tree.task[0], tree.nodes[parent], tree.splits[parent]
    node.child, left, right = task.n_nodes, tree.nodes[task.n_nodes], tree.nodes[task.n_nodes + 1]
    start_node(left, parent, node.depth + 1, split.gradient, split.hessian, split.count)
    rest = node.gradient - split.gradient, node.hessian - split.hessian, node.count - split.count
    start_node(right, parent, node.depth + 1, rest[0], rest[1], rest[2])
    left.value, right.value = _child_values(node, split, task.l2)
    bound_children(node, left, right, table.features[split.feature].direction)
    task.n_nodes += 2


@inline
def scale_node(task: Any, node: Any) -> None:
    total = node.hessian + 2 * task.l2
    node.unit, node.scaled_l2, node.scaled_value = 1 / total, task.l2 / total, node.value * total
    node.scaled_low, node.scaled_high = node.low * total, node.high * total


@inline
def can_split(params: BoostingParams, task: Any, node: Any) -> bool:
    large_enough = node.count >= 2 * params.min_leaf and node.hessian >= 2 * task.min_hessian
    return large_enough and node.depth < params.max_depth


@subroutine
def allow_features(params: BoostingParams, table: Table, tree: Tree, search: Search, plan: Plan, parent: int) -> int:
    """List the features that may be split below `parent`, mark their columns as wanted, and return their number."""
    never_inline()
    path, n_path, allowed = plan.path, 0, search.allowed
    while parent != NONE:
        path[n_path], seen = tree.splits[parent].feature, 0
        while path[seen] != path[n_path]:
            seen += 1
        n_path, parent = n_path + (seen == n_path), tree.nodes[parent].parent
    for index in range(len(allowed)):
        allowed[index] = n_path < params.max_order and not len(plan.groups)
    for group in range(len(plan.groups)):
        holds = True
        for index in path[:n_path]:
            holds &= plan.groups[group, index]
        for index in range(len(allowed) if holds else 0):
            allowed[index] |= plan.groups[group, index]
    for index in path[:n_path]:
        allowed[index] = True
    for panel in range(len(search.wanted)):
        search.wanted[panel, 0], search.wanted[panel, 1] = PANEL, 0
    n_allowed = 0
    for index in range(len(allowed)):
        if allowed[index]:
            wanted, place = search.wanted[table.features[index].panel], table.features[index].place
            wanted[0], wanted[1] = min(wanted[0], place), max(wanted[1], place + 1)
            plan.candidates[n_allowed], n_allowed = index, n_allowed + 1
    return n_allowed


@inline
def draw_features(params: BoostingParams, task: Any, candidates: np.ndarray, tries: bool, drawn: np.ndarray) -> None:
    """Mark the share `max_features` of the candidates, or none if the node `tries` nothing."""
    n_wanted = int(np.ceil(params.max_features * len(candidates))) if tries else 0
    if n_wanted == len(drawn):
        for index in range(len(drawn)):
            drawn[index] = True
        return
    for index in range(len(drawn)):
        drawn[index] = False
    state = task.random
    for k in range(len(candidates) - n_wanted, len(candidates)):  # Floyd's algorithm
        state, pick = draw(state, k + 1)
        drawn[candidates[k if drawn[candidates[pick]] else np.int64(pick)]] = True
    task.random = state


@inline
def keep_best(tree: Tree, search: Search, side: int, index: int) -> bool:
    """Give a node the best of the panels' splits, and its exact gain. False if it has none worth making."""
    best, node = search.found[0, side], tree.nodes[index]
    for panel in range(1, len(search.found)):
        split = search.found[panel, side]
        if split.score > best.score or (split.score == best.score and split.feature < best.feature):
            best = split
    if best.feature == NONE:
        return False
    tree.splits[index] = best
    left, right = _child_values(node, best, tree.task[0].l2)
    node.gain = best.gradient * (node.value - left) + (node.gradient - best.gradient) * (node.value - right)
    return node.gain > 0


@subroutine
def write_tree(tree: Tree, plan: Plan, output: Output, gain_unit: float) -> None:
    """Append the tree to its output's row: each node before its left, then its right subtree."""
    never_inline()
    k, stack, pending = tree.task[0].output, plan.queue, 1
    n_splits, n_leaves, n_subsets = output.used[k, 0], output.used[k, 1], output.used[k, 2]
    stack[0] = 0
    while pending:
        pending -= 1
        node, split = tree.nodes[stack[pending]], tree.splits[stack[pending]]
        output.kind[k, n_splits + n_leaves] = LEAF if node.child == NONE else split.kind
        if node.child == NONE:
            output.weight[k, n_leaves], output.mean[k, n_leaves] = max(node.count, 1), node.value
            n_leaves += 1
            continue
        output.feature[k, n_splits], output.threshold[k, n_splits] = split.feature, split.threshold
        plan.gains[split.feature] += node.gain * gain_unit
        if split.kind == CATEGORICAL:
            for byte in range(SUBSET_BYTES):
                output.subset[k, SUBSET_BYTES * n_subsets + byte] = split.subset[byte]
            n_subsets += 1
        stack[pending], stack[pending + 1] = node.child + 1, node.child
        n_splits, pending = n_splits + 1, pending + 2
    output.used[k, 0], output.used[k, 1], output.used[k, 2] = n_splits, n_leaves, n_subsets
