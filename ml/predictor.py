"""A saved forest that only answers. It needs no scikit-learn, whose import takes longer than most files' scoring."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from ml._kernels.binning import Bins, encode
from ml._kernels.explaining import expected_value, shapley_values
from ml._kernels.predicting import inference
from ml._kernels.threads import count_threads
from ml._kernels.trees import Trees, require, unpack

STATE_FORMAT = 2  # 2 added cuts inside a bin


def read_trees(state: dict[str, Any]) -> tuple[Bins, Trees]:
    """The bins and the trees in any tree model's state, checked so that no kernel can be led astray."""
    if state["format"] not in range(1, STATE_FORMAT + 1):
        raise ValueError(f"The model has format {state['format']!r}; this version reads up to {STATE_FORMAT}.")
    bins = Bins.checked(state["edges"], state["categorical"])
    return bins, unpack(state["trees"], len(bins.edges))


class Predictor:
    """Trees with one number in each leaf: a regression's, or the chance of the second of two classes.

    X is a matrix of numbers. The methods mean what the estimators' do, and use every core.
    """

    def __init__(self, bins: Bins, trees: Trees) -> None:
        require(len(trees.arrays.mean) == len(trees.arrays.weight), "the leaves have no single values")
        self._bins, self._trees, self._leaves = bins, trees, inference.Leaves(trees.arrays.mean)
        self.n_leaves_ = len(trees.arrays.mean)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        if state["categories"] or state["parameters"].get("voting", "mean") != "mean":
            raise ValueError("A model with columns of labels or majority voting needs ml.from_state.")
        return cls(*read_trees(state))

    def _run(self, function: Callable[..., np.ndarray], X: np.ndarray, *leaves: Any) -> np.ndarray:
        X, n_threads = np.ascontiguousarray(X, np.float32), count_threads(None)
        return function(self._trees, *leaves, encode(self._bins, X, n_threads), n_threads, X=X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        X = np.ascontiguousarray(X, np.float32)
        return inference.average_of_values(self._trees, self._leaves, self._bins, X, count_threads(None))[:, 0]

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        chance = self.predict(X)
        return np.column_stack([1 - chance, chance])

    def apply(self, X: np.ndarray) -> np.ndarray:
        return self._run(inference.apply, X)

    def contributions(self, X: np.ndarray) -> np.ndarray:
        return self._run(shapley_values, X, self._leaves.values)

    @property
    def expected_value_(self) -> float:
        return expected_value(self._trees, self._leaves.values)
