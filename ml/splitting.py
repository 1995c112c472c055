"""The search for a node's best split, among features drawn at random."""

import numpy as np

from ml.compiling import inline
from ml.criteria import cut_gains, prepare_log_rank
from ml.histograms import drain, fill, move_missing_first, sort_categories
from ml.layout import (
    BATCH,
    CATEGORICAL,
    COUNT,
    GINI,
    LANES,
    LEAF,
    LOG_RANK,
    MISSING,
    MISSING_LEFT,
    MISSING_RIGHT,
    ROW,
    SMALL_NODE,
    SQUARED_ERROR,
    SUBSET_BYTES,
    SUM,
    Rules,
    Split,
    Table,
    Workspace,
)
from ml.sampling import random_below
from ml.simd import full, largest, load, store, where
from ml.small_nodes import numeric_split, search_small


@inline
def no_split() -> Split:
    return Split(-1.0, np.int64(0), np.int64(LEAF), np.int64(0), np.int64(0))


@inline
def _best_cut(rules: Rules, work: Workspace, n_bins: int, min_weight: float, to_beat: float) -> int:
    """The first of the best cuts of `work.left`, with its gain in `work.gains`; or -1 if it is no improvement."""
    last = n_bins - 1
    for spare in range(1, LANES - 1):  # cuts are scored four at a time: those past the end leave nothing on the right
        store(work.left, (last + spare, 0), load(work.left, (last, 0)))
    best = full(-1.0)
    for cut in range(0, last, LANES):
        gains = cut_gains(rules, work.left, cut, last, min_weight)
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
    n_left = np.int64(work.left[cut, COUNT])
    mostly_right = 2 * n_left <= work.left[n_bins - 1, COUNT]
    for byte in range(SUBSET_BYTES):
        work.subset[byte] = 255 * mostly_right
    for k in range(n_bins):
        if (k > cut) != mostly_right:
            work.subset[work.bins[k] >> 3] ^= 1 << (work.bins[k] & 7)
    return Split(work.gains[cut], np.int64(feature), np.int64(CATEGORICAL), np.int64(0), n_left)


@inline
def _search_feature(
    table: Table, rules: Rules, work: Workspace, feature: int, n_bins: int, min_weight: float, best: Split
) -> Split:
    """Improve on `best` by cutting a drained histogram, in each order of its bins that is worth trying."""
    categorical = table.categorical[feature]
    if categorical:
        n_orders = rules.n_outputs if rules.criterion == GINI else 1  # each class against the rest
    else:
        n_orders = 2 if work.bins[n_bins - 1] == MISSING else 1  # missing values last, then first
    for order in range(n_orders):
        if categorical:
            sort_categories(work, n_bins, LANES + order if rules.criterion == GINI else SUM)
        elif order == MISSING_LEFT:
            move_missing_first(work, n_bins)
        cut = _best_cut(rules, work, n_bins, min_weight, best.gain)
        if cut >= 0 and categorical:
            best = _categorical_split(work, feature, cut, n_bins)
        elif cut >= 0:
            low, high = (work.bins[cut] + order) & 255, (work.bins[cut + 1] + order) & 255
            best = numeric_split(work.gains[cut], feature, order, low, high, work.left[cut, COUNT])
    return best


@inline
def find_split(table: Table, rules: Rules, work: Workspace, rows: np.ndarray, start: int, min_weight: float) -> Split:
    """The best split of the node that holds `rows`, from position `start` of the sample.

    As in scikit-learn, `max_features` features are drawn, and then more for as long as all have been constant.
    """
    if rules.criterion == LOG_RANK:
        prepare_log_rank(rules, work, rows)
    features, best = work.features, no_split()
    n_drawn, any_varies = 0, False
    while n_drawn < len(features) and not any_varies:
        n_candidates, any_categorical = 0, False
        for _ in range(1 if n_drawn else rules.max_features):
            pick = n_drawn + random_below(work.random, len(features) - n_drawn)
            feature = features[pick]
            features[pick], features[n_drawn] = features[n_drawn], feature
            n_drawn += 1
            work.candidates[n_candidates] = feature
            n_candidates += start >= work.constant_until[feature]
            any_categorical |= table.categorical[feature]

        if n_candidates and len(rows) <= SMALL_NODE and rules.criterion == SQUARED_ERROR and not any_categorical:
            best = search_small(table, rules, work, rows, n_candidates, min_weight, best)
            any_varies = best.gain >= 0 or _any_varies(table, work, rows, n_candidates)
            continue
        for first in range(0, n_candidates, BATCH):
            size = min(BATCH, n_candidates - first)
            fill(table, rules, work, rows, first, size)
            for slot in range(size):
                feature, n_bins = work.candidates[first + slot], drain(work, slot)
                if n_bins == 1:
                    work.constant_until[feature] = start + len(rows)
                else:
                    any_varies = True
                    best = _search_feature(table, rules, work, feature, n_bins, min_weight, best)
    return _settle_missing(table, rows, best)


@inline
def _any_varies(table: Table, work: Workspace, rows: np.ndarray, n_candidates: int) -> bool:
    varies = False
    for k in range(n_candidates):
        first = table.codes[np.uint32(rows[0, ROW]), work.candidates[k]]
        for i in range(1, len(rows)):
            varies |= table.codes[np.uint32(rows[i, ROW]), work.candidates[k]] != first
    return varies


@inline
def _settle_missing(table: Table, rows: np.ndarray, split: Split) -> Split:
    """Where the node had no missing value to learn from, send those of the future with the most rows."""
    if split.kind != MISSING_RIGHT:
        return split
    go_left = 2 * split.n_left > len(rows)
    if table.has_missing[split.feature] and go_left:
        for i in range(len(rows)):
            if table.codes[np.uint32(rows[i, ROW]), split.feature] == MISSING:
                return split
    return Split(split.gain, split.feature, np.int64(go_left), split.threshold + go_left, split.n_left)
