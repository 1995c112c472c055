"""Regression, of one target or several."""

from typing import Any

import numpy as np
from scipy.special import xlogy
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from ml._base.exporting import Exportable
from ml._base.inputs import has_several_columns
from ml._kernels.layout import POISSON, VECTOR, Rules
from ml._kernels.predicting.inference import Leaves
from ml._kernels.trees import require
from ml.forest.base import Forest
from ml.tree.base import LoneTree

LARGEST_TARGET = 1e150  # its square is still a float


class _Regressor(RegressorMixin, Exportable):
    _criteria = ("squared_error", "friedman_mse", "poisson", "absolute_error")

    @property
    def n_outputs_(self) -> int:
        check_is_fitted(self)
        return self._trees.width

    def _read_target(self, y: Any) -> np.ndarray:
        y = y if has_several_columns(y) else column_or_1d(y, warn=True)
        y = check_array(y, ensure_2d=False, dtype=np.float64, order="C", copy=True, input_name="y")
        if np.abs(y).max() > LARGEST_TARGET:
            raise ValueError(f"y must lie within ±{LARGEST_TARGET}, but reaches {np.abs(y).max()}.")
        if self.criterion == "poisson" and (y.min() < 0 or not y.any(axis=0).all()):
            raise ValueError("criterion='poisson' needs y that is never negative and not all zero.")
        return y

    def _adapt(self, rules: Rules, target: np.ndarray, weight: np.ndarray) -> tuple[Rules, np.ndarray]:
        if target.ndim == 2:
            rules = rules._replace(target=VECTOR, n_outputs=target.shape[1], unit=float(target.shape[1]))
        if rules.criterion == POISSON:
            return rules, weight
        # Shifting by one of the targets and scaling by a power of two keeps whole numbers exact, so ties stay ties.
        counted = target[weight > 0]
        origin = float(np.partition(counted, len(counted) // 2)[len(counted) // 2]) if target.ndim == 1 else 0.0
        scale = 2.0 ** min(20 - int(np.frexp(np.ptp(counted, axis=0).max())[1]), 500)
        return rules._replace(origin=origin, scale=scale, unit=rules.unit * scale**2), weight

    def _make_leaves(self, voting: str) -> Leaves:
        require(len(self._trees.grown.mean), "the leaves have no values")
        return Leaves.of_means(self._trees.grown.mean, self._trees.width)

    def predict(self, X: Any) -> np.ndarray:
        return self._present(self._average(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class DecisionTreeRegressor(_Regressor, LoneTree):
    """A CART tree of numbers. The parameters are described in docs/library.md."""

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
    ) -> None:
        self._keep(locals())

    def _root_impurity(self, target: np.ndarray, weight: np.ndarray) -> float:
        mean = np.average(target, axis=0, weights=weight)
        if self.criterion == "absolute_error":
            losses = np.abs(target - np.quantile(target, 0.5, weights=weight, method="inverted_cdf"))
        else:
            losses = xlogy(target, target / mean) if self.criterion == "poisson" else np.square(target - mean)
        return float(np.average(losses, axis=0, weights=weight).mean())


class RandomForestRegressor(_Regressor, Forest):
    """Regression trees on bootstrap samples. The parameters are described in docs/library.md."""

    _tree_kind = DecisionTreeRegressor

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
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        tree_engine: str = "own",
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep(locals())

    def _record_out_of_bag(self, means: np.ndarray, target: np.ndarray, judged: np.ndarray) -> None:
        self.oob_prediction_ = self._present(means)
        score = self.oob_score if callable(self.oob_score) else r2_score
        self.oob_score_ = float(score(target[judged], self.oob_prediction_[judged]))

    def _truth(self, y: Any) -> np.ndarray:
        return self._read_target(y)

    def _error(self, means: np.ndarray, truth: np.ndarray) -> float:
        return float(np.mean(np.square(self._present(means) - truth)))
