"""What `--model` chooses between: a learner takes a matrix and gives each row a score.

To add a kind, subclass `Learner` and name it in `KINDS`. Encoding, absent columns, reasons, cross-validation and the
report then work for it as they do for the others.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, ClassVar, Self

import numpy as np

from loanforest.lending.modelling.engines import Engine
from loanforest.lending.modelling.features import Encoder
from loanforest.lending.modelling.glm import Link

# By the name that a model file gives. Imported on demand.
KINDS = {
    "blend": "modelling.blend.Blend",
    "forest": "modelling.blend.ForestAlone",
    "scorecard": "modelling.scorecard.Scorecard",
    "format1.approval": "lendingclub.format1.approval.Surface",
    "format1.grade": "lendingclub.format1.grade.Stacks",
    "format1.quality": "lendingclub.format1.quality.Mixture",
}


@dataclass(frozen=True)
class Dataset:
    encoder: Encoder  # names X's columns
    X: np.ndarray  # float32; NaN is a blank
    y: np.ndarray  # 0 or 1, or a grade counted from 1
    weight: np.ndarray  # with a mean of 1
    link: Link  # "logit" for 0 or 1, where scores are log-odds; "identity" for grades
    worse: int  # 1 if a higher score is worse for the applicant, -1 if it is better

    @property
    def directions(self) -> np.ndarray:
        """For each column, 1 if the score may not fall as it rises, -1 if it may not rise, else 0."""
        return self.worse * self.encoder.directions

    def folds(self, n_folds: int) -> np.ndarray:
        """Each row's fold. Every fold has its share of each answer."""
        order = np.random.default_rng(0).permutation(len(self.y))
        folds = np.empty(len(order), np.int8)
        folds[order[np.argsort(self.y[order], kind="stable")]] = np.arange(len(order)) % n_folds
        return folds

    def sample(self, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        """About so many rows, and a factor for each one's weight. A rare outcome gets up to half of them."""
        shares = np.full(len(self.y), min(1.0, n_rows / len(self.y)))
        if self.link == "logit" and len(self.y) > n_rows:
            rare = self.y == (self.y.mean() < 0.5)
            n_rare = min(rare.sum(), n_rows / 2)
            shares = np.where(rare, n_rare / rare.sum(), (n_rows - n_rare) / (~rare).sum())
        rows = np.flatnonzero(np.random.default_rng(0).random(len(shares)) < shares)
        return rows, shares.max() / shares[rows]

    def part(self, rows: np.ndarray) -> "Dataset":
        return replace(self, X=self.X[rows], y=self.y[rows], weight=self.weight[rows])


class Learner(ABC):
    kind: ClassVar[str]  # its key in KINDS
    title: ClassVar[str] = ""  # in a report's comparison
    # If not, it meets NaN only in columns where training had enough blanks to learn from.
    scores_any_blank: ClassVar[bool] = False

    @classmethod
    def fit(cls, data: Dataset, engine: Engine) -> Self:
        """The result must keep to `data.directions`."""
        raise NotImplementedError

    @abstractmethod
    def score(self, X: np.ndarray) -> np.ndarray: ...

    def to_state(self) -> dict[str, Any]:
        """Built-in types and NumPy arrays."""
        raise NotImplementedError

    @classmethod
    @abstractmethod
    def from_state(cls, state: dict[str, Any]) -> Self: ...


def learner_class(kind: str) -> type[Learner]:
    module, _, name = KINDS[kind].rpartition(".")
    return getattr(import_module(f"loanforest.lending.{module}"), name)
