"""Compile a kernel that may allocate arrays, which `ml.compiling`'s may not."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(*, fastmath: bool = False) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        try:
            return numba.njit(cache=True, nogil=True, fastmath=fastmath)(function)
        except RuntimeError:  # a read-only install, and no cache folder that can be written
            return numba.njit(nogil=True, fastmath=fastmath)(function)

    return decorate
