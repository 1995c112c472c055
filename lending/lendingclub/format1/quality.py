"""A format-1 quality model: a fixed mixture of an additive model's chance and a forest's."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from loanforest.lending.lendingclub.format1 import parts
from loanforest.lending.modelling.additive import Additive
from loanforest.lending.modelling.learner import Learner
from ml.predictor import Predictor

FOREST_SHARE = 0.4


def upgrade(state: dict[str, Any]) -> dict[str, Any]:
    learner = {"additive": parts.additive(state["additive"]), "forest": state["forest"]}
    pipeline = parts.pipeline("quality", state["encoder"], learner, parts.typical(state["encoder"], state["additive"]))
    return parts.model(state, pipeline, "amount", "term", "income", "dti", "rate")


@dataclass(frozen=True)
class Mixture(Learner):
    additive: Additive
    forest: Predictor

    def score(self, X: np.ndarray) -> np.ndarray:
        return parts.log_odds((1 - FOREST_SHARE) * self.additive.score(X) + FOREST_SHARE * self.forest.predict(X))

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(Additive.from_state(state["additive"]), Predictor.from_state(state["forest"]))
