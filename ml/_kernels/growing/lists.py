"""Features that are 0 in nearly every row, such as one-hot columns and word counts, as lists of their other rows.

Such a feature's histogram is summed from its list, and the bin of 0 is what remains of the node's totals. On a table
with hundreds of them, whose trees shed a few rows at each of hundreds of levels, that is most of the work saved.
"""

from typing import Any

import numpy as np

from ml._kernels.compiling import inline
from ml._kernels.layout import (
    CLASS,
    FIRST_POSITION,
    INDEXED,
    LANES,
    MISSING,
    SUM,
    WEIGHT,
    Table,
    TreeParams,
    Workspace,
    row_of,
)
from ml._kernels.simd import full, load, store

WORTHWHILE = 4  # listed candidates that pay for indexing a node's rows
SEARCH_COST = 16  # of finding one row in a list by bisection, counted in entries scanned


@inline
def is_listed(table: Table, feature: int, n_rows: int) -> bool:
    """Whether the feature has only a list, or one that is clearly shorter than a node of `n_rows`."""
    length = table.listed_starts[feature + 1] - table.listed_starts[feature]
    return table.list_only[feature] | (0 < 2 * length < n_rows)


@inline
def index_rows(params: TreeParams, work: Workspace, rows: np.ndarray) -> None:
    """Once for each node: note its rows' positions, counted on from the last node's, and sum `work.totals`."""
    if work.state[INDEXED]:
        return
    first = work.state[FIRST_POSITION] + len(work.positions)
    work.state[INDEXED], work.state[FIRST_POSITION] = 1, first
    addends, total = work.addends if len(work.addends) else rows, full(0.0)
    for i in range(len(rows)):
        work.positions[row_of(rows, i)] = first + i
        total += load(addends, (i, 0))
    store(work.totals, (0,), total)
    for lane in range(LANES, len(work.totals), LANES):
        total = full(0.0)
        for i in range(len(rows) if len(work.addends) else 0):
            total += load(addends, (i, lane))
        store(work.totals, (lane,), total)
    for i in range(len(rows) if params.target == CLASS else 0):
        work.totals[np.uint32(LANES + rows[i, SUM])] += rows[i, WEIGHT]


@inline
def find_entries(table: Table, work: Workspace, rows: np.ndarray, feature: int) -> int:
    """After `index_rows`, put the feature's entries that lie in this node into `work.entries`, and count them."""
    start, end, n = table.listed_starts[feature], table.listed_starts[feature + 1], 0
    if end - start <= SEARCH_COST * len(rows):
        first = work.state[FIRST_POSITION]
        for entry in range(start, end):
            work.entries[np.uintp(n)] = entry
            n += work.positions[table.listed_rows[np.uintp(entry)]] >= first
        return n
    for i in range(len(rows)):
        row, entry, length = row_of(rows, i), start, end - start
        while length > 1:
            half = length >> 1
            entry += half * (table.listed_rows[np.uintp(entry + half)] <= row)
            length -= half
        work.entries[np.uintp(n)] = entry
        n += table.listed_rows[np.uintp(entry)] == row
    return n


@inline
def span_of_entries(table: Table, work: Workspace, n_entries: int, n_rows: int, feature: int) -> Any:
    """How many bins lie from the node's lowest code to its highest, leaving out missing values."""
    zero = np.int64(table.zero_code[feature])
    low, high = (zero, zero) if n_entries < n_rows else (MISSING, 0)
    for k in range(n_entries):
        code = np.int64(table.listed_codes[work.entries[k]])
        low, high = min(low, code), max(high, 0 if code == MISSING else code)
    return high + 1 - low


@inline
def _position(table: Table, work: Workspace, entry: int) -> np.uintp:
    return np.uintp(work.positions[table.listed_rows[entry]] - work.state[FIRST_POSITION])


@inline
def fill_from_entries(
    table: Table, params: TreeParams, work: Workspace, rows: np.ndarray, n_entries: int, feature: int
) -> None:
    """Leave in the first histogram what `gather` and `fill` would."""
    addends, histograms, zero = work.addends if len(work.addends) else rows, work.histograms, table.zero_code[feature]
    for plane in range(len(histograms)):
        rest = load(work.totals, (LANES * plane,))
        for k in range(n_entries if LANES * plane < addends.shape[1] else 0):
            code = table.listed_codes[work.entries[k]]
            addend = load(addends, (_position(table, work, work.entries[k]), LANES * plane))
            store(histograms, (plane, 0, code, 0), load(histograms, (plane, 0, code, 0)) + addend)
            work.occupied[0, code] = 255
            rest = rest - addend
        store(histograms, (plane, 0, zero, 0), rest)
    for k in range(n_entries if params.target == CLASS else 0):
        at = _position(table, work, work.entries[k])
        own, lane = np.uintp(1 + np.uint32(rows[at, SUM]) // LANES), np.uintp(np.uint32(rows[at, SUM]) % LANES)
        histograms[own, 0, table.listed_codes[work.entries[k]], lane] += rows[at, WEIGHT]
        histograms[own, 0, zero, lane] -= rows[at, WEIGHT]
    if n_entries < len(rows):
        work.occupied[0, zero] = 255
    else:
        for plane in range(len(histograms)):
            store(histograms, (plane, 0, zero, 0), full(0.0))


@inline
def expand(table: Table, work: Workspace, rows: np.ndarray, feature: int) -> int:
    """Write a listed feature into `work.one_code` and `work.one_offset`, for this node's rows. Counts its entries."""
    for i in range(len(rows)):
        work.one_code[row_of(rows, i), 0] = table.zero_code[feature]
    for i in range(len(rows) if table.zoom_span[feature] else 0):
        work.one_offset[row_of(rows, i), 0] = 0
    n_entries = find_entries(table, work, rows, feature)
    for k in range(n_entries):
        entry = work.entries[k]
        work.one_code[table.listed_rows[entry], 0] = table.listed_codes[entry]
        work.one_offset[table.listed_rows[entry], 0] = table.listed_offsets[entry]
    return n_entries
