"""The boosting loop, and best-first growth: always split the leaf that gains most.

One thread leads. Each step that touches rows or bins is cut into chunks, by shard or by panel, which the helpers share.
"""

from typing import NamedTuple

import numpy as np

from ml._kernels.boosting import teamwork
from ml._kernels.boosting.histograms import fill
from ml._kernels.boosting.layout import (
    ABSOLUTE,
    NONE,
    QUANTILE,
    SAMPLED,
    BoostingParams,
    Output,
    Plan,
    Search,
    Table,
    Targets,
    Tree,
)
from ml._kernels.boosting.losses import derive, record_losses, rescale
from ml._kernels.boosting.nodes import (
    add_children,
    allow_features,
    can_split,
    draw_features,
    keep_best,
    scale_node,
    start_node,
    write_tree,
)
from ml._kernels.boosting.partitioning import add_leaves, partition, route_codes, sample_rows
from ml._kernels.boosting.quantiles import refit_leaves, restore_monotony
from ml._kernels.boosting.splitting import search_panel
from ml._kernels.boosting.subroutines import never_inline, pasted, subroutine
from ml._kernels.compiling import inline, kernel
from ml._kernels.sampling import draw

DERIVE, SAMPLE, DIVIDE, SEARCH, REFIT, UPDATE = range(6)
MIN_HESSIAN = 1e-3  # in a leaf, as in scikit-learn
FILLED_AT_ONCE = 2048  # rows, whose gradients stay in the cache while each panel takes its turn


class Shared(NamedTuple):
    """All that a step may touch."""

    params: BoostingParams
    table: Table
    targets: Targets
    tree: Tree
    search: Search
    board: np.ndarray
    min_shared: int  # rows of a node, below which the leader divides it alone
    min_filled: int  # rows of a child, from which each shard fills bins of its own


@pasted
def _do_chunk(shared: Shared, step: int, chunk: int, thread: int) -> None:
    params, table, targets, tree, search = shared.params, shared.table, shared.targets, shared.tree, shared.search
    task = tree.task[0]
    if step == DERIVE:
        derive(params, targets, chunk)
    elif step == SAMPLE:
        sample_rows(params, targets, tree, chunk)
    elif step == SEARCH:
        search_panel(params, table, targets.pairs[task.output], tree, search, chunk, thread)
    elif step == REFIT:
        refit_leaves(params, targets, tree, chunk)
    elif step == UPDATE:
        add_leaves(targets.raw[task.output], tree, chunk)
    else:
        if task.parent != NONE:
            partition(table, tree, chunk)
        start, end = tree.ranges[chunk, task.small, SAMPLED, 0], tree.ranges[chunk, task.small, SAMPLED, 1]
        rows, pairs = tree.rows[chunk, SAMPLED][start:end], targets.pairs[task.output]
        for first in range(0, len(rows) if task.filled else 0, FILLED_AT_ONCE):
            some = rows[first : first + FILLED_AT_ONCE]
            for panel in range(len(table.panels)):
                fill(table.panels[panel], table.width, pairs, some, search.wanted[panel], search.bins[chunk, panel])


@subroutine
def _take_part(shared: Shared, step: int, n_chunks: int, ticket: int, thread: int) -> None:
    """Do the chunks that this thread can claim, or all of them if there is no ticket.

    It takes its own share from the front, then each other's from the back, until it meets a chunk that is taken.
    """
    never_inline()
    n_threads = len(shared.tree.rows)
    for turn in range(n_threads):
        owner, n_done = (thread + turn) % n_threads, 0
        first, end = n_chunks * owner // n_threads, n_chunks * (owner + 1) // n_threads
        for offset in range(end - first):
            chunk = end - 1 - offset if turn else first + offset
            if ticket and not teamwork.claim(shared.board, ticket, chunk):
                break
            _do_chunk(shared, step, chunk, thread)
            n_done += 1
        if ticket and n_done:
            teamwork.report(shared.board, n_done)


@pasted
def _run(shared: Shared, step: int, worth_sharing: bool) -> None:
    n_threads = len(shared.tree.rows)
    n_chunks = len(shared.table.panels) if step == SEARCH else n_threads
    ticket = (
        teamwork.post(shared.board, np.int64(step), n_chunks) if worth_sharing and min(n_threads, n_chunks) > 1 else 0
    )
    _take_part(shared, np.int64(step), n_chunks, ticket, np.int64(0))
    if ticket:
        teamwork.wait_above(shared.board, teamwork.FINISHED, n_chunks - 1)


@inline
def _take_slot(tree: Tree, plan: Plan, n_free: int, n_queued: int) -> tuple[int, int]:
    """Room for a histogram, and the number of slots still free. With none, the least promising leaf gives up its."""
    if n_free:
        return plan.free_slots[n_free - 1], n_free - 1
    slot = NONE
    for index in plan.queue[:n_queued]:
        if slot == NONE:
            slot, tree.nodes[index].slot = tree.nodes[index].slot, NONE
    return slot, 0


@inline
def _enqueue(params: BoostingParams, tree: Tree, queue: np.ndarray, n_queued: int, index: int) -> None:
    while params.best_first and n_queued and tree.nodes[queue[n_queued - 1]].gain >= tree.nodes[index].gain:
        queue[n_queued], n_queued = queue[n_queued - 1], n_queued - 1
    queue[n_queued] = index


@pasted
def _examine(shared: Shared, plan: Plan, parent: int, small: int, large: int, tries: tuple, n_allowed: int) -> None:
    """Divide the rows of `parent`, if any. Then, if `small` has a slot, make the histograms and search them."""
    params, tree, search = shared.params, shared.tree, shared.search
    task, searched = tree.task[0], tree.nodes[small].slot != NONE
    task.parent, task.small, task.large = parent, small, large
    task.filled = searched and tree.nodes[small].count >= shared.min_filled
    for side in range(2):
        draw_features(params, task, plan.candidates[:n_allowed], tries[side], search.drawn[side])
        if tries[side]:
            scale_node(task, tree.nodes[large if side else small])
    if parent != NONE or task.filled:
        _run(shared, DIVIDE, parent == NONE or tree.nodes[parent].count >= shared.min_shared)
    if searched:
        _run(shared, SEARCH, True)


@pasted
def _grow(shared: Shared, plan: Plan) -> None:
    params, table, tree, search = shared.params, shared.table, shared.tree, shared.search
    task, nodes = tree.task[0], tree.nodes
    n_free, n_queued, n_allowed = len(plan.free_slots), 0, len(table.features)
    for slot in range(n_free):
        plan.free_slots[slot] = slot
    constrained = len(plan.groups) > 0 or params.max_order < n_allowed
    parent, small, large = np.int64(NONE), np.int64(0), np.int64(NONE)
    while True:
        has_room = task.n_nodes < 2 * params.max_leaves - 1
        tries = (
            has_room and can_split(params, task, nodes[small]),
            has_room and large != NONE and can_split(params, task, nodes[large]),
        )
        if constrained or parent == NONE:
            n_allowed = allow_features(params, table, tree, search, plan, parent)
        if large != NONE:
            if tries[1] and nodes[parent].slot == NONE:  # it gave up its histogram, which must be made again
                nodes[parent].slot, n_free = _take_slot(tree, plan, n_free, n_queued)
                _examine(shared, plan, NONE, parent, NONE, (False, False), n_allowed)
            nodes[large].slot = nodes[parent].slot
        if tries[0] or tries[1]:
            nodes[small].slot, n_free = _take_slot(tree, plan, n_free, n_queued)
        _examine(shared, plan, parent, small, large if tries[1] else NONE, tries, n_allowed)
        for side in range(0 if large == NONE else 1, -1, -1):
            index = large if side else small
            if tries[side] and keep_best(tree, search, side, index):
                _enqueue(params, tree, plan.queue, n_queued, index)
                n_queued += 1
            elif nodes[index].slot != NONE:
                plan.free_slots[n_free], n_free = nodes[index].slot, n_free + 1
        if not (n_queued and has_room):
            return
        parent, n_queued = plan.queue[n_queued - 1], n_queued - 1
        add_children(table, tree, parent)
        route_codes(table, tree, parent)
        small, large = nodes[parent].child, nodes[parent].child + 1
        if nodes[small].count > nodes[large].count:
            small, large = large, small


@pasted
def _add_tree(shared: Shared, plan: Plan, output: Output) -> None:
    params, table, targets, tree = shared.params, shared.table, shared.targets, shared.tree
    task = tree.task[0]
    gradient_scale, hessian_scale = targets.scales[task.output, 0], targets.scales[task.output, 1]
    task.n_nodes, task.hessian_scale, task.l2 = 1, hessian_scale, min(params.l2 * hessian_scale, 1e25)
    task.min_hessian = int(min(np.ceil(MIN_HESSIAN * hessian_scale), 2.0**31))
    task.random = params.seed ^ np.uint64(task.iteration * len(targets.raw) + task.output + 1)
    task.random += np.uint64(draw(task.random, 2**32)[1]) << np.uint64(32)
    _run(shared, SAMPLE, True)
    gradient = hessian = count = 0
    for shard in range(len(tree.rows)):
        gradient, hessian = gradient + tree.sums[shard, 0], hessian + tree.sums[shard, 1]
        count += tree.ranges[shard, 0, SAMPLED, 1]
    start_node(tree.nodes[0], NONE, 0, gradient, hessian, count)
    _grow(shared, plan)
    unit = hessian_scale / gradient_scale
    refitted = params.loss == ABSOLUTE or params.loss == QUANTILE
    if refitted:
        _run(shared, REFIT, True)
        restore_monotony(table, tree)
    for index in range(task.n_nodes):
        tree.nodes[index].value *= params.learning_rate * (1.0 if refitted else unit)
    write_tree(tree, plan, output, unit / gradient_scale)
    _run(shared, UPDATE, True)


@inline
def _has_stalled(params: BoostingParams, targets: Targets, losses: np.ndarray, iteration: int) -> bool:
    """Whether none of the last `patience` iterations beat the one before them by more than `tol`."""
    if not 0 < params.patience <= iteration:
        return False
    part = int(targets.shards[-1, 1, 1] > targets.shards[0, 1, 0])
    for recent in range(iteration - params.patience + 1, iteration + 1):
        if losses[recent, part] < losses[iteration - params.patience, part] - params.tol:
            return False
    return True


@kernel
def boost(shared: Shared, plan: Plan, output: Output, first: int, end: int, derived: bool, thread: int) -> int:
    """Run iterations `first` up to `end`, and return the number reached, negated if the loss has stalled.

    Every thread but 0 helps until it is dismissed. `derived` says that the pairs already match the scores.
    """
    params, targets, tree, board = shared.params, shared.targets, shared.tree, shared.board
    ticket = np.int64(0)
    while thread:
        ticket = teamwork.wait_above(board, teamwork.TICKET, ticket)
        step, n_chunks = teamwork.read_ticket(ticket)
        if step == teamwork.DISMISSED:
            return 0
        _take_part(shared, step, n_chunks, ticket, thread)
    for iteration in range(first, end + 1):
        stale = iteration > first or not derived
        while stale:
            _run(shared, DERIVE, True)
            stale = rescale(params, targets)
        if params.scored:
            record_losses(params, targets, plan.losses[iteration])
        if iteration > first and _has_stalled(params, targets, plan.losses, iteration):
            return -iteration
        for k in range(len(targets.raw) if iteration < end else 0):
            tree.task[0].iteration, tree.task[0].output = iteration, k
            _add_tree(shared, plan, output)
    return end
