"""A regression tree."""

from typing import Any

import numpy as np
from scipy.special import xlogy

from ml._base.docstrings import documented
from ml._base.regression import TreeRegressor
from ml.tree.base import BaseDecisionTree


@documented
class DecisionTreeRegressor(TreeRegressor, BaseDecisionTree):
    """A CART tree of numbers, with scikit-learn's interface. y may have several columns.

    A fit sets `feature_importances_`. `to_sklearn` gives a copy for `plot_tree` and `export_text`.
    """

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
        self._store_params(locals())

    def _root_impurity(self, target: np.ndarray, weight: np.ndarray) -> float:
        mean = np.average(target, axis=0, weights=weight)
        if self.criterion == "absolute_error":
            losses = np.abs(target - np.quantile(target, 0.5, weights=weight, method="inverted_cdf"))
        else:
            losses = xlogy(target, target / mean) if self.criterion == "poisson" else np.square(target - mean)
        return float(np.average(losses, axis=0, weights=weight).mean())
