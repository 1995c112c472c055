"""A random forest for regression."""

from typing import Any

import numpy as np
from sklearn.metrics import r2_score

from ml._base.docstrings import documented
from ml._base.regression import TreeRegressor
from ml._kernels.isotonic import monotone_leaves
from ml.forest.base import BaseForest
from ml.tree import DecisionTreeRegressor


class LeafValuesMixin(BaseForest):
    """Any forest's trees can carry the caller's numbers, and are then a regressor."""

    def with_leaf_values(self, values: Any) -> "RandomForestRegressor":
        """A fitted RandomForestRegressor with these trees, whose leaves say `values`, numbered as by `apply`."""
        state, values = self.to_state(), np.array(values, np.float64)
        if values.shape != (self.n_leaves_,) or not np.isfinite(values).all():
            raise ValueError(f"values must be {self.n_leaves_:,} finite numbers, one for each leaf.")
        none = np.empty(0, np.uint8)
        state["trees"].pop("total", None)
        state["trees"] |= {"mean": values, "tally_size": none, "tally_label": none, "tally_weight": none}
        state["fitted"].pop("oob_score_", None)
        state["parameters"] = {"n_estimators": len(self._trees), "n_jobs": self.n_jobs}
        return RandomForestRegressor.from_state(state)

    def monotone_leaf_values(self, values: Any, weights: Any, monotonic_cst: Any) -> np.ndarray:
        """Nearly the closest leaf values, by weighted squares, with which every tree obeys `monotonic_cst`."""
        values, weights, signs = (np.array(each, np.float64) for each in (values, weights, monotonic_cst))
        if not values.shape == weights.shape == (self.n_leaves_,) or signs.shape != (self.n_features_in_,):
            raise ValueError("values and weights need a number for each leaf, and monotonic_cst one for each feature.")
        if not (np.isfinite([values, weights]).all() and weights.min() > 0):
            raise ValueError("values must be finite, and weights finite and positive.")
        return monotone_leaves(self._trees, self._bins, values, weights, signs)


@documented
class RandomForestRegressor(TreeRegressor, LeafValuesMixin):
    """Regression trees on bootstrap samples, with scikit-learn's interface. y may have several columns.

    A fit sets `estimators_` and `feature_importances_`, and with `oob_score` also `oob_score_` (R²) and
    `oob_prediction_`. `to_sklearn` gives a copy for tools that take only scikit-learn's own classes.
    """

    _tree_class = DecisionTreeRegressor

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
        self._store_params(locals())

    def _record_out_of_bag(self, means: np.ndarray, target: np.ndarray, has_oob: np.ndarray) -> None:
        self.oob_prediction_ = self._format_output(means)
        score = self.oob_score if callable(self.oob_score) else r2_score
        self.oob_score_ = float(score(target[has_oob], self.oob_prediction_[has_oob]))

    def _truth(self, y: Any) -> np.ndarray:
        return self._read_target(y)

    def _error(self, means: np.ndarray, truth: np.ndarray) -> float:
        return float(np.mean(np.square(self._format_output(means) - truth)))
