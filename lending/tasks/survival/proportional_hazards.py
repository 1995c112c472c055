"""The smooth part of a loan's risk: a monthly hazard by age and term, times a level that is log-linear in the listing.

Trees follow a steady effect, such as income's, only in steps, and stop at the edge of their data. A proportional
hazards fit does neither, so the forest is left to find what this misses.
"""

from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from loanforest.lending.cashflows.amortization import LONGEST_TERM, Floats
from loanforest.lending.cashflows.histories import Histories, Ints
from loanforest.lending.modelling.curves import heights_at
from loanforest.models.columns import TERMS

Matrix = NDArray[np.float32]

PENALTY = 200.0  # the precision of the prior on each coefficient, whose column has unit spread
_KNOTS = np.linspace(0.01, 0.99, 15)
_SEASONED = 6  # defaults are rare in a loan's first months, which say little about the rest
_PRIOR_EVENTS = 5.0
_SMOOTHING = np.array([0.5, 1, 1, 1, 0.5])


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
class Hazard:
    """The monthly chance of one way of ending, for a loan that is still running."""

    by_age: Floats  # term, age; for a loan of level 1
    weights: Floats

    @classmethod
    def fit(cls, scaled: Floats, loans: Histories, ending: int) -> "Hazard":
        from sklearn.linear_model import PoissonRegressor

        happened = loans.ending == ending
        if not happened.any():
            return cls(np.zeros((len(TERMS), LONGEST_TERM + 1)), np.zeros(scaled.shape[1]))
        expected = exposure(age_profile(loans, ending, np.ones(len(loans))), loans)
        regression = PoissonRegressor(alpha=PENALTY / expected.sum(), solver="newton-cholesky", tol=1e-4)
        weights = regression.fit(scaled, happened / expected, sample_weight=expected).coef_
        return cls(age_profile(loans, ending, np.exp(scaled @ weights)), weights)

    def level(self, scaled: Floats) -> Floats:
        return np.exp(np.einsum("ij,j->i", scaled, self.weights))  # BLAS would start threads within threads

    def level_left_out(self, scaled: Floats, loans: Histories, ending: int) -> Floats:
        """Each training loan's level had the fit not seen it: one Newton step back from the fit that did."""
        level = self.level(scaled)
        expected = level * exposure(self.by_age, loans)
        curvature = scaled.T @ (scaled * expected[:, np.newaxis]) + PENALTY * np.eye(scaled.shape[1])
        leverage = np.einsum("ij,ij->i", scaled @ np.linalg.inv(curvature), scaled)
        return level * np.exp(-leverage * ((loans.ending == ending) - expected) / (1 - leverage * expected))


def exposure(by_age: Floats, loans: Histories) -> Floats:
    """The number of events that a loan of level 1 would expect in the months for which each loan was watched."""
    return by_age.cumsum(axis=1)[term_index(loans.term), loans.months]


def term_index(term: Ints) -> NDArray[np.intp]:
    """The row of `by_age` for each term: that of the nearer of 36 and 60 months."""
    return (term > sum(TERMS) / 2).astype(np.intp)


def age_profile(loans: Histories, ending: int, level: Floats) -> Floats:
    """Events over exposure at each age, smoothed, for each term.

    Where a term has few loans of an age it leans on both terms together. Where both have few, and beyond the oldest
    loan, the hazard goes on at the average of the seasoned months: a curve left flat would flatter long loans.
    """
    shape = len(TERMS), LONGEST_TERM + 1
    cell = np.ravel_multi_index((term_index(loans.term), loans.months), shape)
    events = np.bincount(cell, loans.ending == ending, np.prod(shape)).reshape(shape)[:, 1:]
    leaving = np.bincount(cell, level, np.prod(shape)).reshape(shape)[:, 1:]
    at_risk = leaving[:, ::-1].cumsum(axis=1)[:, ::-1]

    first = _SEASONED if events[:, _SEASONED:].sum() >= _PRIOR_EVENTS else 0
    usual = events[:, first:].sum() / at_risk[:, first:].sum()
    events, at_risk = (
        scipy.ndimage.convolve1d(counts, _SMOOTHING, axis=1, mode="constant") for counts in (events, at_risk)
    )
    both = (events.sum(axis=0) + _PRIOR_EVENTS) / (at_risk.sum(axis=0) + _PRIOR_EVENTS / usual)
    each = (events + _PRIOR_EVENTS) / (at_risk + _PRIOR_EVENTS / both)
    return np.pad(each, ((0, 0), (1, 0)))
