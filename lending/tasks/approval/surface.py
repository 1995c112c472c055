"""The approval forest's answers on a grid of amount, score and DTI, put in order.

A forest is jagged, and can give a higher score a lower chance. Constraining its splits ruins its probabilities, so the
order is enforced afterwards: the forest is read off on a grid, and isotonic regression makes the chance rise with the
score and fall with the amount. Answers interpolate in that grid, which is also what makes them instant.

Each axis has one more slot, at its end, for "unknown": the average over the applicants in training. That scores a row
with a gap, and it makes exact Shapley values a matter of eight look-ups.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from itertools import product
from typing import Any, Self

import numpy as np
import scipy

from ml._kernels.compiling import cached

AMOUNT, SCORE, DTI = range(3)
LEAST_CHANCE = 1e-4  # no finite record proves a chance of exactly 0 or 1
# Cut-offs move, so just past one is likelier than far past it. A little of a blurred copy of the grid says so.
HALO, HALO_CELLS = 0.03, (2, 3, 10)

_CORNERS = np.array(list(product((0, 1), repeat=3)))  # of a grid cell; also the sets of inputs that are known
# Shapley's weight for each set of known inputs (rows) in each input's contribution (columns).
_SIZE_WEIGHT = np.array([1 / 3, 1 / 6, 1 / 3, 0])
_SIZES = _CORNERS.sum(axis=1, keepdims=True)
_SHAPLEY = np.where(_CORNERS, _SIZE_WEIGHT[_SIZES - 1], -_SIZE_WEIGHT[_SIZES])


@dataclass(frozen=True)
class Surface:
    axes: list[np.ndarray]
    table: np.ndarray

    def __post_init__(self) -> None:
        if self.table.shape != tuple(len(axis) + 1 for axis in self.axes):  # the look-up does not check its bounds
            raise ValueError("its grid does not fit its axes")

    @classmethod
    def fit(
        cls, chance: Callable[[np.ndarray], np.ndarray], axes: list[np.ndarray], X: np.ndarray, weight: np.ndarray
    ) -> Self:
        shape = tuple(map(len, axes))
        table = chance(np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 3)).reshape(shape)
        table = (1 - HALO) * table + HALO * scipy.ndimage.gaussian_filter(table, HALO_CELLS, mode="nearest")

        cells = [np.searchsorted((axis[:-1] + axis[1:]) / 2, x) for axis, x in zip(axes, X.T, strict=True)]
        nearest = np.ravel_multi_index(cells, shape)
        mass = np.bincount(nearest, weight, table.size).reshape(shape)
        # Where applicants are many the forest is right, so the thinly filled cells are the ones that give way.
        trust = scipy.ndimage.gaussian_filter(mass / mass.mean(), 1.5) + 1e-4
        table = _rising(-_rising(-table, trust, AMOUNT), trust, SCORE)
        table = _with_unknown(table.clip(LEAST_CHANCE, 1 - LEAST_CHANCE), mass).astype(np.float32)
        # Ordering one axis can slightly disturb the other, and so can rounding. These two steps cannot.
        table[:-1] = np.minimum.accumulate(table[:-1], axis=AMOUNT)
        table[:, :-1] = np.maximum.accumulate(table[:, :-1], axis=SCORE)
        return cls(axes, table)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The chance for each row of amount, score and DTI. NaN is unknown; beyond the grid, its edge applies."""
        return _look_up(self.table, tuple(self.axes), np.ascontiguousarray(X, dtype=np.float64))

    def contributions(self, row: np.ndarray) -> np.ndarray:
        """Shapley values: they sum to this row's chance less the average applicant's."""
        return self.predict(np.where(_CORNERS, row, np.nan)) @ _SHAPLEY

    def to_state(self) -> dict[str, Any]:
        return asdict(self)


@cached()
def _look_up(table: np.ndarray, axes: tuple[np.ndarray, ...], X: np.ndarray) -> np.ndarray:
    """Compiled, and holding the GIL: for one row, a dozen NumPy calls would cost more than the rest of a request."""
    chances = np.empty(len(X))
    for i in range(len(X)):
        amount, next_amount, amount_part = _between(axes[AMOUNT], X[i, AMOUNT])
        score = _between(axes[SCORE], X[i, SCORE])[0]  # not interpolated: scores count in five-point bands
        dti, next_dti, dti_part = _between(axes[DTI], X[i, DTI])
        near = table[amount, score, dti] * (1 - dti_part) + table[amount, score, next_dti] * dti_part
        far = table[next_amount, score, dti] * (1 - dti_part) + table[next_amount, score, next_dti] * dti_part
        chances[i] = near * (1 - amount_part) + far * amount_part
    return chances


@cached()
def _between(knots: np.ndarray, value: float) -> tuple[int, int, float]:
    """The knots on each side of a value, and how far it lies towards the second. NaN is the slot past the last."""
    if np.isnan(value):
        return len(knots), len(knots), 0.0
    upper = int(np.searchsorted(knots, value, side="right"))
    if upper == 0 or upper == len(knots):
        return max(upper - 1, 0), max(upper - 1, 0), 0.0
    return upper - 1, upper, (value - knots[upper - 1]) / (knots[upper] - knots[upper - 1])


def _rising(table: np.ndarray, weight: np.ndarray, axis: int) -> np.ndarray:
    """Isotonic regression along every line of one axis. Lifting each line above the last lets one call do them all."""
    lines = np.moveaxis(table, axis, -1)
    lift = 2.0 * np.arange(lines[..., 0].size).reshape(*lines.shape[:-1], 1)
    fitted = scipy.optimize.isotonic_regression((lines + lift).ravel(), weights=np.moveaxis(weight, axis, -1).ravel()).x
    return np.moveaxis(fitted.reshape(lines.shape) - lift, -1, axis)


def _with_unknown(table: np.ndarray, mass: np.ndarray) -> np.ndarray:
    whole = np.empty([size + 1 for size in table.shape])
    for known in _CORNERS:
        share = mass.sum(axis=tuple(np.flatnonzero(known)), keepdims=True) / mass.sum()
        slots = tuple(slice(0, -1) if is_known else slice(-1, None) for is_known in known)
        whole[slots] = (table * share).sum(axis=tuple(np.flatnonzero(1 - known)), keepdims=True)
    return whole
