"""A classification tree."""

from typing import Any

import numpy as np

from ml._base.classification import TreeClassifier
from ml._base.docstrings import documented
from ml._base.exporting import class_impurity
from ml.tree.base import BaseDecisionTree


@documented
class DecisionTreeClassifier(TreeClassifier, BaseDecisionTree):
    """A CART tree of classes, with scikit-learn's interface. y may have several columns.

    A fit sets `classes_` and `feature_importances_`. `to_sklearn` gives a copy for `plot_tree` and `export_text`.
    """

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: dict | list | str | None = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
    ) -> None:
        self._store_params(locals())

    def _root_impurity(self, target: np.ndarray, weight: np.ndarray) -> float:
        totals = weight @ target if target.ndim == 2 else np.bincount(target.astype(np.intp), weight)
        return float(class_impurity(totals / weight.sum(), self.criterion)) / self.n_outputs_
