"""A format-1 approval model: a table of chances on a grid of amount, score and DTI.

Each axis has one more slot, at its end, for "unknown": the average over the applicants in training.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from loanforest.lending.lendingclub.format1 import parts
from loanforest.lending.modelling.learner import Learner


def upgrade(state: dict[str, Any]) -> dict[str, Any]:
    pipeline = parts.pipeline("approval", state["encoder"], state["surface"], typical=np.full(3, np.nan))
    deciles = dict(zip(pipeline["encoder"]["feature_names"], state["deciles"].T.astype(np.float64), strict=True))
    return parts.model(state, pipeline, "amount", "dti") | {"deciles": deciles}


@dataclass(frozen=True)
class Surface(Learner):
    axes: list[np.ndarray]
    table: np.ndarray

    def score(self, X: np.ndarray) -> np.ndarray:
        amount, score, dti = (
            np.where(np.isnan(x), len(axis), np.interp(x, axis, np.arange(len(axis))))
            for axis, x in zip(self.axes, X.T, strict=True)
        )
        band, chance = score.astype(np.intp), np.zeros(len(X))
        for row, row_share in _neighbours(amount):
            for column, share in _neighbours(dti):
                chance += row_share * share * self.table[row, band, column]
        return parts.log_odds(chance)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        if state["table"].shape != tuple(len(axis) + 1 for axis in state["axes"]):
            raise ValueError("its grid does not fit its axes")
        return cls(**state)


def _neighbours(place: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The grid lines on each side of a place, with their shares."""
    lower = place.astype(np.intp)
    return [(lower, 1 + lower - place), (np.ceil(place).astype(np.intp), place - lower)]
