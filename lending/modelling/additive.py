"""Ordinal logistic regression with a free-form curve for each input.

Each input is cut at its quantiles into ramps, so the regression can bend it into any piecewise-linear curve. After
fitting, the ramps are summed back into that curve, and scoring is one interpolation for each input. A curve is flat
beyond its ends, so an extreme value cannot run away with the answer.
"""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

import ml
from loanforest.lending.modelling.curves import heights_at

MOST_ROWS = 60_000  # a few hundred weights gain little from more, and the ramps take memory
_TAILS = [0.002, 0.01, 0.03, 0.97, 0.99, 0.998]


@dataclass(frozen=True)
class Additive:
    knots: list[np.ndarray]
    heights: list[np.ndarray]
    unknown: np.ndarray  # each curve's height for a missing value
    thresholds: np.ndarray
    classes: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray, y: np.ndarray, pieces: int, alpha: float, weight: np.ndarray | None = None) -> Self:
        if len(X) > MOST_ROWS:
            rows = np.random.default_rng(0).choice(len(X), MOST_ROWS, replace=False)
            X, y, weight = X[rows], y[rows], None if weight is None else weight[rows]
        knots = [_knots(column, pieces) for column in X.T]
        blocks = [_ramps(column, at) for column, at in zip(X.T, knots, strict=True)]
        regression = ml.OrdinalLogisticRegression(alpha, tol=1e-5).fit(np.vstack(blocks).T, y, weight)

        heights, unknown = [], []
        slopes = np.split(regression.coef_, np.cumsum([len(block) for block in blocks])[:-1])
        for column, at, block, slope in zip(X.T, knots, blocks, slopes, strict=True):
            heights.append(np.concatenate([[0], np.cumsum(slope[: len(at) - 1])]))
            missing = np.isnan(column)
            unknown.append((slope @ (block[:, missing] if missing.any() else block)).mean())
        return cls(knots, heights, np.array(unknown), regression.thresholds_, regression.classes_.astype(np.float64))

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The expected class. With classes 0 and 1, that is the probability of 1."""
        latent = np.zeros(len(X))
        for height in heights_at(X, self.knots, self.heights, self.unknown):
            latent += height
        odds_against, expected = np.exp(-latent), np.full(len(X), self.classes[0])
        for shift, step in zip(np.exp(self.thresholds), np.diff(self.classes), strict=True):
            expected += step / (1 + shift * odds_against)
        return expected

    def to_state(self) -> dict[str, Any]:
        return asdict(self)


def _knots(column: np.ndarray, pieces: int) -> np.ndarray:
    known = column[~np.isnan(column)].astype(np.float64)
    if not len(known):
        return np.zeros(1)
    levels = np.concatenate([_TAILS, np.linspace(0, 1, pieces + 1)[1:-1]])
    return np.unique(np.quantile(np.sort(known), levels, method="nearest"))


def _ramps(column: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """One row for each piece, rising from 0 to 1 across it, and a last row that marks missing values, if any."""
    missing = np.isnan(column)
    ramps = ((column - knots[:-1, None]) / np.diff(knots)[:, None]).clip(0, 1).astype(np.float32)
    if not missing.any():
        return ramps
    # A missing value starts from the average, so that a handful of them are not taken for the lowest value.
    ramps[:, missing] = ramps[:, ~missing].sum(axis=1, keepdims=True) / max(1, (~missing).sum())
    return np.vstack([ramps, missing])
