"""The sub-grade model: ordinal regression, then a forest on what it got wrong.

Lending Club starts from the score and adds a step for each risk, which an additive model fits well and a forest badly.
The forest then finds the interactions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from loanforest.lending.evaluation.holdout import recency
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.modelling import engines, features
from loanforest.lending.modelling.additive import Additive
from loanforest.lending.modelling.engines import Engine
from loanforest.lending.modelling.features import Encoder
from loanforest.models.columns import SUB_GRADES
from ml.predictor import Predictor

HALF_LIFE = 3  # months: grading drifts quickly
ENOUGH_ROWS = 3000  # where loans are few, the half-life stretches to take in this many
FOREST_SHARE = 0.7  # part of what the forest finds is one month's passing rule


def grade_index(loans: pl.DataFrame) -> np.ndarray:
    """A1 = 1 to G5 = 35."""
    return features.values(LENDING_CLUB, loans, ["sub_grade"]).to_series().to_numpy().astype(np.float64)


def recent(loans: pl.DataFrame) -> tuple[pl.DataFrame, np.ndarray]:
    """The loans that still weigh something, and their weights."""
    latest = loans["issued"].top_k(ENOUGH_ROWS)
    weight = recency(loans["issued"], max(HALF_LIFE, latest.n_unique()))
    counts = weight > 0.01
    return loans.filter(counts), weight[counts]


@dataclass(frozen=True)
class Stack:
    encoder: Encoder
    additive: Additive
    forest: Any

    @classmethod
    def fit(cls, loans: pl.DataFrame, names: Sequence[str], engine: Engine, trees: int, leaf: int) -> Self:
        loans, weight = recent(loans)
        encoder = Encoder.fit(LENDING_CLUB, loans, names)
        X, y = encoder.transform(loans), grade_index(loans)
        additive = Additive.fit(X, y, pieces=16, alpha=1, weight=weight)
        first = additive.predict(X)
        settings = {"n_estimators": trees, "max_features": 0.4, **engines.sized(len(X), leaf)}
        forest = engines.grow(
            "RandomForestRegressor", engine, _beside(X, first), y - first, "Grade", weight, **settings
        )
        return cls(encoder, additive, forest)

    def predict(self, frame: pl.DataFrame) -> np.ndarray:
        X = self.encoder.transform(frame)
        if "issued" in self.encoder.names:  # an undated row is graded by the latest rules
            month = self.encoder.names.index("issued")
            X[np.isnan(X[:, month]), month] = self.additive.knots[month][-1]
        first = self.additive.predict(X)
        return (first + FOREST_SHARE * self.forest.predict(_beside(X, first))).clip(1, len(SUB_GRADES))

    def to_state(self) -> dict[str, Any]:
        return {name: part.to_state() for name, part in vars(self).items()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        forest = Predictor.from_state(state["forest"])
        return cls(Encoder.from_state(LENDING_CLUB, state["encoder"]), Additive(**state["additive"]), forest)


def _beside(X: np.ndarray, column: np.ndarray) -> np.ndarray:
    return np.concatenate([X, column[:, None]], axis=1, dtype=np.float32)
