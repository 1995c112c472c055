"""The smooth part of a loan's risk: a baseline hazard by term and age, times a level that is log-linear in the listing.

Trees follow a steady effect, such as income's, only in steps, and stop at the edge of their data. A proportional
hazards fit does neither.
"""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.cashflows.histories import Histories, Ints
from loanforest.lending.modelling import glm
from loanforest.lending.modelling.curves import Curves
from loanforest.lending.tasks.survival.baseline import Baseline

Matrix = NDArray[np.float32]

PENALTY = 200.0  # the precision of the prior on each coefficient, whose column has unit spread
_KNOTS = np.linspace(0.01, 0.99, 15)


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
        for index, curve in enumerate(self._curves):
            scaled[:, index] = curve.total(matrix)
        return scaled

    @cached_property
    def _curves(self) -> list[Curves]:
        pairs = enumerate(zip(self.knots, self.ranks, strict=True))
        return [Curves(np.array([index]), [knots], [ranks], np.zeros(1)) for index, (knots, ranks) in pairs]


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
        curvature = scaled.T @ (scaled * expected[:, np.newaxis]) + PENALTY * np.eye(scaled.shape[1])
        leverage = np.einsum("ij,ij->i", scaled @ np.linalg.inv(curvature), scaled)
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
    flip = np.where(signs < 0, -1, 1).astype(np.float32)
    rates = np.divide(happened, exposure, out=np.zeros(len(exposure)), where=exposure > 0)
    design = np.multiply(scaled, flip, dtype=np.float32)
    return flip * glm.fit(design, rates, exposure, "log", penalty, signs != 0)[1]
