"""Histograms of a node's rows, and the running sums that cuts are scored from.

Codes are gathered in one loop and added up in another. A processor may hold back a load until it knows the addresses
of the stores before it, so a loop that does both meets its cache misses one at a time. For the same reason, loops
whose stores depend on a code read it two rows ahead.

Only occupied bins are read and cleared, so a node of 40 rows does not pay for 256 bins.

An addition to a bin waits for the last one to that bin, so a feature with few codes would hold up the rest. In a large
node its rows take turns among two or four copies of its histogram, which lie in the codes that it does not use.
"""

import numpy as np

from ml._kernels.compiling import inline
from ml._kernels.growing.gathering import code_in
from ml._kernels.layout import (
    BATCH,
    CLASS,
    CODES,
    COUNT,
    LANES,
    MISSING,
    SUM,
    WEIGHT,
    TreeParams,
    Workspace,
)
from ml._kernels.simd import full, load, lowest_bit, store, take_flags, where
from ml._kernels.simd_bytes import pack_bytes

CROWDED = 1000  # with more rows than this, finding the occupied bins afterwards is quicker than marking them
COPIED = 200  # with more rows than this, copies of a histogram are worth merging
TOP_BITS = np.uint64(0x8080808080808080)


@inline
def _add(work: Workspace, addends: np.ndarray, n: int, plane: int, size: int, mark: bool, steps: np.uint64) -> None:
    histograms, words = work.histograms[plane], work.words
    next_word, after_next, copy, copies = words[0], words[1], np.uint64(0), steps | (steps + steps) & TOP_BITS
    for i in range(n):
        word, next_word, after_next = next_word ^ copy, after_next, words[np.uintp(i + 2)]
        copy = (copy + steps) & copies
        addend = load(addends, (i, LANES * plane))
        for slot in range(BATCH):
            code = code_in(word, slot)
            store(histograms, (slot, code, 0), load(histograms, (slot, code, 0)) + addend)
            if mark:
                work.occupied[slot, code] = 255
            if slot + 1 == size:
                break


@inline
def _merge_copies(work: Workspace, slot: int, step: int) -> None:
    histogram, end = work.histograms[0, slot], int(work.ends[slot])
    for k in range(end + 1):
        code = k if k < end else MISSING
        total = load(histogram, (code, 0))
        for copy in range(step, CODES, step):
            total += load(histogram, (code ^ copy, 0))
            store(histogram, (code ^ copy, 0), full(0.0))
            work.occupied[slot, code ^ copy] = 0
        store(histogram, (code, 0), total)
        work.occupied[slot, code] = 255 * (histogram[code, COUNT] > 0)


@inline
def _add_classes(work: Workspace, rows: np.ndarray, size: int) -> None:
    next_word, next_label = work.words[0], np.uint32(rows[0, SUM])
    for i in range(len(rows)):
        word, plane, lane, weight = next_word, np.uintp(1 + next_label // LANES), next_label % LANES, rows[i, WEIGHT]
        next_word, next_label = work.words[np.uintp(i + 1)], np.uint32(rows[np.uintp(min(i + 1, len(rows) - 1)), SUM])
        for slot in range(BATCH):
            work.histograms[plane, slot, code_in(word, slot), np.uintp(lane)] += weight
            if slot + 1 == size:
                break


@inline
def fill(params: TreeParams, work: Workspace, rows: np.ndarray, size: int) -> None:
    """Add the rows to a histogram for each of the `size` features that were gathered."""
    addends = work.addends if len(work.addends) else rows
    crowded, steps = len(rows) > CROWDED, np.uint64(0)
    if len(rows) > COPIED and len(work.histograms) == 1:
        ends = load(work.ends, (0,))
        steps = pack_bytes(where(ends >= 64, where(ends >= 128, full(np.float32(0)), 128), 64))
    if not crowded:
        _add(work, addends, len(rows), 0, size, True, steps)
    for plane in range(0 if crowded else 1, addends.shape[1] // LANES):
        _add(work, addends, len(rows), plane, size, False, steps)
    for slot in range(size if steps else 0):
        if code_in(steps, slot):
            _merge_copies(work, slot, np.int64(code_in(steps, slot)))
    for slot in range(size * crowded):
        for code in range(CODES):
            work.occupied[slot, code] = 255 * (work.histograms[0, slot, code, COUNT] > 0)
    if params.target == CLASS:
        _add_classes(work, rows, size)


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
            running += load(histograms, (0, slot, code, 0))
            store(histograms, (0, slot, code, 0), zero)
            store(work.left, (n_bins, 0), running)
            work.bins[np.uintp(n_bins)] = code
            n_bins += 1
    for plane in range(1, len(histograms)):
        running = zero
        for k in range(n_bins):
            running += load(histograms, (plane, slot, work.bins[k], 0))
            store(work.left, (k, LANES * plane), running)
        for k in range(n_bins):
            store(histograms, (plane, slot, work.bins[k], 0), zero)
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
    """Reorder the running sums by each category's mean of `lane`. For one term, the best subset is a cut of these."""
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
