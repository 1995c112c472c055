"""Classification. With two classes a leaf needs only one number, and Gini impurity is squared error.

Several targets are grown as one vector for each row, with a 0 or 1 for every class of every target.
"""

import math
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from ml._base.exporting import Exportable, class_impurity
from ml._base.inputs import has_several_columns
from ml._kernels.layout import CLASS, ENTROPY, NUMBER, VECTOR, Rules
from ml._kernels.predicting.inference import Leaves
from ml._kernels.trees import require
from ml.forest.base import Forest
from ml.tree.base import LoneTree


class _Classifier(ClassifierMixin, Exportable):
    class_weight: Any
    classes_: Any  # an array, or for several targets a list of them
    _criteria = ("gini", "entropy", "log_loss")
    _saved = ("classes_",)

    @property
    def n_outputs_(self) -> int:
        return len(self.classes_) if isinstance(self.classes_, list) else 1

    @property
    def n_classes_(self) -> Any:
        return [len(classes) for classes in self.classes_] if self.n_outputs_ > 1 else len(self.classes_)

    @property
    def _classes_by_target(self) -> list[np.ndarray]:
        return self.classes_ if self.n_outputs_ > 1 else [self.classes_]

    def _read_target(self, y: Any) -> np.ndarray:
        if has_several_columns(y):
            y = np.asarray(y)
            self.classes_ = [np.unique(_checked_labels(column)) for column in y.T]
            return self._one_hot(y)
        y = _checked_labels(y)
        self.classes_ = np.unique(y)
        return np.searchsorted(self.classes_, y).astype(np.float64)

    def _one_hot(self, y: np.ndarray) -> np.ndarray:
        blocks = [column[:, None] == classes for column, classes in zip(y.T, self.classes_, strict=True)]
        return np.ascontiguousarray(np.hstack(blocks), np.float64)

    def _adapt(self, rules: Rules, target: np.ndarray, weight: np.ndarray) -> tuple[Rules, np.ndarray]:
        if target.ndim == 2:
            rules = rules._replace(target=VECTOR, n_outputs=target.shape[1], unit=float(self.n_outputs_))
        else:
            rules = rules._replace(target=CLASS if self.n_classes_ > 2 else NUMBER, n_outputs=self.n_classes_)
        if rules.criterion == ENTROPY:
            rules = rules._replace(unit=rules.unit * math.log(2))  # scikit-learn counts in bits
        elif rules.target == NUMBER:
            rules = rules._replace(unit=0.5)  # Gini is twice the variance
        return rules._replace(balance=self.class_weight == "balanced_subsample"), self._weigh(target, weight)

    def _weigh(self, target: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """The weights times those of the rows' classes."""
        chosen, n_targets = self.class_weight, self.n_outputs_
        if chosen is None or (chosen == "balanced_subsample" and n_targets == 1):  # which the grower applies
            return weight
        choices = [chosen] * n_targets if chosen == "balanced" or n_targets == 1 else chosen
        if not isinstance(choices, list) or len(choices) != n_targets or isinstance(choices[0], list):
            wanted = f"'balanced' or a list of {n_targets} dicts" if n_targets > 1 else "a dict or a name"
            raise ValueError(f"class_weight must be {wanted} for this y, but is {chosen!r}.")
        labels = [hot.argmax(axis=1) for hot in self._present(target)] if n_targets > 1 else [target.astype(np.intp)]
        return weight * math.prod(map(partial(_class_weights, weight), choices, self._classes_by_target, labels))

    def _rows_to_bin(self, target: np.ndarray, rows: np.ndarray) -> np.ndarray | slice:
        """A rare class of two counts as much as the other, so that the bins are finest where both occur."""
        if self.n_classes_ == 2:
            rare = rows[target[rows] == (target[rows].mean() < 0.5)]
            if 0 < 4 * len(rare) < len(rows):
                return np.concatenate([rows, np.tile(rare, len(rows) // len(rare) - 2)])
        return super()._rows_to_bin(target, rows)

    def _make_leaves(self, voting: str) -> Leaves:
        several, means = self.n_outputs_ > 1, self._trees.grown.mean
        require(all(each.ndim == 1 and len(each) for each in self._classes_by_target), "there are no classes")
        if not several and self.n_classes_ > 2:
            return self._tallied_leaves(voting)
        width = sum(self.n_classes_) if several else 1
        require(len(means) and 0 <= means.min() <= means.max() <= 1 + 1e-9, "a leaf has no probability")
        require(self._trees.width == width, "the leaves do not match the classes")
        if voting == "majority":
            votes = self._one_hot(self._likeliest(means.reshape(-1, width))) if several else means > 0.5
            means = votes.astype(np.float64).ravel()
        return Leaves.of_means(means, width)

    def _tallied_leaves(self, voting: str) -> Leaves:
        grown = self._trees.grown
        require(len(grown.tally_label) and grown.tally_label.max() < self.n_classes_, "a leaf has an unknown class")
        starts, labels = self._trees.tally_starts(), grown.tally_label.astype(np.uint32)
        weights = grown.tally_weight.astype(np.float64)
        if voting == "mean":
            weights /= np.repeat(np.add.reduceat(weights, starts[:-1]), np.diff(starts))
            return Leaves(weights, starts, labels, self.n_classes_)
        heaviest = weights == np.repeat(np.maximum.reduceat(weights, starts[:-1]), np.diff(starts))
        winners = np.minimum.reduceat(np.where(heaviest, labels, self.n_classes_), starts[:-1])
        return Leaves(np.ones(len(winners)), np.arange(len(starts)), winners, self.n_classes_)

    def _present(self, columns: np.ndarray, total: float = 1.0) -> Any:
        if isinstance(self.classes_, list):
            return np.split(columns, np.cumsum(self.n_classes_)[:-1], axis=-1)
        if len(self.classes_) > 2:
            return columns
        return np.concatenate((total - columns, columns), axis=-1) if len(self.classes_) == 2 else total - columns

    def _likeliest(self, means: np.ndarray) -> np.ndarray:
        shares = self._present(means)
        if self.n_outputs_ == 1:
            return self.classes_[shares.argmax(axis=1)]
        return np.column_stack(
            [classes[each.argmax(axis=1)] for classes, each in zip(self.classes_, shares, strict=True)]
        )

    def predict_proba(self, X: Any) -> Any:
        """(rows, classes): the mean of the trees' posteriors, or with `voting="majority"` the shares of their votes.

        For several targets, a list of these.
        """
        return self._present(self._average(X))

    def predict_log_proba(self, X: Any) -> Any:
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return [np.log(each) for each in shares] if self.n_outputs_ > 1 else np.log(shares)

    def predict(self, X: Any) -> np.ndarray:
        return self._likeliest(self._average(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = True
        return tags


def _checked_labels(y: Any) -> np.ndarray:
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biu"):  # whole numbers need no checks
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
    return y


def _class_weights(weight: np.ndarray, choice: Any, classes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The weight of each row's class, for one target."""
    if choice == "balanced":
        totals = np.bincount(labels, weight)
        return (weight.sum() / (len(totals) * np.where(totals > 0, totals, 1)))[labels]
    return compute_class_weight(choice, classes=classes, y=classes)[labels]


class DecisionTreeClassifier(_Classifier, LoneTree):
    """A CART tree of classes. The parameters are described in docs/library.md."""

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
        self._keep(locals())

    def _root_impurity(self, target: np.ndarray, weight: np.ndarray) -> float:
        totals = weight @ target if target.ndim == 2 else np.bincount(target.astype(np.intp), weight)
        return float(class_impurity(totals / weight.sum(), self.criterion)) / self.n_outputs_


class RandomForestClassifier(_Classifier, Forest):
    """Classification trees on bootstrap samples. The parameters are described in docs/library.md."""

    _tree_kind = DecisionTreeClassifier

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
        self._keep(locals())

    def _record_out_of_bag(self, means: np.ndarray, target: np.ndarray, judged: np.ndarray) -> None:
        shares, several = self._present(means), self.n_outputs_ > 1
        stackable = several and len(set(self.n_classes_)) == 1
        self.oob_decision_function_ = np.stack(shares, axis=-1) if stackable else shares
        if callable(self.oob_score):
            labels = self._likeliest(target[judged]) if several else self.classes_[target[judged].astype(np.intp)]
            self.oob_score_ = float(self.oob_score(labels, self._likeliest(means[judged])))
        else:
            self.oob_score_ = float(np.mean(self._hits(means[judged], target[judged])))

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
            return (self._likeliest(means) == self._likeliest(truth)).all(axis=1)
        return (means.argmax(axis=1) if self.n_classes_ > 2 else means[:, 0] > 0.5) == truth

    def _error(self, means: np.ndarray, truth: np.ndarray) -> float:
        return np.count_nonzero(~self._hits(means, truth)) / len(truth)

    def _loss(self, means: np.ndarray, truth: np.ndarray) -> float:
        if self.n_outputs_ == 1:
            means, truth = self._present(means), truth[:, None] == np.arange(self.n_classes_)
        return float(np.square(means - truth).sum() / (2 * len(truth) * self.n_outputs_))
