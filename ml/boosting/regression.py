"""Boosting for numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_array, column_or_1d

from ml._base.docstrings import documented
from ml._base.regression import LARGEST_TARGET
from ml._kernels.boosting.layout import ABSOLUTE, GAMMA, POISSON, QUANTILE, SQUARED
from ml.boosting.base import BaseBoosting

LOSSES = {
    "squared_error": SQUARED,
    "absolute_error": ABSOLUTE,
    "poisson": POISSON,
    "gamma": GAMMA,
    "quantile": QUANTILE,
}


@documented
class HistGradientBoostingRegressor(RegressorMixin, BaseBoosting):
    """Gradient-boosted trees on binned features, for a mean, a median or another quantile.

    After `fit`, `n_iter_` is the number of iterations, and `train_score_` and `validation_score_` hold early
    stopping's scores, from before the first iteration on.
    """

    quantile: Any
    _criteria = tuple(LOSSES)

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        quantile: float | None = None,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        subsample: float = 1.0,
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        warm_start: bool = False,
        early_stopping: bool | str = "auto",
        scoring: Any = "loss",
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        verbose: int = 0,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._store_params(locals())

    def _read_target(self, y: Any, reset: bool) -> np.ndarray:
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=[np.float64, np.float32], input_name="y")
        low, high = float(y.min()), float(y.max())
        if max(-low, high) > LARGEST_TARGET:
            raise ValueError(f"y must lie within ±{LARGEST_TARGET}, but reaches {max(-low, high)}.")
        if self.loss == "gamma" and low <= 0:
            raise ValueError(f"loss='gamma' needs y that is always positive, but it reaches {low}.")
        if self.loss == "poisson" and (low < 0 or (reset and high == 0)):
            raise ValueError("loss='poisson' needs y that is never negative and not all zero.")
        return y

    def _kernel_loss(self) -> tuple[int, float]:
        return LOSSES[self.loss], float(self.quantile) if self.loss == "quantile" else 0.5

    def _baseline(self, y: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
        (loss, quantile), y = self._kernel_loss(), y.astype(np.float64, copy=False)
        if loss in (ABSOLUTE, QUANTILE):
            return np.quantile(y, [quantile], weights=weight, method="linear" if weight is None else "inverted_cdf")
        mean = np.array([np.average(y, weights=weight)])
        return mean if loss == SQUARED else np.log(np.maximum(mean, 1 / LARGEST_TARGET))

    def _inverse_link(self, raw: np.ndarray) -> np.ndarray:
        return np.exp(raw) if self._loss in ("poisson", "gamma") else raw

    def predict(self, X: Any) -> np.ndarray:
        return self._inverse_link(self._raw_predict(X))

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """`predict` after each iteration."""
        yield from map(self._inverse_link, self._staged_raw_predict(X))
