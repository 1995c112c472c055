"""Reading a node's codes, and zooming in where they are too coarse for it.

A bin can hold many values. A row's offset is the place of its value among them, so that its key, code + offset / 2¹⁶,
orders the rows as their values do, whatever the feature's shape. Where a node spans only a few bins of a feature, the
range of its keys is stretched over all 255 codes. The search for a split sees bytes either way, and `unzoom` turns
the winner back into a cut between two bins, or inside one.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ml._kernels.compiling import inline
from ml._kernels.growing.lists import expand, is_listed
from ml._kernels.layout import (
    BATCH,
    CHUNK,
    FINE,
    INDEXED,
    MISSING,
    OFFSETS,
    ZOOMED,
    Split,
    Table,
    Workspace,
    make_split,
    row_of,
)
from ml._kernels.simd import as_bits, as_mask, full, load, store, unpack_bytes, where
from ml._kernels.simd_bytes import as_word, can_shuffle, floats, pack_bytes, pick, shuffle

LANE_NUMBERS = np.uint64(0x0706050403020100)


@inline
def code_in(word: np.uint64, slot: int) -> np.uint8:
    return np.uint8(word >> np.uint64(8 * slot))


@inline
def is_narrow(n_bins: Any, zoom_span: Any, n_values: int) -> Any:
    """Whether a node that spans `n_bins` zooms in: they must be few, and so few that its values would share them."""
    return (zoom_span >= n_bins) & (n_values > n_bins) & (n_bins > 0)


@inline
def _zoom(offsets: np.ndarray, work: Workspace, rows: np.ndarray, columns: tuple, narrow: Any) -> None:
    """Stretch the `narrow` lanes of `work.words`, and leave their keys in `work.keys`."""
    unit = where(narrow, full(np.float32(1 / OFFSETS)), 0)
    low, high = full(np.float32(MISSING)), full(np.float32(0))
    for i in range(len(rows)):
        key = unpack_bytes(work.words[i]) + floats(pick(offsets, row_of(rows, i), columns)) * unit
        store(work.keys, (i, 0), key)
        known = where(key >= MISSING, full(np.float32(0)), key)
        low, high = where(low > key, key, low), where(known > high, known, high)
    scale = where(narrow & (high > low), (MISSING - 0.5) / (high - low), 1)
    low = where(narrow, low, 0)
    for i in range(len(rows)):
        key = load(work.keys, (i, 0))
        work.words[i] = pack_bytes(where(key >= MISSING, key, (key - low) * scale))


@inline
def _shuffled(codes: np.ndarray, row: int, chunks: tuple) -> Any:
    word = shuffle(codes, (row, chunks[0][0]), chunks[0][1])
    for k in range(1, len(chunks)):
        word = word | shuffle(codes, (row, chunks[k][0]), chunks[k][1])
    return word


@inline
def _chunk(columns: np.ndarray, size: int, start: int) -> tuple[np.int64, np.uint64]:
    """A chunk's first column, and the choice by which `shuffle` takes the wanted `columns` that lie in it."""
    places = floats(load(columns, (0,))) - start
    wanted = (places >= 0) & (places < CHUNK) & (size > unpack_bytes(LANE_NUMBERS))
    return np.int64(start), pack_bytes(where(wanted, places, 128))


def _gatherer(read: Callable[..., Any]) -> Callable[..., Any]:
    @inline
    def gather_with(codes: np.ndarray, work: Workspace, rows: np.ndarray, how: tuple) -> tuple[Any, Any]:
        """Returns each lane's lowest code, and one more than its highest that is not MISSING."""
        low = read(codes, row_of(rows, 0), how)
        end = low + 1
        for i in range(len(rows)):
            word = read(codes, row_of(rows, i), how)
            work.words[i] = as_word(word)
            low, end = where(low > word, word, low), where(word + 1 > end, word + 1, end)
        return floats(low), floats(end)

    return gather_with


_pick_all, _shuffle_all = _gatherer(pick), _gatherer(_shuffled)


@inline
def gather(table: Table, work: Workspace, rows: np.ndarray, features: np.ndarray, first: int, size: int) -> None:
    """Pack each row's codes of `size` features, from the `first` on, into `work.words`. A few more may come along.

    A feature that has only a list must come alone.
    """
    codes, offsets, at = table.codes, table.offsets, work.columns
    for slot in range(BATCH):
        feature = features[first + (slot if slot < size else 0)]
        work.gathered[slot], at[slot] = feature, table.code_column[feature]
        work.spans[slot] = table.zoom_span[feature]
    feature, n_values = features[first], len(rows)
    has_quick_list = work.state[INDEXED] and is_listed(table, feature, len(rows)) and not table.zoom_span[feature]
    if size == 1 and (table.list_only[feature] or has_quick_list):
        n_values = expand(table, work, rows, feature) + 1
        codes, offsets, at[0], at[1] = work.one_code, work.one_offset, 0, 0
    in_use, last = (1 << size) - 1, codes.shape[1] - CHUNK
    if can_shuffle() and size > 2 and last <= 0:
        low, end = _shuffle_all(codes, work, rows, (_chunk(at, size, 0),))
    elif can_shuffle() and size > 4 and last <= 3 * CHUNK:
        second, third = _chunk(at, size, min(CHUNK, last)), _chunk(at, size, min(2 * CHUNK, last))
        low, end = _shuffle_all(codes, work, rows, (_chunk(at, size, 0), second, third, _chunk(at, size, last)))
    elif size <= 2:
        (low, end), in_use = _pick_all(codes, work, rows, (at[0], at[1])), 0b11
    elif size <= 4:
        (low, end), in_use = _pick_all(codes, work, rows, (at[0], at[1], at[2], at[3])), 0b1111
    else:
        (low, end), in_use = (
            _pick_all(codes, work, rows, (at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7])),
            0xFF,
        )
    zoomed = work.state[ZOOMED] = in_use & as_bits(is_narrow(end - low, load(work.spans, (0,)), n_values))
    narrow = as_mask(np.uint8(zoomed))
    store(work.ends, (0,), where(narrow, full(np.float32(MISSING)), end))
    if zoomed:
        for slot in range(BATCH):
            at[slot] = table.offset_column[work.gathered[slot]]
        if size <= 2:
            _zoom(offsets, work, rows, (at[0], at[1]), narrow)
        elif size <= 4:
            _zoom(offsets, work, rows, (at[0], at[1], at[2], at[3]), narrow)
        else:
            _zoom(offsets, work, rows, (at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7]), narrow)


@inline
def slot_of(table: Table, work: Workspace, rows: np.ndarray, feature: int) -> int:
    """Where a feature is in `work.words`. It is gathered again if it was not in the last batch."""
    slot = BATCH
    for k in range(BATCH - 1, -1, -1):
        slot = k if work.gathered[k] == feature else slot
    if slot == BATCH:
        work.candidates[0], slot = feature, 0
        gather(table, work, rows, work.candidates, 0, 1)
    return slot


@inline
def unzoom(work: Workspace, rows: np.ndarray, split: Split, slot: int) -> tuple[Split, Any]:
    """A split of zoomed codes in the table's own. Also the two rows whose values it falls between, in 32 bits each."""
    below, above = -1, np.int64(MISSING * OFFSETS) << 32
    for i in range(len(rows)):
        code = code_in(work.words[i], slot)
        keyed_row = np.int64(work.keys[i, slot] * np.float32(OFFSETS)) << 32 | row_of(rows, i)
        goes_right = code > split.threshold - split.kind  # so do missing values, whose keys are too high to count
        below, above = (
            max(below, -1 if goes_right else keyed_row),
            min(above, keyed_row | (np.int64(not goes_right) << 62)),
        )
    low, high = (below >> 32) // OFFSETS, (above >> 32) // OFFSETS
    if high == MISSING:  # it parts the missing values from the rest
        return split, 0
    kind, threshold = split.kind | FINE * (low == high), (low + high) // 2 + split.kind
    return make_split(split.gain, split.feature, kind, threshold, split.n_left), below << 32 | above & 0xFFFFFFFF
