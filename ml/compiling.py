"""How the kernels are compiled: without the GIL, cached on disk, and with one notice when there is a wait."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import event

# numba checks only a kernel's own file before it trusts its cache, but ours inline code from other files.
_SHARED = ["compiling", "simd", "layout", "walking", "sweeping"]
_SHARED += ["sampling", "criteria", "histograms", "indicators", "small_nodes", "splitting"]
_DIGEST = hashlib.sha256(b"".join(Path(__file__).with_name(f"{name}.py").read_bytes() for name in _SHARED))

# Without numba's runtime (_nrt) a kernel cannot allocate, and does not count references to the arrays it passes on.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def cached(**options: Any) -> Decorator:
    """`numba.njit(cache=True, **options)`, which also works where no cache can be kept."""

    def compile_lazily(function: Callable[..., Any]) -> Callable[..., Any]:
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # neither the package nor the user's cache folder can be written
            return numba.njit(**options)(function)

    return compile_lazily


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls. The caller supplies every array, and vouches for their shapes."""
    function.__qualname__ += f"_{_DIGEST.hexdigest()[:8]}"
    return cached(**_OPTIONS)(function)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function into each kernel that calls it."""
    options: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, **_OPTIONS}
    return numba.njit(**options)(function)


class _Notice(event.Listener):
    """Says why nothing seems to happen, the first time that one of our kernels is not found in the cache."""

    said = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.said and compilation.data["dispatcher"].py_func.__module__.startswith(f"{__package__}."):
            self.said = True
            logging.getLogger(__package__).warning("Compiling the forests for this machine: once, under 30 seconds.")

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())
