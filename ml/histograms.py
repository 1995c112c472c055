"""Histograms of a node's rows, and the running sums that cuts are scored from.

Only occupied bins are read and cleared, so a node of 40 rows does not pay for 256 bins.
"""

import numpy as np

from ml.compiling import inline
from ml.layout import BATCH, CODES, GINI, LANES, LOG_RANK, MISSING, ROW, SUM, WEIGHT, Rules, Table, Workspace
from ml.simd import full, load, lowest_bit, store, take_flags


@inline
def fill(table: Table, rules: Rules, work: Workspace, rows: np.ndarray, first: int, size: int) -> None:
    """Add the rows to one histogram for each of `size` candidate features, from the `first` on."""
    histograms, candidates = work.histograms, work.candidates
    features = (candidates[first], candidates[first + 1], candidates[first + 2], candidates[first + 3])
    addends = work.addends if rules.criterion == LOG_RANK else rows
    for lane in range(0, addends.shape[1], LANES):
        for i in range(len(rows)):
            row, addend = np.uint32(rows[i, ROW]), load(addends, (i, lane))
            for slot in range(BATCH):
                if slot < size:
                    code = table.codes[row, features[slot]]
                    store(histograms, (slot, code, lane), load(histograms, (slot, code, lane)) + addend)
                    work.occupied[slot, code] = 255
    if rules.criterion == GINI:
        for i in range(len(rows)):
            row, class_lane = np.uint32(rows[i, ROW]), np.uint32(LANES + rows[i, SUM])
            for slot in range(size):
                histograms[slot, table.codes[row, features[slot]], class_lane] += rows[i, WEIGHT]


@inline
def drain(work: Workspace, slot: int) -> int:
    """Empty a histogram into `work.bins` and `work.left`, and return the number of occupied bins."""
    histograms, zero = work.histograms, full(0.0)
    n_bins, running = 0, zero
    for base in range(0, CODES, 64):
        flags = take_flags(work.occupied, (slot, base))
        while flags:
            code = base + lowest_bit(flags)
            flags &= flags - 1
            running += load(histograms, (slot, code, 0))
            store(histograms, (slot, code, 0), zero)
            store(work.left, (n_bins, 0), running)
            work.bins[np.uintp(n_bins)] = code
            n_bins += 1
    for lane in range(LANES, histograms.shape[2], LANES):
        running = zero
        for k in range(n_bins):
            running += load(histograms, (slot, work.bins[k], lane))
            store(histograms, (slot, work.bins[k], lane), zero)
            store(work.left, (k, lane), running)
    return n_bins


@inline
def move_missing_first(work: Workspace, n_bins: int) -> None:
    """Reorder the running sums so that the last bin, of the missing values, comes first."""
    left = work.left
    for lane in range(0, left.shape[1], LANES):
        missing = load(left, (n_bins - 1, lane)) - load(left, (n_bins - 2, lane))
        for k in range(n_bins - 2, 0, -1):
            store(left, (k, lane), load(left, (k - 1, lane)) + missing)
        store(left, (0, lane), missing)
    for k in range(n_bins - 1, 0, -1):
        work.bins[k] = work.bins[k - 1]
    work.bins[0] = MISSING


@inline
def sort_categories(work: Workspace, n_bins: int, lane: int) -> None:
    """Reorder the running sums by each category's mean of `lane`. For one term, the best subset is a cut of that order."""
    left, bins, means, sums = work.left, work.bins, work.gains, work.categories
    for column in range(0, left.shape[1], LANES):
        before = full(0.0)
        for k in range(n_bins):
            store(sums, (bins[k], column), load(left, (k, column)) - before)
            before = load(left, (k, column))
    for k in range(n_bins):
        code, place = bins[k], k
        mean = sums[code, lane] / sums[code, WEIGHT] if sums[code, WEIGHT] > 0 else 0.0
        while place > 0 and means[place - 1] > mean:
            means[place], bins[place] = means[place - 1], bins[place - 1]
            place -= 1
        means[place], bins[place] = mean, code
    for column in range(0, left.shape[1], LANES):
        running = full(0.0)
        for k in range(n_bins):
            running += load(sums, (bins[k], column))
            store(left, (k, column), running)
