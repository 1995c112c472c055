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

from ml._base.exporting import Exportable
from ml._base.inputs import has_several_columns
from ml._kernels.layout import CLASS, ENTROPY, NUMBER, VECTOR, TreeParams
from ml._kernels.predicting.inference import Leaves
from ml._kernels.trees import require


class TreeClassifier(ClassifierMixin, Exportable):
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
        if y.dtype.kind in "biu" and len(y) and y.min() == 0 and y.max() == 1:  # the usual case needs no search
            self.classes_ = np.array([0, 1], y.dtype)
            return y.astype(np.float64)
        self.classes_ = np.unique(y)
        return np.searchsorted(self.classes_, y).astype(np.float64)

    def _one_hot(self, y: np.ndarray) -> np.ndarray:
        blocks = [column[:, None] == classes for column, classes in zip(y.T, self.classes_, strict=True)]
        return np.ascontiguousarray(np.hstack(blocks), np.float64)

    def _configure(self, params: TreeParams, target: np.ndarray, weight: np.ndarray) -> tuple[TreeParams, np.ndarray]:
        if target.ndim == 2:
            params = params._replace(target=VECTOR, n_outputs=target.shape[1], unit=float(self.n_outputs_))
        else:
            params = params._replace(target=CLASS if self.n_classes_ > 2 else NUMBER, n_outputs=self.n_classes_)
        if params.criterion == ENTROPY:
            params = params._replace(unit=params.unit * math.log(2))  # scikit-learn counts in bits
        elif params.target == NUMBER:
            params = params._replace(unit=0.5)  # Gini is twice the variance
        return params._replace(balance=self.class_weight == "balanced_subsample"), self._weigh(target, weight)

    def _weigh(self, target: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """The weights times those of the rows' classes."""
        chosen, n_targets = self.class_weight, self.n_outputs_
        if chosen is None or (chosen == "balanced_subsample" and n_targets == 1):  # which the grower applies
            return weight
        choices = [chosen] * n_targets if chosen == "balanced" or n_targets == 1 else chosen
        if not isinstance(choices, list) or len(choices) != n_targets or isinstance(choices[0], list):
            wanted = f"'balanced' or a list of {n_targets} dicts" if n_targets > 1 else "a dict or a name"
            raise ValueError(f"class_weight must be {wanted} for this y, but is {chosen!r}.")
        labels = (
            [hot.argmax(axis=1) for hot in self._format_output(target)] if n_targets > 1 else [target.astype(np.intp)]
        )
        return weight * math.prod(map(partial(_class_weights, weight), choices, self._classes_by_target, labels))

    def _rows_to_bin(self, target: np.ndarray, rows: np.ndarray) -> np.ndarray | slice:
        """A rare class of two counts as much as the other, so that the bins are finest where both occur."""
        if self.n_classes_ == 2:
            second = (target > 0)[rows]
            rare = rows[second == (2 * np.count_nonzero(second) < len(rows))]
            if 0 < 4 * len(rare) < len(rows):
                return np.concatenate([rows, np.tile(rare, len(rows) // len(rare) - 2)])
        return super()._rows_to_bin(target, rows)

    def _make_leaves(self, voting: str) -> Leaves:
        several, means = self.n_outputs_ > 1, self._trees.arrays.mean
        require(all(each.ndim == 1 and len(each) for each in self._classes_by_target), "there are no classes")
        if not several and self.n_classes_ > 2:
            return self._tallied_leaves(voting)
        width = sum(self.n_classes_) if several else 1
        require(len(means) and 0 <= means.min() <= means.max() <= 1 + 1e-9, "a leaf has no probability")
        require(self._trees.width == width, "the leaves do not match the classes")
        if voting == "majority":
            votes = self._one_hot(self._predicted_classes(means.reshape(-1, width))) if several else means > 0.5
            means = votes.astype(np.float64).ravel()
        return Leaves.of_means(means, width)

    def _tallied_leaves(self, voting: str) -> Leaves:
        arrays = self._trees.arrays
        require(len(arrays.tally_label) and arrays.tally_label.max() < self.n_classes_, "a leaf has an unknown class")
        starts, labels = self._trees.tally_starts(), arrays.tally_label.astype(np.uint32)
        weights = arrays.tally_weight.astype(np.float64)
        if voting == "mean":
            weights /= np.repeat(np.add.reduceat(weights, starts[:-1]), np.diff(starts))
            return Leaves(weights, starts, labels, self.n_classes_)
        heaviest = weights == np.repeat(np.maximum.reduceat(weights, starts[:-1]), np.diff(starts))
        winners = np.minimum.reduceat(np.where(heaviest, labels, self.n_classes_), starts[:-1])
        return Leaves(np.ones(len(winners)), np.arange(len(starts)), winners, self.n_classes_)

    def _format_output(self, columns: np.ndarray, total: float = 1.0) -> Any:
        if isinstance(self.classes_, list):
            return np.split(columns, np.cumsum(self.n_classes_)[:-1], axis=-1)
        if len(self.classes_) > 2:
            return columns
        return np.concatenate((total - columns, columns), axis=-1) if len(self.classes_) == 2 else total - columns

    def _predicted_classes(self, means: np.ndarray) -> np.ndarray:
        shares = self._format_output(means)
        if self.n_outputs_ == 1:
            return self.classes_[shares.argmax(axis=1)]
        return np.column_stack(
            [classes[each.argmax(axis=1)] for classes, each in zip(self.classes_, shares, strict=True)]
        )

    def predict_proba(self, X: Any) -> Any:
        """(rows, classes): the mean of the trees' posteriors, or with `voting="majority"` the shares of their votes.

        For several targets, a list of these.
        """
        return self._format_output(self._average(X))

    def predict_log_proba(self, X: Any) -> Any:
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return [np.log(each) for each in shares] if self.n_outputs_ > 1 else np.log(shares)

    def predict(self, X: Any) -> np.ndarray:
        return self._predicted_classes(self._average(X))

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
