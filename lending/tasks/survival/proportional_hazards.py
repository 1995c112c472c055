"""The smooth part of a loan's risk: a baseline hazard by term and age, times a level that is log-linear in the listing.

Trees follow a steady effect, such as income's, only in steps, and stop at the edge of their data. A proportional
hazards fit does neither.
"""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import scipy
from numpy.typing import NDArray

from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.cashflows.histories import Histories, Ints
from loanforest.lending.modelling.curves import heights_at
from loanforest.lending.tasks.survival.baseline import Baseline

Matrix = NDArray[np.float32]

PENALTY = 200.0  # the precision of the prior on each coefficient, whose column has unit spread
_KNOTS = np.linspace(0.01, 0.99, 15)
_MAX_STEPS = 50
_TOLERANCE = 1e-3
_BLOCK = 16_384


@dataclass(frozen=True)
class Scaler:
    """Turns each column into a centred rank, so that no outlier or unit matters. Unknown values land on the centre."""

    knots: Floats  # column, knot
    ranks: Floats

    @classmethod
    def fit(cls, matrix: Matrix) -> "Scaler":
        knots, ranks = np.zeros((2, matrix.shape[1], len(_KNOTS)))
        for index, column in enumerate(matrix.T):
            known = np.sort(column[np.isfinite(column)])
            if len(known):
                knots[index] = np.quantile(known, _KNOTS, method="nearest")
                middle = np.searchsorted(known, knots[index]) + np.searchsorted(known, knots[index], side="right")
                ranks[index] = (middle / 2 / len(known) - 0.5) * np.sqrt(12)
        return cls(knots, ranks)

    def transform(self, matrix: Matrix) -> Floats:
        scaled = np.empty(matrix.shape, order="F")
        for index, rank in enumerate(heights_at(matrix, self.knots, self.ranks, np.zeros(len(self.knots)))):
            scaled[:, index] = rank
        return scaled


@dataclass(frozen=True)
class ProportionalHazard:
    """The monthly chance of one way of ending, for a loan that is still running."""

    baseline: Baseline
    weights: Floats

    @classmethod
    def fit(
        cls,
        scaled: Floats,
        loans: Histories,
        ending: int,
        signs: NDArray | None = None,
        terms: Ints | None = None,
        offset: Floats | None = None,
        penalty: float = PENALTY,
    ) -> Self:
        """`signs` has 1 for each weight that may not be negative, -1 if it may not be positive, and else 0.

        `offset` is a factor on each loan's level that another model supplies.
        """
        offset = np.ones(len(loans)) if offset is None else offset
        happened, pooled = loans.ending == ending, Baseline.fit(loans, ending, offset, terms)
        if not happened.any():
            return cls(pooled, np.zeros(scaled.shape[1]))
        signs = np.zeros(scaled.shape[1]) if signs is None else signs
        weights = _poisson_regression(scaled, happened, offset * pooled.exposure(loans, ending), signs, penalty)
        return cls(Baseline.fit(loans, ending, offset * np.exp(scaled @ weights), pooled.terms), weights)

    def level(self, scaled: Floats) -> Floats:
        return np.exp(np.einsum("ij,j->i", scaled, self.weights))  # BLAS would start threads within threads

    def level_left_out(self, scaled: Floats, loans: Histories, ending: int, offset: Floats) -> Floats:
        """Each training loan's level had the fit not seen it: one Newton step back from the fit that did."""
        level = self.level(scaled)
        expected = offset * level * self.baseline.exposure(loans, ending)
        leverage = np.einsum("ij,ij->i", scaled @ np.linalg.inv(_curvature(scaled, expected)), scaled)
        return level * np.exp(-leverage * ((loans.ending == ending) - expected) / (1 - leverage * expected))

    def to_state(self) -> dict[str, Any]:
        return asdict(self.baseline) | {"weights": self.weights}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        terms, by_age = state["terms"], state["by_age"]
        if by_age.ndim != 2 or not by_age.size or terms.shape != by_age.shape[:1]:  # the kernels check no bounds
            raise ValueError("its parts do not fit together")
        return cls(Baseline(terms, by_age), state["weights"])


def _poisson_regression(
    scaled: Floats, happened: NDArray[np.bool_], exposure: Floats, signs: NDArray, penalty: float = PENALTY
) -> Floats:
    """Ridge weights by Newton's method, with the intercept profiled out. scikit-learn's solvers take no bounds."""
    bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
    events, observed = happened.sum(), happened @ scaled

    def assess(weights: Floats) -> tuple[float, Floats]:
        relative = exposure * np.exp(scaled @ weights)
        loss = events * np.log(relative.sum()) - observed @ weights + penalty * (weights @ weights) / 2
        return loss, relative * (events / relative.sum())

    weights = np.zeros(scaled.shape[1])
    loss, expected = assess(weights)
    for _ in range(_MAX_STEPS):
        fitted = expected @ scaled
        root = np.linalg.cholesky(_curvature(scaled, expected, penalty) - np.outer(fitted, fitted) / events)
        target = root.T @ weights + np.linalg.solve(root, observed - fitted - penalty * weights)
        step = scipy.optimize.lsq_linear(root.T, target, bounds, "bvls").x - weights
        while (trial := assess(weights + step))[0] > loss and np.abs(step).max() > _TOLERANCE:
            step /= 2
        weights, (loss, expected) = weights + step, trial
        if np.abs(step).max() <= _TOLERANCE:
            break
    return weights.clip(*bounds)


def _curvature(scaled: Floats, expected: Floats, penalty: float = PENALTY) -> Floats:
    curvature = penalty * np.eye(scaled.shape[1])
    for start in range(0, len(scaled), _BLOCK):
        rows = scaled[start : start + _BLOCK] * np.sqrt(expected[start : start + _BLOCK, np.newaxis])
        curvature += rows.T @ rows
    return curvature
