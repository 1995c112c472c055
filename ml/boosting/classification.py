"""Boosting for classes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import ClassifierMixin

from ml._base.classification import _checked_labels, _class_weights
from ml._base.docstrings import documented
from ml._kernels.boosting.layout import BINOMIAL, MULTINOMIAL
from ml._kernels.boosting.scoring import softmax
from ml.boosting.base import BaseBoosting

MAX_CLASSES = 2**16
MIN_SHARE = 1e-15  # of a class in the baseline, whose logarithm must be finite


@documented
class HistGradientBoostingClassifier(ClassifierMixin, BaseBoosting):
    """Gradient-boosted trees on binned features, for two or more classes.

    After `fit`, `n_iter_` is the number of iterations, and `train_score_` and `validation_score_` hold early
    stopping's scores, from before the first iteration on.
    """

    class_weight: Any
    _criteria = ("log_loss",)
    _saved = ("classes_",)

    def __init__(
        self,
        loss: str = "log_loss",
        *,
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
        class_weight: dict | str | None = None,
    ) -> None:
        self._store_params(locals())

    def _read_target(self, y: Any, reset: bool) -> np.ndarray:
        y = _checked_labels(y)
        if reset:
            self.classes_ = np.unique(y)
        if len(self.classes_) > MAX_CLASSES:
            raise ValueError(f"y has {len(self.classes_):,} classes, but the limit is {MAX_CLASSES:,}. Is it a number?")
        if not reset and not np.isin(y, self.classes_).all():
            raise ValueError(f"y_val, or y with warm_start, may hold only the classes {self.classes_.tolist()}.")
        return np.searchsorted(self.classes_, y).astype(np.min_scalar_type(len(self.classes_)))

    def _labels(self, y: np.ndarray) -> np.ndarray:
        return self.classes_[y]

    def _weigh(self, y: np.ndarray, weight: np.ndarray | None) -> np.ndarray | None:
        if self.class_weight is None:
            return weight
        by_class = _class_weights(np.ones(len(y)), self.class_weight, self.classes_, y)
        return by_class if weight is None else by_class * weight

    def _baseline(self, y: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
        totals = np.bincount(y, weight, minlength=max(2, len(self.classes_)))
        logarithms = np.log(np.maximum(totals / totals.sum(), MIN_SHARE))
        return np.diff(logarithms) if len(totals) == 2 else logarithms - logarithms.mean()

    def _kernel_loss(self) -> tuple[int, float]:
        return MULTINOMIAL if len(self.classes_) > 2 else BINOMIAL, 0.0

    def _probabilities(self, raw: np.ndarray) -> np.ndarray:
        if raw.ndim == 2:
            softmax(raw)
            return raw
        shares = np.empty((len(raw), 2))
        np.subtract(1.0, expit(raw, out=shares[:, 1]), out=shares[:, 0])
        return shares if len(self.classes_) == 2 else np.ones((len(raw), 1))

    def _likeliest(self, raw: np.ndarray) -> np.ndarray:
        return self.classes_[raw.argmax(axis=1) if raw.ndim == 2 else (raw > 0).astype(np.intp)]

    def decision_function(self, X: Any) -> np.ndarray:
        """The log-odds of the second of two classes; with more, a score for each, whose softmax is its probability."""
        return self._raw_predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes)"""
        return self._probabilities(self._raw_predict(X))

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class."""
        return self._likeliest(self._raw_predict(X))

    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        """`decision_function` after each iteration."""
        yield from self._staged_raw_predict(X)

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        """`predict_proba` after each iteration."""
        yield from map(self._probabilities, self._staged_raw_predict(X))

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """`predict` after each iteration."""
        yield from map(self._likeliest, self._staged_raw_predict(X))
