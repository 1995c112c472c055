"""One fit's arrays and threads. The kernel runs a batch of iterations at a time, so that Ctrl-C and progress work."""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import numpy as np

from ml._kernels.boosting import teamwork
from ml._kernels.boosting.growing import Shared, boost
from ml._kernels.boosting.layout import (
    BLOCK,
    CUTS,
    NODE,
    PADDED_CODES,
    PANEL,
    SPLIT,
    TASK,
    BoostingParams,
    Output,
    Plan,
    Search,
    Table,
    Targets,
    Tree,
)
from ml._kernels.layout import CODES, SUBSET_BYTES, TreeArrays

Parts = list[tuple[np.ndarray, np.ndarray | None]]  # y and its weights: for training, then any for validation

HISTOGRAM_BYTES = 2**28  # beyond which leaves give up their histograms
BATCH_WORK = 100_000_000  # additions to bins, or their like, in a batch: about a tenth of a second
MIN_THREAD_WORK = 100_000  # the same in one tree, for each thread
MIN_SHARD_ROWS = 10_000  # for each thread that has no panel of its own
MIN_SHARED_ROWS, MIN_FILLED_ROWS = 2000, 8000  # see `Shared`
MAX_FILLED_PANELS = 32  # with more, threads always divide the panels, not the rows


def whole_blocks(n_rows: int) -> int:
    return n_rows + -n_rows % BLOCK


def _aligned(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that begin on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def _block_weights(parts: Parts) -> tuple[np.ndarray, np.ndarray]:
    """`Targets.weights` and `Targets.weight_rows`."""
    kinds, rows, n_kinds = [], [], 0
    for y, weight in parts:
        own = np.ones(BLOCK + len(y) % BLOCK) if weight is None else weight
        kinds.append(np.pad(own, (0, -len(own) % BLOCK)).reshape(-1, BLOCK))
        blocks = np.arange(whole_blocks(len(y)) // BLOCK)
        rows.append(n_kinds + (blocks >= len(y) // BLOCK if weight is None else blocks))
        n_kinds += len(kinds[-1])
    return np.concatenate(kinds), np.concatenate(rows).astype(np.uint32)


def _make_targets(parts: Parts, raw: np.ndarray, n_shards: int) -> Targets:
    n_train, classes = len(parts[0][0]), parts[0][0].dtype.kind == "u"
    y = np.zeros(raw.shape[1], np.uint16 if classes else np.float64)
    spans = [(0, whole_blocks(n_train)), (whole_blocks(n_train), len(y))]
    for (first, _), (own, _) in zip(spans, parts, strict=False):
        y[first : first + len(own)] = own
    weights, weight_rows = _block_weights(parts)
    edges = np.array(
        [first + (end - first) // BLOCK * np.arange(n_shards + 1) // n_shards * BLOCK for first, end in spans]
    )
    return Targets(
        y=np.empty(0) if classes else y,
        labels=y if classes else np.empty(0, np.uint16),
        weights=weights,
        weight_rows=weight_rows,
        raw=raw,
        pairs=_aligned(raw.shape, np.uint64),
        scales=np.ones((len(raw), 2)),
        totals=np.zeros((len(y) // BLOCK, len(raw), 3)),
        shards=np.stack([edges.T[:-1], edges.T[1:]], axis=-1).astype(np.int64, order="C"),
        exponentials=_aligned((n_shards, BLOCK // 4, len(raw) + 1, 4), np.float64),
        residuals=np.empty((2, n_train)),
    )


def _make_tree(params: BoostingParams, shards: np.ndarray) -> Tree:
    n_nodes, n_rows = 2 * params.max_leaves, int(np.diff(shards).sum(axis=1).max()) + 16
    return Tree(
        task=_aligned((1,), TASK),
        nodes=_aligned((n_nodes,), NODE),
        splits=_aligned((n_nodes,), SPLIT),
        rows=np.empty((len(shards), 2, n_rows), np.uint32),
        spare=np.empty((len(shards), n_rows), np.uint32),
        ranges=_aligned((len(shards), n_nodes, 2, 2), np.int64),
        sums=_aligned((len(shards), 16), np.int64),
        goes_right=_aligned((CODES,), np.uint8),
    )


def _make_search(params: BoostingParams, table: Table, n_blocks: int, n_shards: int) -> Search:
    n_panels, n_features = len(table.panels), len(table.features)
    n_slots = min(params.max_leaves, max(2, HISTOGRAM_BYTES // (n_blocks * 3 * CUTS * 4)))
    n_filled = n_panels if n_panels <= MAX_FILLED_PANELS else 1
    return Search(
        bins=_aligned((n_shards, n_filled, PANEL + 1, PADDED_CODES, 4), np.int32),
        histograms=_aligned((n_slots, n_blocks, 3, CUTS), np.int32),
        spent=_aligned((n_features, n_slots), bool),
        wanted=_aligned((n_panels, 2), np.int64),
        allowed=_aligned((n_features,), bool),
        drawn=_aligned((2, n_features), bool),
        found=_aligned((n_panels, 2), SPLIT),
        scores=_aligned((n_shards, CODES + 32), np.float32),
        keys=_aligned((n_shards, CODES + 32), np.float64),
        categories=_aligned((n_shards, CODES + 32, 5), np.int32),
        ordered=_aligned((n_shards, CODES // CUTS + 2, 3, CUTS), np.int32),
    )


class Booster:
    """Adds trees to the scores `raw`, in place. The rows are laid out as `Targets` says. Use it in a `with` block."""

    def __init__(
        self,
        params: BoostingParams,
        table: Table,
        parts: Parts,
        raw: np.ndarray,
        groups: np.ndarray,
        losses: np.ndarray,
        n_threads: int,
    ) -> None:
        n_features, n_blocks = len(table.features), int((-(-table.features["n_bins"] // CUTS)).sum())
        tree_work = 3 * raw.shape[1] * (table.width * len(table.panels) + 12) + 3 * CUTS * n_blocks * params.max_leaves
        self.batch_size = max(1, BATCH_WORK // (tree_work * len(raw)))
        useful = min(tree_work // MIN_THREAD_WORK, max(len(table.panels), raw.shape[1] // MIN_SHARD_ROWS))
        self.n_threads = n_shards = max(1, min(n_threads, useful))
        targets = _make_targets(parts, raw, n_shards)
        tree, search = _make_tree(params, targets.shards), _make_search(params, table, n_blocks, n_shards)
        min_filled = MIN_FILLED_ROWS if search.bins.shape[1] == len(table.panels) else len(raw.T) + 1
        self._shared = Shared(params, table, targets, tree, search, teamwork.make_board(0), MIN_SHARED_ROWS, min_filled)
        self._plan = Plan(
            groups=groups,
            path=np.empty(n_features + 1, np.int64),
            candidates=np.empty(n_features, np.int64),
            queue=np.empty(params.max_leaves + 1, np.int64),
            free_slots=np.empty(len(search.histograms), np.int64),
            gains=np.zeros(n_features),
            losses=losses,
        )
        self.gains, self._derived = self._plan.gains, False

    def __enter__(self) -> Self:
        self._pool = ThreadPoolExecutor(self.n_threads)
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def run(self, first: int, end: int) -> tuple[list[TreeArrays], int, bool]:
        """The trees of iterations `first` up to `end` for each output, the iteration reached, and if it stalled."""
        output = self._make_output(end - first)
        board = teamwork.make_board(max(self.n_threads, len(self._shared.table.panels)))
        arguments = (self._shared._replace(board=board), self._plan, output, first, end, self._derived)
        compiled = boost.signatures  # type: ignore[attr-defined]  # no helper should wait for the compiler
        try:
            for thread in range(1, self.n_threads if compiled else 1):
                self._pool.submit(boost, *arguments, thread)
            reached = boost(*arguments, 0)
        finally:
            teamwork.dismiss(board)
        self._derived = True
        return [_cut_out(output, k) for k in range(len(output.used))], abs(reached), reached < 0

    def _make_output(self, n_iterations: int) -> Output:
        n_outputs, n_leaves = len(self._shared.targets.raw), n_iterations * self._shared.params.max_leaves
        return Output(
            kind=np.empty((n_outputs, 2 * n_leaves), np.uint8),
            feature=np.empty((n_outputs, n_leaves), np.uint16),
            threshold=np.empty((n_outputs, n_leaves), np.uint8),
            subset=np.empty((n_outputs, SUBSET_BYTES * n_leaves), np.uint8),
            weight=np.empty((n_outputs, n_leaves), np.uint32),
            mean=np.empty((n_outputs, n_leaves)),
            used=np.zeros((n_outputs, 3), np.int64),
        )


def _cut_out(output: Output, k: int) -> TreeArrays:
    n_splits, n_leaves, n_subsets = output.used[k]
    sizes = (n_splits + n_leaves, n_splits, n_splits, SUBSET_BYTES * n_subsets, n_leaves, n_leaves)
    no_tallies = [np.empty(0, np.uint8)] * 3
    return TreeArrays(*(array[k, :size].copy() for array, size in zip(output[:6], sizes, strict=True)), *no_tallies)
