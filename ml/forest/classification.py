"""A random forest for classification."""

from typing import Any

import numpy as np
from sklearn.utils.validation import column_or_1d

from ml._base.classification import TreeClassifier
from ml._base.docstrings import documented
from ml.forest.regression import LeafValuesMixin
from ml.tree import DecisionTreeClassifier


@documented
class RandomForestClassifier(TreeClassifier, LeafValuesMixin):
    """Classification trees on bootstrap samples, with scikit-learn's interface. y may have several columns.

    A fit sets `classes_`, `estimators_` and `feature_importances_`, and with `oob_score` also `oob_score_` (accuracy)
    and `oob_decision_function_`. `to_sklearn` gives a copy for tools that take only scikit-learn's own classes.
    """

    _tree_class = DecisionTreeClassifier

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: Any = False,
        class_weight: dict | list | str | None = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        voting: str = "mean",
        tree_engine: str = "own",
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._store_params(locals())

    def _record_out_of_bag(self, means: np.ndarray, target: np.ndarray, has_oob: np.ndarray) -> None:
        shares, several = self._format_output(means), self.n_outputs_ > 1
        stackable = several and len(set(self.n_classes_)) == 1
        self.oob_decision_function_ = np.stack(shares, axis=-1) if stackable else shares
        if callable(self.oob_score):
            labels = (
                self._predicted_classes(target[has_oob]) if several else self.classes_[target[has_oob].astype(np.intp)]
            )
            self.oob_score_ = float(self.oob_score(labels, self._predicted_classes(means[has_oob])))
        else:
            self.oob_score_ = float(np.mean(self._hits(means[has_oob], target[has_oob])))

    def _truth(self, y: Any) -> np.ndarray:
        several = self.n_outputs_ > 1
        columns = np.asarray(y).T if several else [column_or_1d(y)]
        if len(columns) != self.n_outputs_ or not all(
            np.isin(*pair).all() for pair in zip(columns, self._classes_by_target, strict=True)
        ):
            raise ValueError("y holds a class or a column that the forest was not fitted on.")
        return self._one_hot(np.asarray(y)) if several else np.searchsorted(self.classes_, columns[0])

    def _hits(self, means: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """Whether each row's likeliest class is the true one, for every target."""
        if self.n_outputs_ > 1:
            return (self._predicted_classes(means) == self._predicted_classes(truth)).all(axis=1)
        return (means.argmax(axis=1) if self.n_classes_ > 2 else means[:, 0] > 0.5) == truth

    def _error(self, means: np.ndarray, truth: np.ndarray) -> float:
        return np.count_nonzero(~self._hits(means, truth)) / len(truth)

    def _loss(self, means: np.ndarray, truth: np.ndarray) -> float:
        if self.n_outputs_ == 1:
            means, truth = self._format_output(means), truth[:, None] == np.arange(self.n_classes_)
        return float(np.square(means - truth).sum() / (2 * len(truth) * self.n_outputs_))
