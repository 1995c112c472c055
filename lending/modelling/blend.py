"""The default model: a weighted sum of boosted trees, an additive model and a random forest.

Each member keeps to the declared directions and no weight is negative, so the sum is monotone too. `stacking` fits it.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from loanforest.lending.modelling.additive import Additive
from loanforest.lending.modelling.curves import Curves
from loanforest.lending.modelling.learner import Learner
from ml.boosting import Ensemble, merge
from ml.predictor import Predictor


@dataclass(frozen=True)
class Blanks:
    """A blank becomes the column's median, and a 1 in a further column that is added to mark it."""

    columns: np.ndarray
    stand_ins: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray) -> Self:
        columns = np.flatnonzero(np.isnan(X.sum(axis=0)))
        return cls(columns, np.array([np.nanquantile(X[:, j], 0.5, method="lower") for j in columns], np.float32))

    def fill(self, X: np.ndarray) -> np.ndarray:
        if not len(self.columns):
            return np.ascontiguousarray(X)
        filled = np.empty((len(X), X.shape[1] + len(self.columns)), np.float32)
        filled[:, : X.shape[1]] = X
        values = X[:, self.columns]
        filled[:, X.shape[1] :] = blank = np.isnan(values)
        filled[:, self.columns] = np.where(blank, self.stand_ins, values)
        return filled


@dataclass(frozen=True)
class Forest:
    """Constraints pull a forest's answers towards the mean, so a rising curve, fitted out of bag, makes its score."""

    trees: Any  # an estimator while training, then a Predictor
    calibration: Curves

    def score(self, X: np.ndarray) -> np.ndarray:
        return self.calibration.total(self.trees.predict(X).astype(np.float32)[:, None])

    def to_state(self) -> dict[str, Any]:
        return {"trees": self.trees.to_state(), "calibration": self.calibration.to_state()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(Predictor.from_state(state["trees"]), Curves(**state["calibration"]))


@dataclass(frozen=True)
class Boosted:
    ensemble: Ensemble

    def score(self, X: np.ndarray) -> np.ndarray:
        return self.ensemble.decision_function(X)

    def to_state(self) -> dict[str, Any]:
        return self.ensemble.to_state()

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(Ensemble.from_state(state))


Member = Additive | Boosted | Forest
Parts = list[tuple[float, Member]]  # with their weights
_MEMBERS: dict[str, type[Member]] = {"Additive": Additive, "Boosted": Boosted, "Forest": Forest}


@dataclass(frozen=True)
class Blend(Learner):
    kind = "blend"
    title = "The blend"

    blanks: Blanks
    intercept: float
    members: Parts

    def score(self, X: np.ndarray) -> np.ndarray:
        X, score = self.blanks.fill(X), np.full(len(X), self.intercept)
        for weight, member in self.members:
            score += weight * member.score(X)
        return score

    def to_state(self) -> dict[str, Any]:
        members = [(weight, type(member).__name__, member.to_state()) for weight, member in self.members]
        return {"blanks": vars(self.blanks), "intercept": self.intercept, "members": members}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        members = [(weight, _MEMBERS[name].from_state(saved)) for weight, name, saved in state["members"]]
        return cls(Blanks(**state["blanks"]), state["intercept"], members)


class ForestAlone(Blend):
    kind = "forest"
    title = "Random forest"


def joined(parts: Parts) -> Parts:
    """The same sum in as few parts as can be: all the boosted trees, and all the plain curves, score in one pass."""
    ensembles, curves = [], []
    others: dict[int, tuple[float, Member]] = {}
    for weight, part in parts:
        if isinstance(part, Boosted):
            ensembles.append((weight, part.ensemble))
        elif isinstance(part, Additive) and not len(part.thresholds):
            curves.append((weight, part.curves))
        else:
            others[id(part)] = (others.get(id(part), (0.0,))[0] + weight, part)
    found: Parts = list(others.values())
    if ensembles:
        found.append((1.0, Boosted(merge([each for _, each in ensembles], [weight for weight, _ in ensembles]))))
    if curves:
        found.append((1.0, Additive(Curves.weighted_sum(curves))))
    return found
