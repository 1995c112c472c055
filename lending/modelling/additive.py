"""The blend's additive member: logistic regression with a monotone or free curve for each input.

For grades the curves are fitted to the grade as a share of the scale. Ordinal logistic regression then places the
thresholds between grades along their sum, and the answer is the expected grade.
"""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

import ml
from loanforest.lending.modelling import glm
from loanforest.lending.modelling.curves import Curves, Ramps, knots
from loanforest.lending.modelling.learner import Dataset

# A few hundred weights gain little from more rows than this allows, and the cost grows with their square.
MAX_RAMPS, MAX_CELLS = 256, 4_000_000
RIDGE = 10.0  # where the answers are all noise; less as the inputs explain them
MAX_PIECES = 16
THRESHOLD_ROWS = 5000


@dataclass(frozen=True)
class Additive:
    curves: Curves
    thresholds: np.ndarray = field(default_factory=lambda: np.empty(0))  # without any, the score is the curves' sum
    classes: np.ndarray = field(default_factory=lambda: np.empty(0))

    def score(self, X: np.ndarray) -> np.ndarray:
        latent = self.curves.total(X)
        if not len(self.thresholds):
            return latent
        odds_against = np.exp(np.minimum(-latent, 300))[:, None] * np.exp(self.thresholds)
        odds_against += 1
        return self.classes[0] + np.einsum("ij,j->i", np.reciprocal(odds_against), np.diff(self.classes))

    def to_state(self) -> dict[str, Any]:
        return {"curves": self.curves.to_state(), "thresholds": self.thresholds, "classes": self.classes}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(Curves(**state["curves"]), state["thresholds"], state["classes"])


class AdditiveFitter:
    """Builds the ramps once for all folds. `explained` is the share of y's variance that a first model explained."""

    def __init__(self, data: Dataset, directions: np.ndarray, importances: np.ndarray, explained: float) -> None:
        pieces = int(min(MAX_PIECES, round(4 / np.sqrt(1 - explained))))
        ranked, sample = np.argsort(-importances, kind="stable"), data.X[:: -(-len(data.X) // 5000)]
        sizes = np.cumsum([len(knots(sample[:, j], pieces)) - 1 for j in ranked])
        columns = np.sort(ranked[sizes <= MAX_RAMPS])
        n_rows = MAX_CELLS // max(1, min(MAX_RAMPS, sizes[-1]))
        self._rows, self._stands_for = data.sample(n_rows)
        self._ramps = Ramps(np.asfortranarray(data.X[self._rows]), columns.tolist(), directions, pieces)
        self._design = np.ascontiguousarray(self._ramps.design)
        self._y, self._is_grade = data.y[self._rows], data.link == "identity"
        self._share = (self._y - 0.5) / data.y.max() if self._is_grade else self._y
        mean = self._share.mean()
        self._ridge = RIDGE * (1 - explained) * self._share.var() / (mean * (1 - mean)) + 1e-3

    def fit(self, weight: np.ndarray) -> Additive:
        """`weight` has one entry for each of the dataset's rows, and is 0 for those held out."""
        weight, design = weight[self._rows] * self._stands_for, self._design
        rows = np.flatnonzero(weight)
        intercept, slopes = glm.fit(
            design[rows], self._share[rows], weight[rows], "logit", self._ridge, self._ramps.bounded
        )
        if not self._is_grade:
            return Additive(self._ramps.curves(intercept, slopes))
        rows = rows[:: -(-len(rows) // THRESHOLD_ROWS)]
        latent, y = design[rows] @ slopes, self._y[rows]
        if np.ptp(y) == 0:
            return Additive(self._ramps.curves(y[0], 0 * slopes))
        ordinal = ml.OrdinalLogisticRegression(1e-2, tol=1e-5).fit(latent[:, None], y, weight[rows])
        curves = self._ramps.curves(0, max(0, ordinal.coef_[0]) * slopes)
        return Additive(curves, ordinal.thresholds_, ordinal.classes_.astype(np.float64))
