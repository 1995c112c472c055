"""The search for a node's best split, among features drawn at random."""

import numpy as np

from ml._kernels.compiling import inline
from ml._kernels.growing.criteria import cut_gains, plain_gains, prepare_log_rank, prepare_vectors
from ml._kernels.growing.gathering import code_in, gather, is_narrow
from ml._kernels.growing.histograms import drain, fill, move_missing_first, sort_categories
from ml._kernels.growing.lists import (
    WORTHWHILE,
    fill_from_entries,
    find_entries,
    index_rows,
    is_listed,
    span_of_entries,
)
from ml._kernels.growing.monotonic import keeps_order, sign_of
from ml._kernels.growing.small_nodes import numeric_split, search_small
from ml._kernels.layout import (
    BATCH,
    CATEGORICAL,
    CLASS,
    COUNT,
    EVENT,
    INDEXED,
    LANES,
    LEAF,
    MAX_FEATURES,
    MISSING,
    MISSING_LEFT,
    MISSING_RIGHT,
    NUMBER,
    SMALL_NODE,
    SQUARES,
    SUBSET_BYTES,
    SUM,
    VECTOR,
    WEIGHT,
    Node,
    Split,
    Table,
    TreeParams,
    Workspace,
    make_split,
)
from ml._kernels.sampling import draw
from ml._kernels.simd import full, largest, load, load_down, store, where


@inline
def no_split() -> Split:
    return make_split(-1.0, 0, LEAF, 0, 0)


@inline
def _best_cut(params: TreeParams, work: Workspace, n_bins: int, node: Node, sign: int, to_beat: float) -> int:
    """The first of the best cuts of `work.left`, with its gain in `work.gains`; or -1 if it is no improvement."""
    last = n_bins - 1
    for spare in range(1, LANES - 1):  # cuts are scored four at a time: those past the end leave nothing on the right
        store(work.left, (last + spare, 0), load(work.left, (last, 0)))
    best = full(-1.0)
    plain = params.target == NUMBER and params.criterion == SQUARES and not node.min_weight and not sign
    for cut in range(0, last if plain else 0, LANES):
        gains = plain_gains(work.left, cut, last, params.min_leaf)
        store(work.gains, (cut,), gains)
        best = where(gains > best, gains, best)
    for cut in range(0, 0 if plain else last, LANES):
        gains = cut_gains(params, work.left, cut, last, node.min_weight)
        if sign:
            lower, upper = (node.lower - params.origin) * params.scale, (node.upper - params.origin) * params.scale
            left, weight = load_down(work.left, (cut, SUM)), load_down(work.left, (cut, WEIGHT))
            ordered = keeps_order(sign, left, weight, work.left[last, SUM], work.left[last, WEIGHT], lower, upper)
            gains = where(ordered, gains, -1.0)
        store(work.gains, (cut,), gains)
        best = where(gains > best, gains, best)
    top = largest(best)
    if top <= to_beat:
        return -1
    cut = 0
    while work.gains[cut] != top:
        cut += 1
    return cut


@inline
def _categorical_split(work: Workspace, feature: int, cut: int, n_bins: int) -> Split:
    """The split after `cut` in the sorted categories. Those that the node has not seen go with the most rows."""
    n_left = int(work.left[cut, COUNT])
    mostly_right = 2 * n_left <= work.left[n_bins - 1, COUNT]
    for byte in range(SUBSET_BYTES):
        work.subset[byte] = 255 * mostly_right
    for k in range(n_bins):
        if (k > cut) != mostly_right:
            work.subset[work.bins[k] >> 3] ^= 1 << (work.bins[k] & 7)
    return make_split(work.gains[cut], feature, CATEGORICAL, 0, n_left)


@inline
def _search_feature(
    table: Table, params: TreeParams, work: Workspace, feature: int, n_bins: int, node: Node, best: Split
) -> Split:
    """Improve on `best` by cutting a drained histogram, in each order of its bins that is worth trying."""
    categorical, by_lane = table.categorical[feature], params.target == CLASS or params.target == VECTOR
    n_orders = 2 if work.bins[n_bins - 1] == MISSING else 1  # missing values last, then first
    if categorical:
        n_orders = params.n_outputs if by_lane else 1  # by each class or target in turn
    for order in range(n_orders):
        if categorical:
            sort_categories(work, n_bins, LANES + order if by_lane else SUM)
        elif order == MISSING_LEFT:
            move_missing_first(work, n_bins)
        cut = _best_cut(params, work, n_bins, node, sign_of(params, feature), best.gain)
        if cut >= 0 and categorical:
            best = _categorical_split(work, feature, cut, n_bins)
        elif cut >= 0:
            low, high = (work.bins[cut] + order) & 255, (work.bins[cut + 1] + order) & 255
            n_left, n = work.left[cut, COUNT], work.left[n_bins - 1, COUNT]
            best = numeric_split(work.gains[cut], feature, order, low, high, n_left, n)
    return best


@inline
def _draw_candidates(table: Table, work: Workspace, n_drawn: int, n_more: int, start: int) -> tuple[int, bool]:
    """Draw more features, and list those not known to be constant. Returns how many, and whether any is categorical."""
    features, state = work.features, work.random[0]
    for k in range(np.uint32(n_drawn), np.uint32(n_drawn + n_more)):
        state, ahead = draw(state, len(features) - k)
        features[k + ahead], features[k] = features[k], features[k + ahead]
    work.random[0] = state
    n_candidates, any_categorical = 0, False
    for k in range(np.uint32(n_drawn), np.uint32(n_drawn + n_more)):
        work.candidates[np.uintp(n_candidates)] = features[k]
        n_candidates += start >= work.constant_until[features[k]]
        any_categorical |= table.categorical[features[k]]
    return n_candidates, any_categorical


@inline
def _has_lists_only(table: Table) -> bool:
    return table.codes.shape[1] < len(table.list_only)


@inline
def _put_listed_last(table: Table, work: Workspace, n_candidates: int, n_rows: int) -> int:
    """Move the listed features behind the other candidates, if enough or all must be. Returns the others' number."""
    candidates, n_others = work.candidates, 0
    if not len(work.positions):
        return n_candidates
    for k in range(n_candidates):
        if not is_listed(table, candidates[k], n_rows):
            candidates[k], candidates[n_others] = candidates[n_others], candidates[k]
            n_others += 1
    return n_others if n_candidates - n_others >= WORTHWHILE or _has_lists_only(table) else n_candidates


@inline
def _search_histograms(
    table: Table, params: TreeParams, work: Workspace, rows: np.ndarray, node: Node, n_candidates: int, best: Split
) -> tuple[Split, bool]:
    """Improve on `best` with the candidate features. Also tells whether any of them varies."""
    n_filled, any_varies = _put_listed_last(table, work, n_candidates, len(rows)), False
    for k in range(n_candidates):
        feature = work.candidates[k]
        slot, size = k % BATCH, min(BATCH, n_filled - k) * (k % BATCH == 0)  # how many features to gather now
        if k >= n_filled:
            index_rows(params, work, rows)
            n_entries = find_entries(table, work, rows, feature)
            if not n_entries:
                work.constant_until[feature] = node.end
                continue
            slot, size = 0, 0
            if table.zoom_span[feature]:  # zooming needs the rows one by one
                span = span_of_entries(table, work, n_entries, len(rows), feature)
                n_values = n_entries + 1 if table.list_only[feature] else len(rows)  # as `gather` counts them
                size = np.int64(is_narrow(span, table.zoom_span[feature], n_values))
            if not size:
                fill_from_entries(table, params, work, rows, n_entries, feature)
        if size:
            gather(table, work, rows, work.candidates, k, size)
            fill(params, work, rows, size)
        n_bins = drain(work, slot)
        if n_bins == 1:
            work.constant_until[feature] = node.end
        else:
            any_varies = True
            best = _search_feature(table, params, work, feature, n_bins, node, best)
    return best, any_varies


@inline
def find_split(table: Table, params: TreeParams, work: Workspace, rows: np.ndarray, node: Node) -> Split:
    """The best split of the node that holds `rows`.

    As in scikit-learn, `max_features` features are drawn, and then more for as long as all have been constant.
    """
    if params.target == EVENT:
        prepare_log_rank(params, work, rows)
    elif params.target == VECTOR:
        prepare_vectors(table, params, work, rows)
    for slot in range(BATCH):
        work.gathered[slot] = MAX_FEATURES  # none yet
    work.state[INDEXED] = 0
    small = len(rows) <= SMALL_NODE and params.target == NUMBER and params.criterion == SQUARES
    best, n_drawn, any_varies = no_split(), 0, False
    while n_drawn < len(work.features) and not any_varies:
        n_more = 1 if n_drawn else params.max_features
        n_candidates, any_categorical = _draw_candidates(table, work, n_drawn, n_more, node.start)
        n_drawn += n_more
        if not n_candidates:
            continue
        if small and not any_categorical and not _has_lists_only(table):
            best, any_varies = search_small(table, params, work, rows, node, n_candidates, best)
        else:
            best, any_varies = _search_histograms(table, params, work, rows, node, n_candidates, best)
    return best


@inline
def settle_missing(table: Table, work: Workspace, rows: np.ndarray, split: Split, slot: int) -> Split:
    """Where the node had no missing value to learn from, send those of the future with the most rows."""
    if split.kind != MISSING_RIGHT:
        return split
    go_left = 2 * split.n_left > len(rows)
    if table.has_missing[split.feature] and go_left:
        for i in range(len(rows)):
            if code_in(work.words[i], slot) == MISSING:
                return split
    return make_split(split.gain, split.feature, go_left, split.threshold + go_left, split.n_left)
