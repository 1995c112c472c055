"""Piecewise-linear curves over the columns of a matrix, and fitting them.

A column is cut at its quantiles into ramps, which a linear model can bend into any such curve. With no ramp's weight
below 0, the curve is monotone. It is flat beyond its ends, so an extreme value cannot run away with the answer.
Scoring gives `np.interp`'s answers without its search for every value: see `benchmarks.curves`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ml._kernels.compiling import cached

_BLOCK = 512  # rows that stay in the cache while each piece of each curve takes its turn
_TAILS = [0.002, 0.02, 0.98, 0.998]


@dataclass(frozen=True)
class Curves:
    columns: np.ndarray  # the matrix column that each curve reads
    knots: list[np.ndarray]
    heights: list[np.ndarray]
    unknown: np.ndarray  # each curve's height at NaN
    intercept: float = 0.0

    def __post_init__(self) -> None:  # the kernel does not check its bounds
        if not len(self.columns) == len(self.knots) == len(self.heights) == len(self.unknown):
            raise ValueError("Each curve needs a column, knots and heights.")
        if not all(0 < len(at) == len(height) for at, height in zip(self.knots, self.heights, strict=True)):
            raise ValueError("A curve needs one height for each knot.")

    @classmethod
    def weighted_sum(cls, parts: Sequence[tuple[float, "Curves"]]) -> "Curves":
        """Of curves that were made from the same `Ramps`."""
        weights, first = np.array([weight for weight, _ in parts]), parts[0][1]
        heights = [weights @ [each.heights[i] for _, each in parts] for i in range(len(first.knots))]
        unknown, intercept = (weights @ [getattr(each, name) for _, each in parts] for name in ("unknown", "intercept"))
        return cls(first.columns, first.knots, heights, unknown, float(intercept))

    def total(self, X: np.ndarray) -> np.ndarray:
        """The intercept plus every curve's height."""
        if X.shape[1] < self._width:
            raise ValueError("A curve reads a column that the matrix lacks.")
        total = np.empty(len(X))
        _sum_curves(X, *self._packed, self.intercept, total)
        return total

    def to_state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("columns", "knots", "heights", "unknown", "intercept")}

    @cached_property
    def _packed(self) -> tuple[np.ndarray, ...]:
        starts = np.cumsum([0, *map(len, self.knots)])
        knots, heights = (np.concatenate([np.empty(0), *parts]) for parts in (self.knots, self.heights))
        return np.array(self.columns, np.uintp), starts, knots, heights, np.array(self.unknown, np.float64)

    @cached_property
    def _width(self) -> int:
        return int(self._packed[0].max()) + 1 if len(self.knots) else 0


class Ramps:
    """The design matrix from whose weights `curves` are made. A direction of 1 or -1 bounds a column's ramps."""

    def __init__(self, X: np.ndarray, columns: Sequence[int], directions: np.ndarray, pieces: int) -> None:
        self.columns = np.array(columns, np.intp)
        self._signs = [int(directions[j]) or 1 for j in columns]
        self._knots = [knots(X[:, j], pieces) for j in columns]
        blocks = [_ramps(X[:, j], at) for j, at in zip(columns, self._knots, strict=True)]
        self._centres = [block.mean(axis=1) for block in blocks]
        signed = [sign * block for sign, block in zip(self._signs, blocks, strict=True)]
        self.design = np.vstack([np.empty((0, len(X)), np.float32), *signed]).T
        directed = [directions[j] != 0 for j in columns]
        self.bounded = np.repeat(np.array(directed, bool), [len(block) for block in blocks])

    def curves(self, intercept: float, weights: np.ndarray) -> Curves:
        heights, unknown, start = [], [], 0
        for sign, centre in zip(self._signs, self._centres, strict=True):
            slopes, start = sign * weights[start : start + len(centre)], start + len(centre)
            heights.append(np.append(0, np.cumsum(slopes)))
            unknown.append(slopes @ centre)
        return Curves(self.columns, self._knots, heights, np.array(unknown), float(intercept))


def knots(column: np.ndarray, pieces: int) -> np.ndarray:
    known = np.sort(column[~np.isnan(column)]).astype(np.float64)
    levels = np.concatenate([_TAILS, np.linspace(0, 1, pieces + 1)[1:-1]])
    return np.unique(known[np.rint(levels * (len(known) - 1)).astype(np.intp)]) if len(known) else np.zeros(1)


def _ramps(column: np.ndarray, at: np.ndarray) -> np.ndarray:
    """One row for each piece, rising from 0 to 1 across it. NaN gets the average."""
    ramps = ((column - at[:-1, None]) / np.diff(at)[:, None]).clip(0, 1).astype(np.float32)
    if len(ramps) and (missing := np.isnan(column)).any():
        ramps[:, missing] = ramps[:, ~missing].mean(axis=1, keepdims=True)
    return ramps


@cached(nogil=True, error_model="numpy")
def _sum_curves(
    X: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    knots: np.ndarray,
    heights: np.ndarray,
    unknown: np.ndarray,
    intercept: float,
    total: np.ndarray,
) -> None:
    """Each piece adds as much of its rise as a value has climbed. With no branch on the data, the loops vectorise."""
    x = np.empty(_BLOCK)
    for first in range(0, len(X), _BLOCK):
        rows, y = X[first : first + _BLOCK], total[first : first + _BLOCK]
        for i in range(len(y)):
            y[i] = intercept
        for curve in range(len(columns)):
            column, lowest, otherwise = columns[curve], heights[starts[curve]], unknown[curve]
            for i in range(len(y)):
                x[i] = rows[i, column]
            for i in range(len(y)):
                y[i] += lowest if x[i] == x[i] else otherwise
            for piece in range(starts[curve], starts[curve + 1] - 1):
                knot, width, rise = knots[piece], knots[piece + 1] - knots[piece], heights[piece + 1] - heights[piece]
                if width > 0:
                    slope = rise / width
                    for i in range(len(y)):
                        run = x[i] - knot
                        run = run if run > 0 else 0.0
                        y[i] += slope * (run if run < width else width)
                else:
                    for i in range(len(y)):
                        y[i] += rise if x[i] >= knot else 0.0
