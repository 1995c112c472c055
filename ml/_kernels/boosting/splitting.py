"""The best split of two siblings among one panel's features.

With a and b the Hessians of the two sides, each plus the L2 penalty, a cut's gain is

    (g_left b − g_right a)² / (a b (a + b))

and a term that all the node's cuts share. This form subtracts no near-equal gains, so float32 can rank eight cuts at
once, and the sign of the bracket says which side has the higher value. Where monotonic constraints bound the node,
the values are clipped and the gain is scikit-learn's: the fall in Σ gradient × value.
"""

from typing import Any

import numpy as np

from ml._kernels.boosting.histograms import clear, drain, fill, move_bins, unbundle
from ml._kernels.boosting.layout import (
    COUNT,
    CUTS,
    GRADIENT,
    HESSIAN,
    NONE,
    PADDED_CODES,
    PANEL,
    SAMPLED,
    BoostingParams,
    Search,
    Table,
    Tree,
)
from ml._kernels.boosting.subroutines import never_inline, subroutine
from ml._kernels.boosting.vectors import shaped, to_floats
from ml._kernels.compiling import inline
from ml._kernels.layout import CATEGORICAL, MISSING, MISSING_LEFT, MISSING_RIGHT, SUBSET_BYTES
from ml._kernels.simd import count, full, largest, load, store, where

MIN_SUPPORT = 10.0  # rows' worth of Hessian that a category needs to be sorted, and that smooths its key
CODE, RANKED = 3, 4  # columns of `Search.categories`


@inline
def _clip(values: Any, low: float, high: float) -> Any:
    values = where(values > low, values, low)
    return where(high > values, values, high)


@inline
def _score_cuts(
    sums: np.ndarray, extra: tuple, node: Any, direction: int, min_leaf: int, task: Any, scores: np.ndarray
) -> float:
    """Score each cut in the running `sums`, with `extra` sums on its left. Returns the best score: 0 for no cut."""
    unit, l2, value, low, high = node.unit, node.scaled_l2, node.scaled_value, node.scaled_low, node.scaled_high
    bounded, sign = low > -np.inf or high < np.inf, np.float32(direction)
    gradient, hessian, min_hessian = node.gradient, node.hessian, task.min_hessian
    count_room, hessian_room = node.count - 2 * min_leaf, hessian - 2 * min_hessian
    best = full(np.float32(0))
    for block in range(len(sums)):
        gradients, hessians = load(sums, (block, GRADIENT, 0)) + extra[0], load(sums, (block, HESSIAN, 0)) + extra[1]
        counts = load(sums, (block, COUNT, 0)) + (extra[2] - min_leaf)
        valid = (count_room >= counts) & (hessian_room >= hessians - min_hessian)  # unsigned, so both ends at once
        left, right = to_floats(gradients), to_floats(gradient - gradients)
        a, b = to_floats(hessians) * unit + l2, to_floats(hessian - hessians) * unit + l2
        if bounded:
            left_value, right_value = _clip((0.0 - left) / a, low, high), _clip((0.0 - right) / b, low, high)
            rise, score = right_value - left_value, left * (value - left_value) + right * (value - right_value)
        else:
            rise = left * b - right * a
            score = rise * rise / (a * b)
        score = where(valid & (rise * sign >= 0.0), score, 0.0)
        store(scores, (CUTS * block,), score)
        best = where(score > best, score, best)
    return largest(best)


@inline
def _sum_at(sums: np.ndarray, cut: int, which: int) -> int:
    return sums[np.uintp(cut >> 3), which, np.uintp(cut & 7)]


@inline
def _sort_categories(sums: np.ndarray, n_bins: int, node: Any, task: Any, search: Search, thread: int) -> int:
    """Rank the well-supported categories by their smoothed value, and return their number. Missing is one of them."""
    keys, categories, n = search.keys[thread], search.categories[thread], 0
    gradient = hessian = rows = 0
    for code in range(n_bins + 1):
        if code < n_bins:
            upto = _sum_at(sums, code, GRADIENT), _sum_at(sums, code, HESSIAN), _sum_at(sums, code, COUNT)
        else:
            upto = node.gradient, node.hessian, node.count
        own = categories[n]
        own[GRADIENT], own[HESSIAN], own[COUNT] = upto[0] - gradient, upto[1] - hessian, upto[2] - rows
        own[CODE], own[RANKED] = code if code < n_bins else MISSING, NONE
        keys[n] = own[GRADIENT] / (own[HESSIAN] + MIN_SUPPORT * task.hessian_scale)
        n += own[HESSIAN] * node.count >= MIN_SUPPORT * node.hessian
        gradient, hessian, rows = upto
    store(keys, (n,), full(np.inf))
    for category in range(n):
        rank = 0
        for other in range(0, n, 4):
            rank += count(keys[category] > load(keys, (other,)))
        while categories[rank, RANKED] != NONE:  # a tie
            rank += 1
        categories[rank, RANKED] = category
    return n


@inline
def _nth_category(categories: np.ndarray, n: int, cut: int) -> int:
    """The left side grows from the lowest up to the middle, and then afresh from the highest down."""
    middle = (n + 1) // 2
    return categories[cut if cut < middle else n - 1 - (cut - middle), RANKED]


@inline
def _order_categories(categories: np.ndarray, n: int, ordered: np.ndarray) -> int:
    """Write the left sides' sums. Returns the number of blocks."""
    middle = (n + 1) // 2
    n_cuts = 2 * middle - 1 if n > 1 else 0
    n_blocks = -(-n_cuts // CUTS)
    for which in range(3):
        running = 0
        for cut in range(CUTS * n_blocks):
            running = 0 if cut == middle else running
            running += categories[_nth_category(categories, n, cut), which] if cut < n_cuts else 0
            ordered[cut >> 3, which, cut & 7] = running
    return n_blocks


@inline
def _write_subset(categories: np.ndarray, n: int, cut: int, split: Any) -> None:
    """Categories with too little support go right."""
    for byte in range(SUBSET_BYTES):
        split.subset[byte] = 255
    for member in range(0 if cut < (n + 1) // 2 else (n + 1) // 2, cut + 1):
        code = categories[_nth_category(categories, n, member), CODE]
        split.subset[code >> 3] ^= 1 << (code & 7)


@inline
def _improve(
    params: BoostingParams, task: Any, search: Search, thread: int, node: Any, index: int, feature: Any, split: Any
) -> None:
    """Replace `split` if this feature has a better one. Ties go to the first feature, and to its first cut."""
    n_blocks, scores, n_categories = -(-feature.n_bins // CUTS), search.scores[thread], 0
    sums = shaped(search.histograms[node.slot, feature.first_block :], (n_blocks, 3, CUTS))
    n_missing = node.count - _sum_at(sums, CUTS * n_blocks - 1, COUNT)
    if feature.categorical:
        n_categories = _sort_categories(sums, feature.n_bins, node, task, search, thread)
        n_blocks = _order_categories(search.categories[thread], n_categories, search.ordered[thread])
        sums, n_missing = shaped(search.ordered[thread], (n_blocks, 3, CUTS)), 0
    for kind in range(2 if n_missing else 1):
        extra, last = (0, 0, 0), CUTS * n_blocks - 1
        if kind == MISSING_LEFT:
            extra = (
                node.gradient - _sum_at(sums, last, GRADIENT),
                node.hessian - _sum_at(sums, last, HESSIAN),
                n_missing,
            )
        score = _score_cuts(sums, extra, node, feature.direction, params.min_leaf, task, scores)
        if not (score > split.score or (score == split.score and index < split.feature)):
            continue
        cut = 0
        while not count(load(scores, (cut,)) == score):
            cut += CUTS
        while scores[cut] != score:
            cut += 1
        split.score, split.feature = score, index
        split.gradient, split.hessian = _sum_at(sums, cut, GRADIENT) + extra[0], _sum_at(sums, cut, HESSIAN) + extra[1]
        split.count = _sum_at(sums, cut, COUNT) + extra[2]
        # With no missing value to learn from, those of the future go with the most rows.
        side = kind if n_missing else MISSING_LEFT if 2 * split.count > node.count else MISSING_RIGHT
        split.kind, split.threshold = side, cut + side
        if feature.categorical:
            split.kind, split.threshold = CATEGORICAL, 0
            _write_subset(search.categories[thread], n_categories, cut, split)


@inline
def _is_spent(histogram: np.ndarray, block: int, node: Any, min_leaf: int) -> bool:
    """Whether too few rows lie outside one of a feature's two bins. Most nodes are so for a rare indicator."""
    first, both = histogram[block, COUNT, 0], histogram[block, COUNT, 1]
    return node.count - max(first, both - first) < min_leaf


@inline
def _gather_bins(table: Table, pairs: np.ndarray, tree: Tree, search: Search, panel: int, bins: np.ndarray) -> None:
    """The smaller child's bins: added up from the shards' if they filled their own, else filled here."""
    task, wanted = tree.task[0], search.wanted[panel]
    for shard in range(len(tree.rows)):
        if not task.filled:
            start, end = tree.ranges[shard, task.small, SAMPLED, 0], tree.ranges[shard, task.small, SAMPLED, 1]
            fill(table.panels[panel], table.width, pairs, tree.rows[shard, SAMPLED][start:end], wanted, bins)
        elif shard:
            move_bins(search.bins[shard, panel], bins, wanted)


@subroutine
def search_panel(
    params: BoostingParams, table: Table, pairs: np.ndarray, tree: Tree, search: Search, panel: int, thread: int
) -> None:
    """Make the task's two histograms for one panel, and fill its row of `search.found`."""
    never_inline()
    task, wanted = tree.task[0], search.wanted[panel]
    for side in range(2):
        search.found[panel, side].score, search.found[panel, side].feature = 0.0, NONE
    bins = shaped(search.bins[0, panel] if task.filled else search.bins[thread, 0], (PANEL + 1, PADDED_CODES, 4))
    _gather_bins(table, pairs, tree, search, panel, bins)
    small, large_slot = tree.nodes[task.small], NONE if task.large == NONE else tree.nodes[task.large].slot
    histograms, drained = shaped(search.histograms, (len(search.histograms), search.histograms.shape[1], 3, CUTS)), 0
    for member in range(np.uint32(table.panel_starts[panel]), np.uint32(table.panel_starts[panel + 1])):
        index = table.members[member]
        feature, spent = table.features[index], search.spent[member]
        if not search.allowed[index]:
            continue
        if feature.n_bins == 2:
            spent[small.slot] = large_slot != NONE and spent[large_slot]
            if spent[small.slot]:
                continue
        if feature.first_list == NONE:
            drained |= 1 << feature.place
        else:
            unbundle(table, feature, small, bins)
        drain(bins, feature.place if feature.first_list == NONE else PANEL, feature, histograms, small.slot, large_slot)
        for side in range(1 if large_slot == NONE else 2):
            node = tree.nodes[task.large if side else task.small]
            if feature.n_bins == 2 and _is_spent(histograms[node.slot], feature.first_block, node, params.min_leaf):
                spent[node.slot] = True
            elif search.drawn[side, index]:
                _improve(params, task, search, thread, node, index, feature, search.found[panel, side])
    for place in range(wanted[0], wanted[1]):
        if not drained >> place & 1:
            clear(bins, place)
