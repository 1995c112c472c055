"""Classification by Gini impurity. With two classes that is squared error, and a leaf needs only one number."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_is_fitted, column_or_1d

from ml.base import LoneTree, TreeModel
from ml.explaining import expected_value, shapley_values
from ml.forest import Forest
from ml.layout import GINI, Rules
from ml.predicting import Leaves
from ml.threads import count_threads
from ml.trees import require


class _Classifier(ClassifierMixin, TreeModel):
    class_weight: Any
    _criterion_name = "gini"
    _saved = ("classes_",)

    @property
    def n_classes_(self) -> int:
        return len(self.classes_)

    def _read_target(self, y: Any) -> np.ndarray:
        if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biu"):  # whole numbers need no checks
            y = column_or_1d(y, warn=True)
            assert_all_finite(y, input_name="y")
            check_classification_targets(y)
        self.classes_ = np.unique(y)
        return np.searchsorted(self.classes_, y).astype(np.float64)

    def _adapt(self, rules: Rules, target: np.ndarray, weight: np.ndarray) -> tuple[Rules, np.ndarray]:
        rules = rules._replace(n_outputs=self.n_classes_, balance=self.class_weight == "balanced_subsample")
        if self.class_weight == "balanced":
            labels = target.astype(np.intp)
            totals = np.bincount(labels, weight)
            weight = weight * (weight.sum() / (len(totals) * np.where(totals > 0, totals, 1)))[labels]
        elif isinstance(self.class_weight, dict):
            by_class = compute_class_weight(self.class_weight, classes=self.classes_, y=self.classes_)
            weight = weight * by_class[target.astype(np.intp)]
        if self.n_classes_ > 2:
            return rules._replace(criterion=GINI), weight
        return rules._replace(min_decrease=rules.min_decrease / 2), weight  # Gini is twice the variance

    def _rows_to_bin(self, target: np.ndarray, rows: np.ndarray) -> np.ndarray | slice:
        """A rare class of two counts as much as the other, so that the bins are finest where both occur."""
        rare = rows[target[rows] == (target[rows].mean() < 0.5)]
        if self.n_classes_ != 2 or not 0 < 4 * len(rare) < len(rows):
            return super()._rows_to_bin(target, rows)
        return np.concatenate([rows, np.tile(rare, len(rows) // len(rare) - 2)])

    def _make_leaves(self) -> Leaves:
        grown = self._trees.grown
        require(self.classes_.ndim == 1 and self.n_classes_, "there are no classes")
        if self.n_classes_ <= 2:
            require(len(grown.mean) and 0 <= grown.mean.min() <= grown.mean.max() <= 1, "a leaf has no probability")
            return Leaves((grown.mean > 0.5).astype(np.float64) if self.voting == "majority" else grown.mean)
        require(len(grown.tally_label) and grown.tally_label.max() < self.n_classes_, "a leaf has an unknown class")
        starts, labels = self._trees.tally_starts(), grown.tally_label.astype(np.uint32)
        weights = grown.tally_weight.astype(np.float64)
        if self.voting == "mean":
            weights /= np.repeat(np.add.reduceat(weights, starts[:-1]), np.diff(starts))
            return Leaves(weights, starts, labels, self.n_classes_)
        heaviest = weights == np.repeat(np.maximum.reduceat(weights, starts[:-1]), np.diff(starts))
        winners = np.minimum.reduceat(np.where(heaviest, labels, self.n_classes_), starts[:-1])
        return Leaves(np.ones(len(winners)), np.arange(len(starts)), winners, self.n_classes_)

    def _probabilities(self, means: np.ndarray) -> np.ndarray:
        if len(self.classes_) > 2:
            return means
        return np.concatenate((1.0 - means, means), axis=1) if len(self.classes_) == 2 else 1.0 - means

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes): the mean of the trees' posteriors, or with `voting="majority"` the shares of their votes."""
        return self._probabilities(self._average(X))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _explained(self, label: int = -1) -> np.ndarray:
        leaves = self._leaves
        return leaves.values if self.n_classes_ <= 2 else leaves.column(label % self.n_classes_)

    def contributions(self, X: Any) -> np.ndarray:
        """Exact TreeSHAP values, (rows, features, classes): with `expected_value_` they add up to `predict_proba`."""
        codes, n_threads = self._encode(X), count_threads(self.n_jobs)
        if self.n_classes_ <= 2:
            last = shapley_values(self._trees, self._explained(), codes, n_threads)
            return np.stack((-last, last)[: self.n_classes_], axis=-1)
        each = [shapley_values(self._trees, self._explained(k), codes, n_threads) for k in range(self.n_classes_)]
        return np.stack(each, axis=-1)

    @property
    def expected_value_(self) -> np.ndarray:
        """Each class's mean probability over the trees' training samples."""
        check_is_fitted(self)
        means = [expected_value(self._trees, self._explained(k)) for k in range(self._leaves.width)]
        return self._probabilities(np.array([means]))[0]


class DecisionTreeClassifier(_Classifier, LoneTree):
    """A CART tree with Gini impurity. The parameters are described in docs/library.md."""

    def __init__(
        self,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: dict | str | None = None,
        categorical_features: Any = None,
        random_state: Any = None,
    ) -> None:
        self._keep(locals())


class RandomForestClassifier(_Classifier, Forest):
    """Gini trees on bootstrap samples. The parameters are described in docs/library.md."""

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
        class_weight: dict | str | None = None,
        categorical_features: Any = None,
        voting: str = "mean",
        tree_engine: str = "own",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep(locals())

    @property
    def estimators_(self) -> list[DecisionTreeClassifier]:
        """The trees, to predict with and to explain. The list is made anew at each use."""
        return self._lone_trees(DecisionTreeClassifier)

    def _record_out_of_bag(self, means: np.ndarray, target: np.ndarray, judged: np.ndarray) -> None:
        self.oob_decision_function_ = self._probabilities(means)
        predicted = self.oob_decision_function_[judged].argmax(axis=1)
        score = self.oob_score if callable(self.oob_score) else accuracy_score
        self.oob_score_ = float(score(self.classes_[target[judged].astype(np.intp)], self.classes_[predicted]))

    def _truth(self, y: Any) -> np.ndarray:
        y = column_or_1d(y)
        if not np.isin(y, self.classes_).all():
            raise ValueError("y holds a class that the forest was not fitted on.")
        return np.searchsorted(self.classes_, y)

    def _error(self, means: np.ndarray, truth: np.ndarray) -> float:
        return float(np.mean(self._probabilities(means).argmax(axis=1) != truth))

    def _loss(self, means: np.ndarray, truth: np.ndarray) -> float:
        misses = self._probabilities(means) - (truth[:, None] == np.arange(self.n_classes_))
        return float(np.square(misses).sum() / (2 * len(truth)))
