"""A short cut for rare indicators: the columns of a one-hot encoding, which are 0 in nearly every row.

Their histograms have two bins, and the second can be summed from a list of the few rows that are 1. On a table with
hundreds of such columns, whose trees shed a few rows at each of hundreds of levels, that is most of the work saved.
"""

import numpy as np

from ml._kernels.compiling import inline
from ml._kernels.layout import CLASS, LANES, NUMBER, SUM, WEIGHT, Table, TreeParams, Workspace, row_of
from ml._kernels.simd import full, load, store

RARE = 16  # an indicator is listed if at most one row in this many has it
WORTHWHILE = 4  # listed candidates that pay for indexing a node's rows


def list_indicators(codes: np.ndarray, two_valued: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of code 1 for each rare indicator among the `two_valued` features, and where each list begins."""
    lists = [np.empty(0, np.uint32)] * codes.shape[1]
    for feature in np.flatnonzero(two_valued):
        rows = np.flatnonzero(codes[:, feature] != 0)
        if RARE * len(rows) <= len(codes):
            lists[feature] = rows.astype(np.uint32)
    return np.concatenate(lists), np.cumsum([0, *map(len, lists)], dtype=np.int64)


@inline
def is_listed(table: Table, feature: int, n_rows: int) -> bool:
    """Whether the feature has a list that is clearly shorter than a node of `n_rows`."""
    return 0 < 2 * (table.listed_starts[feature + 1] - table.listed_starts[feature]) < n_rows


@inline
def _add_row(params: TreeParams, work: Workspace, rows: np.ndarray, i: int, sums: np.ndarray, k: int) -> None:
    addends = work.addends if len(work.addends) else rows
    for lane in range(0, addends.shape[1], LANES):
        store(sums, (k, lane), load(sums, (k, lane)) + load(addends, (i, lane)))
    if params.target == CLASS:
        sums[k, np.uint32(LANES + rows[i, SUM])] += rows[i, WEIGHT]


@inline
def index_rows(params: TreeParams, work: Workspace, rows: np.ndarray) -> None:
    """Note each row's position in the node, and put the node's totals in the second row of `work.left`."""
    for lane in range(0, work.left.shape[1], LANES):
        store(work.left, (1, lane), full(0.0))
    if params.target != NUMBER:
        for i in range(len(rows)):
            _add_row(params, work, rows, i, work.left, 1)
    else:
        totals = full(0.0)
        for i in range(len(rows)):
            totals += load(rows, (i, 0))
        store(work.left, (1, 0), totals)
    for i in range(len(rows)):
        work.positions[row_of(rows, i)] = i


@inline
def sum_indicator(table: Table, params: TreeParams, work: Workspace, rows: np.ndarray, feature: int) -> int:
    """After `index_rows`, leave what `drain` would leave for this feature, and return the number of occupied bins."""
    left, ones = work.left, 0
    for lane in range(0, left.shape[1], LANES):
        store(left, (0, lane), full(0.0))
    for entry in range(table.listed_starts[feature], table.listed_starts[feature + 1]):
        row = table.listed_rows[np.uintp(entry)]
        i = work.positions[row]
        if i < len(rows) and row_of(rows, i) == row:  # else the position is left over from another node
            _add_row(params, work, rows, i, left, 0)
            ones += 1
    for lane in range(0, left.shape[1], LANES):
        store(left, (0, lane), load(left, (1, lane)) - load(left, (0, lane)))
    work.bins[0], work.bins[1] = 0, 1
    return 2 if 0 < ones < len(rows) else 1
