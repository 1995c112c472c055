"""One thread's scratch arrays. Kernels cannot allocate, and pages that are never written cost nothing."""

import numpy as np

from ml._kernels.growing.criteria import bin_width
from ml._kernels.layout import (
    BATCH,
    CODES,
    EVENT,
    LANES,
    SLOT,
    SMALL_NODE,
    SUBSET_BYTES,
    VECTOR,
    Table,
    TreeParams,
    Workspace,
)
from ml._kernels.simd import aligned


def make_workspace(table: Table, params: TreeParams, sample_size: int) -> Workspace:
    n_features, width = len(table.categorical), bin_width(params)
    n_indexed = len(table.target) if len(table.listed_rows) or table.list_only.any() else 0
    n_expanded, n_pending = n_indexed, min(sample_size, params.max_depth) + 2
    return Workspace(
        random=np.empty(1, np.uint64),
        state=np.zeros(3, np.int64),
        draws=np.empty(len(table.rows), np.uint32),
        records=aligned(2 * sample_size + 1, LANES),
        addends=aligned(sample_size if params.target in (EVENT, VECTOR) else 0, width),
        stack=np.empty((n_pending, 3), np.int64),
        bounds=np.empty((n_pending, 2)),
        features=np.empty(n_features, np.uint32),
        candidates=np.zeros(n_features + BATCH, np.uint32),
        constant_until=np.empty(n_features, np.int64),
        positions=np.zeros(n_indexed, np.int64),
        totals=np.empty(width),
        entries=np.empty(np.diff(table.listed_starts).max() + 1, np.uintp),
        one_code=np.empty((n_expanded, 1), np.uint8),
        one_offset=np.zeros((n_expanded, 1), np.uint16),
        columns=np.zeros(BATCH, np.uint32),
        spans=np.zeros(BATCH, np.float32),
        ends=np.zeros(BATCH, np.float32),
        keys=aligned(sample_size, BATCH, dtype=np.float32),
        gathered=np.zeros(BATCH, np.uint32),
        words=np.zeros(sample_size + 2, np.uint64),
        histograms=aligned(width // LANES, BATCH, SLOT, LANES),
        occupied=aligned(BATCH, CODES, dtype=np.uint8),
        bins=np.empty(CODES, np.uint8),
        left=aligned(CODES + LANES, width),
        gains=aligned(CODES + LANES),
        categories=np.empty((CODES, width)),
        subset=np.empty(SUBSET_BYTES, np.uint8),
        label_weights=np.zeros(params.n_outputs + 1),
        small_rows=np.empty((SMALL_NODE, 2), np.float32),
        small_codes=aligned(SMALL_NODE, BATCH, dtype=np.float32),
        small_best=aligned(2, BATCH, dtype=np.float32),
        small_features=np.empty(2 * n_features, np.uint32),
        small_signs=np.zeros(2 * n_features + BATCH, np.float32),
        small_kinds=np.zeros(2 * n_features + BATCH, np.float32),
    )
