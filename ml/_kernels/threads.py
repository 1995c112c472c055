"""Plain threads for kernels that release the GIL. Unlike numba's own, they survive forks and concurrent callers."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar

import joblib
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_cores = cache(joblib.cpu_count)
_libraries = cache(ThreadpoolController)


def without_library_threads() -> AbstractContextManager[object]:
    """Keep BLAS and OpenMP to one thread. Theirs spin while idle, which stalls a fit on a busy machine."""
    return _libraries().limit(limits=1)


def count_threads(n_jobs: int | None) -> int:
    """None and -1 mean every core, -2 all but one, and so on."""
    if n_jobs is None:
        return _cores()
    return n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)


def run_all(function: Callable[[Item], Result], items: Sequence[Item], n_threads: int) -> list[Result]:
    if n_threads == 1 or len(items) <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(function, items))  # on Ctrl-C, map cancels the items that have not begun


def in_blocks(function: Callable[[slice], Result], n_rows: int, max_rows: int, n_threads: int) -> list[Result]:
    """Call `function` on equal slices of at most `max_rows` rows, the same number of them for each thread."""
    n_blocks = n_threads * max(1, -(-n_rows // (max_rows * n_threads)))
    size = max(1, -(-n_rows // n_blocks))
    return run_all(function, [slice(start, start + size) for start in range(0, n_rows, size)], n_threads)
