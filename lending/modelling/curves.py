"""A piecewise-linear curve for each column of a matrix: `np.interp`'s answers, without its search for every value."""

from collections.abc import Iterator, Sequence

import numpy as np

from ml._kernels.compiling import cached

_BLOCK = 1024  # rows that stay in the cache while each piece of a curve takes its turn


def heights_at(
    X: np.ndarray,
    knots: Sequence[np.ndarray] | np.ndarray,
    heights: Sequence[np.ndarray] | np.ndarray,
    unknown: np.ndarray,
) -> Iterator[np.ndarray]:
    """For one column after another, its curve's height at each value, or `unknown` at NaN. The ends are flat."""
    for column, at, height, otherwise in zip(X.T, knots, heights, unknown, strict=True):
        if not 0 < len(at) == len(height):  # the kernel does not check its bounds
            raise ValueError("A curve needs one height for each knot.")
        found = np.empty(len(column))
        _interpolate(np.ascontiguousarray(column), at, height, otherwise, found)
        yield found


@cached(nogil=True, error_model="numpy")
def _interpolate(column: np.ndarray, knots: np.ndarray, heights: np.ndarray, unknown: float, found: np.ndarray) -> None:
    """Each piece overwrites the rows that lie past its start. With no branch on the data, the loops vectorise."""
    for start in range(0, len(column), _BLOCK):
        x, y = column[start : start + _BLOCK], found[start : start + _BLOCK]
        first, last, end = heights[0], heights[-1], knots[-1]
        for i in range(len(x)):
            y[i] = first if x[i] == x[i] else unknown
        for piece in range(len(knots) - 1):
            knot, height = knots[piece], heights[piece]
            if knots[piece + 1] > knot:
                slope = (heights[piece + 1] - height) / (knots[piece + 1] - knot)
                for i in range(len(x)):
                    on_piece, before = slope * (x[i] - knot) + height, y[i]
                    y[i] = on_piece if x[i] >= knot else before
        for i in range(len(x)):
            before = y[i]
            y[i] = last if x[i] >= end else before
