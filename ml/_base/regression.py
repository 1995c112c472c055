"""Regression, of one target or several."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from ml._base.exporting import Exportable
from ml._base.inputs import has_several_columns
from ml._kernels.layout import POISSON, VECTOR, TreeParams
from ml._kernels.predicting.inference import Leaves
from ml._kernels.trees import require

LARGEST_TARGET = 1e150  # its square is still a float


class TreeRegressor(RegressorMixin, Exportable):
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

    def _configure(self, params: TreeParams, target: np.ndarray, weight: np.ndarray) -> tuple[TreeParams, np.ndarray]:
        if target.ndim == 2:
            params = params._replace(target=VECTOR, n_outputs=target.shape[1], unit=float(target.shape[1]))
        if params.criterion == POISSON:
            return params, weight
        # Shifting by one of the targets and scaling by a power of two keeps whole numbers exact, so ties stay ties.
        counted = target[weight > 0]
        origin = float(np.partition(counted, len(counted) // 2)[len(counted) // 2]) if target.ndim == 1 else 0.0
        scale = 2.0 ** min(20 - int(np.frexp(np.ptp(counted, axis=0).max())[1]), 500)
        return params._replace(origin=origin, scale=scale, unit=params.unit * scale**2), weight

    def _make_leaves(self, voting: str) -> Leaves:
        require(len(self._trees.arrays.mean), "the leaves have no values")
        return Leaves.of_means(self._trees.arrays.mean, self._trees.width)

    def predict(self, X: Any) -> np.ndarray:
        return self._format_output(self._average(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
