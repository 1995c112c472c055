"""Sharing steps that last microseconds between threads, which is too short to sleep and be woken.

The leader posts a ticket that names a step and its number of chunks. Every thread claims chunks, its own first, and
the leader waits only for those that were claimed. So a helper that gets no processor holds nobody up: the leader does
its share. Whoever waits for long offers the processor to others.
"""

import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from ml._kernels.compiling import inline
from ml._kernels.simd import intrinsic

TICKET, FINISHED, FIRST_CLAIM = range(3)  # rows of the board, which lie in different cache lines
DISMISSED = 15  # the step that sends the helpers home
SPINS = 300_000  # looks at the board, about 0.1 ms, before a thread gives way: that may cost it a whole time slice


def make_board(max_chunks: int) -> np.ndarray:
    return np.zeros((FIRST_CLAIM + max_chunks, 16), np.int64)


def _cell(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    board = context.make_array(signature.args[0])(context, builder, args[0])
    return cgutils.get_item_pointer(context, builder, signature.args[0], board, [args[1], ir.IntType(64)(0)])


@intrinsic
def _read(typing: Any, board: Any, row: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_cell(context, builder, signature, args), "acquire", 8, typ=ir.IntType(64))

    return types.int64(board, types.int64), build


@intrinsic
def _give_way(typing: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        name = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
        builder.call(cgutils.get_or_insert_function(builder.module, ir.FunctionType(cgutils.int32_t, []), name), [])

    return types.void(), build


def _atomic(operation: str) -> Any:
    """A function of (board, row, value) that changes the row, and returns what it held."""

    def change(typing: Any, board: Any, row: Any, value: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.atomic_rmw(operation, _cell(context, builder, signature, args), args[2], "acq_rel")

        return types.int64(board, types.int64, types.int64), build

    return intrinsic(change)


_add, _raise_to, _replace = _atomic("add"), _atomic("max"), _atomic("xchg")


@inline
def post(board: np.ndarray, step: int, n_chunks: int) -> int:
    """Tickets only rise, so a late helper with an old one finds all its chunks claimed."""
    ticket = ((board[TICKET, 0] >> 20) + 1) << 20 | n_chunks << 4 | step
    board[FINISHED, 0] = 0
    _replace(board, TICKET, ticket)
    return ticket


@inline
def read_ticket(ticket: int) -> tuple[int, int]:
    """The step, and its number of chunks."""
    return ticket & 15, (ticket >> 4) & 0xFFFF


@inline
def claim(board: np.ndarray, ticket: int, chunk: int) -> bool:
    return _read(board, FIRST_CLAIM + chunk) < ticket and _raise_to(board, FIRST_CLAIM + chunk, ticket) < ticket


@inline
def report(board: np.ndarray, n_chunks: int) -> None:
    _add(board, FINISHED, n_chunks)


@inline
def wait_above(board: np.ndarray, row: int, value: int) -> int:
    spins = 0
    while _read(board, row) <= value:
        spins += 1
        if spins > SPINS:
            _give_way()
    return _read(board, row)


def dismiss(board: np.ndarray) -> None:
    board[TICKET, 0] = ((board[TICKET, 0] >> 20) + 1) << 20 | DISMISSED
