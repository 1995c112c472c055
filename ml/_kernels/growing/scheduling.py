"""Where trees are grown: on this machine's threads, or on a Dask cluster if that is joblib's active backend.

Either way they go out in batches and are put together in the order of their seeds, so the forest is the same.
"""

import pickle
import threading
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np

from ml._kernels.growing.offsets import place_thresholds
from ml._kernels.layout import Table, TreeArrays, TreeParams
from ml._kernels.trees import join, narrow

Progress = Callable[[int, int], object]
Batch = tuple[TreeArrays, np.ndarray]

BATCH_ROWS = 100_000  # rows times trees in a batch: enough to hide its set-up, few enough for steady progress


@dataclass(frozen=True)
class Job:
    """All that growing a tree takes, but its seed."""

    engine: Callable[[Table, TreeParams, int], Any]  # makes a grower, like `depth_first.Grower`
    table: Table
    params: TreeParams

    def run(self, seeds: np.ndarray) -> Batch:
        return _grow_batch(self.engine(self.table, self.params, len(seeds)), seeds, np.zeros(1, bool))


def _grow_batch(grower: Any, seeds: np.ndarray, stop: np.ndarray) -> Batch:
    """The trees, copied out of the grower's buffers in the least width."""
    arrays, gains = grower.grow(seeds, stop)
    fields = arrays._asdict().items()
    return TreeArrays(
        *(array.copy() if name in ("feature", "mean", "fine_threshold") else narrow(array) for name, array in fields)
    ), gains


def grow_forest(job: Job, X: Any, seeds: np.ndarray, n_threads: int, progress: Progress | None) -> Batch:
    """Grow a tree for each seed, given the X that the job was made from. Also returns each tree's gains by feature."""
    client = getattr(joblib.parallel.get_active_backend()[0], "client", None)
    n_workers = n_threads if client is None else 4 * joblib.effective_n_jobs(-1)
    rounds = -(-len(seeds) * len(job.table.rows) // (BATCH_ROWS * n_workers))
    batches = np.array_split(seeds, min(len(seeds), rounds * n_workers))
    parts, gains, done = [], [], 0
    with closing(_on_threads(job, batches, n_threads) if client is None else _on_dask(job, batches, client)) as results:
        for part, part_gains in results:
            parts.append(place_thresholds(part, X))
            gains.append(part_gains)
            done += len(part_gains)
            if progress is not None:
                progress(done, len(seeds))
    return join(parts), np.concatenate(gains)


def _on_threads(job: Job, batches: list[np.ndarray], n_threads: int) -> Generator[Batch, None, None]:
    """Even one thread is not the caller's, which stays free to hear Ctrl-C and then stops the kernels in mid-tree."""
    stop, own = np.zeros(1, bool), threading.local()

    def grow(seeds: np.ndarray) -> Batch:
        if not hasattr(own, "grower"):
            own.grower = job.engine(job.table, job.params, len(batches[0]))
        return _grow_batch(own.grower, seeds, stop)

    with ThreadPoolExecutor(n_threads) as pool:
        try:
            yield from pool.map(grow, batches)
        finally:
            stop[0] = True
            pool.shutdown(cancel_futures=True)


def _on_dask(job: Job, batches: list[np.ndarray], client: Any) -> Generator[Batch, None, None]:
    """The job is the result of a task, which each worker fetches once.

    Scattered data would be lost with the worker that held it. A task the scheduler can simply run again.
    """
    import dask

    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
        shared = client.submit(pickle.loads, pickle.dumps(job, protocol=5), pure=False)
    futures = client.map(Job.run, [shared] * len(batches), batches, pure=False)
    try:
        yield from (future.result() for future in futures)
    finally:
        client.cancel(futures)
