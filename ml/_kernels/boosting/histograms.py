"""From a node's rows to its histogram: running sums over each feature's bins, which are the left sides of its cuts.

Rows are added to one panel's bins at a time. Those are then drained into the smaller child's histogram, and in the
same pass the parent's histogram becomes the larger child's.
"""

from typing import Any

import numpy as np

from ml._kernels.boosting.layout import COUNT, CUTS, GRADIENT, HESSIAN, NONE, PADDED_CODES, PANEL, Table
from ml._kernels.boosting.subroutines import never_inline, subroutine
from ml._kernels.boosting.vectors import (
    add_to_bins,
    load_quad,
    load_word,
    prefetch,
    quad,
    shaped,
    store_quad,
    take_running_sums,
)
from ml._kernels.compiling import inline
from ml._kernels.layout import CODES, MISSING
from ml._kernels.simd import load, store

AHEAD = 24  # rows between a fetch and its use
FAR_ROWS = 30_000  # in a table with more, a row's word is seldom in a near cache


@inline
def _fill(codes: np.ndarray, stride: int, pairs: np.ndarray, rows: np.ndarray, width: int, bins: np.ndarray) -> None:
    bins = shaped(bins, (PANEL + 1, PADDED_CODES, 4))
    n_fetched = max(0, len(rows) - AHEAD) if len(pairs) > FAR_ROWS else 0
    for i in range(len(rows)):
        if i < n_fetched:
            prefetch(codes, rows[i + AHEAD] * stride)
            prefetch(pairs, rows[i + AHEAD])
        add_to_bins(bins, load_word(codes, (rows[i] * stride,)), quad(pairs[rows[i]], 1), width)


@subroutine
def fill(
    codes: np.ndarray, stride: int, pairs: np.ndarray, rows: np.ndarray, wanted: np.ndarray, bins: np.ndarray
) -> None:
    """Add some rows to the bins of a panel's `wanted` range of columns. Each width gets an unrolled loop."""
    never_inline()
    width, codes, bins = wanted[1] - wanted[0], codes[wanted[0] :], bins[wanted[0] :]
    if width == 8:
        _fill(codes, stride, pairs, rows, np.int64(8), bins)
    elif width == 7:
        _fill(codes, stride, pairs, rows, np.int64(7), bins)
    elif width == 6:
        _fill(codes, stride, pairs, rows, np.int64(6), bins)
    elif width == 5:
        _fill(codes, stride, pairs, rows, np.int64(5), bins)
    elif width == 4:
        _fill(codes, stride, pairs, rows, np.int64(4), bins)
    elif width == 3:
        _fill(codes, stride, pairs, rows, np.int64(3), bins)
    elif width == 2:
        _fill(codes, stride, pairs, rows, np.int64(2), bins)
    elif width == 1:
        _fill(codes, stride, pairs, rows, np.int64(1), bins)


@inline
def move_bins(source: np.ndarray, bins: np.ndarray, wanted: np.ndarray) -> None:
    """Add another shard's bins to these, and clear them."""
    source = shaped(source, (PANEL + 1, PADDED_CODES, 4))
    for place in range(wanted[0], wanted[1]):
        for code in range(CODES):
            position = (place, code, 0)
            store_quad(bins, position, load_quad(bins, position) + load_quad(source, position))
            store_quad(source, position, quad(0, 0))


@inline
def clear(bins: np.ndarray, place: int) -> None:
    for code in range(CODES):
        store_quad(bins, (place, code, 0), quad(0, 0))


@inline
def unbundle(table: Table, feature: Any, node: Any, bins: np.ndarray) -> None:
    """Put a bundled feature's own bins in the spare column. Its commonest bin is what the others leave."""
    rest = quad((node.gradient & 0xFFFFFFFF) | node.hessian << 32, node.count)
    for code in range(feature.n_bins + 1):
        sums, listed = quad(0, 0), np.uint32(feature.first_list + code)
        for entry in range(table.list_starts[listed], table.list_starts[listed + 1]):
            sums += load_quad(bins, (feature.place, table.lists[np.uintp(entry)], 0))
        store_quad(bins, (PANEL, code if code < feature.n_bins else MISSING, 0), sums)
        rest = rest - sums
    store_quad(bins, (PANEL, feature.commonest, 0), rest)


@inline
def drain(bins: np.ndarray, place: int, feature: Any, histograms: np.ndarray, small: int, large: int) -> None:
    """Missing values are left out: they are what a node has beyond a feature's last running sum."""
    carry = quad(0, 0)
    store_quad(bins, (place, MISSING, 0), carry)
    for step in range(-(-feature.n_bins // CUTS)):
        block = feature.first_block + step
        gradients, hessians, counts, carry = take_running_sums(bins, (place, CUTS * step, 0), carry)
        store(histograms, (small, block, GRADIENT, 0), gradients)
        store(histograms, (small, block, HESSIAN, 0), hessians)
        store(histograms, (small, block, COUNT, 0), counts)
        if large != NONE:
            store(histograms, (large, block, GRADIENT, 0), load(histograms, (large, block, GRADIENT, 0)) - gradients)
            store(histograms, (large, block, HESSIAN, 0), load(histograms, (large, block, HESSIAN, 0)) - hessians)
            store(histograms, (large, block, COUNT, 0), load(histograms, (large, block, COUNT, 0)) - counts)
