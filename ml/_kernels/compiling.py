"""How the kernels are compiled: without the GIL, cached on disk, and with one notice when there is a wait."""

import hashlib
import logging
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event

# Without numba's runtime (_nrt) a kernel cannot allocate, and does not count references to the arrays it passes on.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


# Only imports at the top of a module can reach its kernels, and ruff keeps those in this one form.
_IMPORT = re.compile(r"^from ([\w.]+) import (?:\(([^)]*)\)|(.*))", re.MULTILINE)

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


@cache
def _source(module: str) -> tuple[bytes, frozenset[str]]:
    """A module's text, and the modules of its own package or of `ml` that it imports."""
    text = Path(sys.modules[module].__file__ or "").read_bytes()
    named = set()
    for parent, listed, inline in _IMPORT.findall(text.decode()):
        named |= {parent, *(f"{parent}.{name}" for name in re.findall(r"\w+", listed or inline))}
    ours = ("ml", module.partition(".")[0])
    return text, frozenset(name for name in named if name.partition(".")[0] in ours and name in sys.modules)


@cache
def _digest(module: str) -> str:
    """Changes with a module and with all that it imports, so with any function or constant that a kernel inlines.

    numba checks only a kernel's own file before it trusts its cache.
    """
    reached, waiting = set(), {module}
    while waiting:
        reached |= waiting
        waiting = {name for each in waiting for name in _source(each)[1]} - reached
    return hashlib.sha256(b"".join(_source(name)[0] for name in sorted(reached))).hexdigest()[:8]


def cached(**options: Any) -> Decorator:
    """`numba.njit(cache=True, **options)`, which also works where no cache can be kept."""

    def compile_lazily(function: Callable[..., Any]) -> Callable[..., Any]:
        function.__qualname__ += f"_{_digest(function.__module__)}"
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # neither the package nor the user's cache folder can be written
            return numba.njit(**options)(function)

    return compile_lazily


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls. The caller supplies every array, and vouches for their shapes."""
    return cached(**_OPTIONS)(function)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function into each kernel that calls it."""
    options: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, **_OPTIONS}
    return numba.njit(**options)(function)


def read_only(array: np.ndarray) -> np.ndarray:
    """A caller's array as kernels take it, or numba would compile them once for each kind."""
    array = array.view()
    array.setflags(write=False)
    return array


class _Notice(event.Listener):
    """Says why nothing seems to happen, the first time that one of our kernels is not found in the cache."""

    said = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.said and compilation.data["dispatcher"].py_func.__module__.startswith("ml."):
            self.said = True
            logging.getLogger("ml").warning("Compiling the trees for this machine: once, in about a minute.")

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())
