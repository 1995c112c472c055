"""Regression by squared error."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_array, column_or_1d

from ml.base import LoneTree, TreeModel
from ml.forest import Forest
from ml.layout import Rules
from ml.predicting import Leaves
from ml.trees import require

LARGEST_TARGET = 1e150  # its square is still a float


class _Regressor(RegressorMixin, TreeModel):
    _criterion_name = "squared_error"

    def _read_target(self, y: Any) -> np.ndarray:
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=np.float64, copy=True, input_name="y")
        if np.abs(y).max() > LARGEST_TARGET:
            raise ValueError(f"y must lie within ±{LARGEST_TARGET}, but reaches {np.abs(y).max()}.")
        return y

    def _adapt(self, rules: Rules, target: np.ndarray, weight: np.ndarray) -> tuple[Rules, np.ndarray]:
        # Shifting by one of the targets and scaling by a power of two keeps whole numbers exact, so ties stay ties.
        counted = target[weight > 0]
        origin = float(np.partition(counted, len(counted) // 2)[len(counted) // 2])
        scale = 2.0 ** min(20 - int(np.frexp(np.ptp(counted))[1]), 500)
        return rules._replace(origin=origin, scale=scale, min_decrease=rules.min_decrease * scale**2), weight

    def _make_leaves(self) -> Leaves:
        require(len(self._trees.grown.mean), "the leaves have no values")
        return Leaves(self._trees.grown.mean)

    def predict(self, X: Any) -> np.ndarray:
        return self._average(X)[:, 0]


class DecisionTreeRegressor(_Regressor, LoneTree):
    """A CART tree with squared error. The parameters are described in docs/library.md."""

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        categorical_features: Any = None,
        random_state: Any = None,
    ) -> None:
        self._keep(locals())


class RandomForestRegressor(_Regressor, Forest):
    """Squared-error trees on bootstrap samples. The parameters are described in docs/library.md."""

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: Any = False,
        categorical_features: Any = None,
        tree_engine: str = "own",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep(locals())

    @property
    def estimators_(self) -> list[DecisionTreeRegressor]:
        """The trees, to predict with and to explain. The list is made anew at each use."""
        return self._lone_trees(DecisionTreeRegressor)

    def _record_out_of_bag(self, means: np.ndarray, target: np.ndarray, judged: np.ndarray) -> None:
        self.oob_prediction_ = means[:, 0]
        score = self.oob_score if callable(self.oob_score) else r2_score
        self.oob_score_ = float(score(target[judged], self.oob_prediction_[judged]))

    def _truth(self, y: Any) -> np.ndarray:
        return self._read_target(y)

    def _error(self, means: np.ndarray, truth: np.ndarray) -> float:
        return float(np.mean(np.square(means[:, 0] - truth)))
