"""Ordinal logistic regression: P(y ≤ j) = σ(θ_j − w·x), fitted by Newton's method.

With a = θ_y − w·x and b = θ_{y−1} − w·x, a row's loss is

    −log(σ(a) − σ(b)) = softplus(−a) + softplus(b) − log(1 − exp(−(θ_y − θ_{y−1}))).

The right-hand side never subtracts two near-equal probabilities, and its last term, which depends on the class alone,
is a barrier that keeps the thresholds in order. The loss is convex, so a handful of Newton steps reach the optimum.
Each costs rows × columns², which suits up to a few hundred columns.
"""

import warnings
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_array, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ml._kernels.threads import count_threads, run_all, without_library_threads
from ml.linear.ordering import rank_classes, stated_order

_BLOCK_CELLS = 500_000
_THINNING = 8
_FITTED = ("classes_", "coef_", "thresholds_", "coef_se_", "thresholds_se_")


class _Likelihood:
    """The loss of `parameters`, thresholds first and then weights. Rows are sorted by class."""

    def __init__(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray, penalty: np.ndarray) -> None:
        self.X, self.y, self.weight, self.penalty = X, y, weight, penalty
        self.class_weight = np.bincount(y, weight)
        self.n_cuts = len(self.class_weight) - 1
        self.bounds = np.searchsorted(y, np.arange(self.n_cuts + 2))
        self._scored: np.ndarray | None = None

    def start(self) -> np.ndarray:
        """The optimum with no features: the log-odds of each class or a lower one."""
        below = np.cumsum(self.class_weight)[:-1]
        above = np.cumsum(self.class_weight[::-1])[-2::-1]
        return np.concatenate([np.log(below / above), np.zeros(self.X.shape[1])])

    def thinned(self) -> "_Likelihood":
        """Nearly the same loss from every few rows of each class, which weigh as much as the class did."""
        rows = np.flatnonzero((np.arange(len(self.y)) - self.bounds[self.y]) % _THINNING == 0)
        y, weight = self.y[rows], self.weight[rows]
        return _Likelihood(self.X[rows], y, weight * (self.class_weight / np.bincount(y, weight))[y], self.penalty)

    def margins(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if parameters is not self._scored:  # a step that is accepted is asked about twice
            self._scored, self._score = parameters, self.X @ parameters[self.n_cuts :]
        cuts = np.concatenate([[-np.inf], parameters[: self.n_cuts], [np.inf]])
        return cuts[1:][self.y] - self._score, cuts[self.y] - self._score

    def loss(self, parameters: np.ndarray) -> float:
        gaps, w = np.diff(parameters[: self.n_cuts]), parameters[self.n_cuts :]
        if (gaps <= 0).any():
            return np.inf
        a, b = self.margins(parameters)
        barrier = self.class_weight[1:-1] @ np.log(-np.expm1(-gaps))
        return float(self.weight @ (_softplus(-a) + _softplus(b)) - barrier + self.penalty @ w**2 / 2)

    def derivatives(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        X, k = self.X, self.n_cuts
        a, b = self.margins(parameters)
        above, below = expit(-a), expit(b)
        slope_a, slope_b = -self.weight * above, self.weight * below
        curve_a, curve_b = -slope_a * (1 - above), slope_b * (1 - below)

        def by_threshold(upper: np.ndarray, lower: np.ndarray) -> np.ndarray:
            """Threshold j is the upper one of class j and the lower one of class j + 1."""
            return np.bincount(self.y, upper)[:-1] + np.bincount(self.y, lower)[1:]

        gaps = np.diff(parameters[:k])
        push = np.exp(-gaps) / -np.expm1(-gaps)
        difference = np.diff(np.eye(k), axis=0)
        inner_weight = self.class_weight[1:-1]
        gradient = np.concatenate(
            [
                by_threshold(slope_a, slope_b) - (inner_weight * push) @ difference,
                self.penalty * parameters[k:] - (slope_a + slope_b) @ X,
            ]
        )

        hessian = np.zeros((len(parameters), len(parameters)))
        hessian[:k, :k] = np.diag(by_threshold(curve_a, curve_b))
        hessian[:k, :k] += (difference.T * (inner_weight * push * (1 + push))) @ difference
        for j in range(k):
            this, following = slice(*self.bounds[j : j + 2]), slice(*self.bounds[j + 1 : j + 3])
            hessian[j, k:] = hessian[k:, j] = -(curve_a[this] @ X[this] + curve_b[following] @ X[following])
        hessian[k:, k:] = _weighted_gram(X, curve_a + curve_b) + np.diag(self.penalty)
        return gradient, hessian


def _gathered(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Those rows as float64, copied in blocks that stay in the cache."""
    copy, size = np.empty((len(rows), X.shape[1])), -(-_BLOCK_CELLS // X.shape[1])

    def fill(start: int) -> None:
        copy[start : start + size] = X[rows[start : start + size]]

    run_all(fill, range(0, len(rows), size), count_threads(None))
    return copy


def _weighted_gram(X: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """XᵀWX, most of a fit's cost. The blocks depend on the shape alone, so any number of threads gives the same sum."""
    size = max(_BLOCK_CELLS // X.shape[1], 4 * X.shape[1], len(X) // 64)

    def of_block(start: int) -> np.ndarray:
        scaled = X[start : start + size] * np.sqrt(weight[start : start + size])[:, None]
        return scaled.T @ scaled

    return np.sum(run_all(of_block, range(0, len(X), size), count_threads(None)), axis=0)


def _softplus(x: np.ndarray) -> np.ndarray:
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))  # np.logaddexp, at a third of the cost


def _invert(hessian: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pseudo-inverse, and the directions (as columns) about which the data says nothing."""
    scale = np.sqrt(np.diag(hessian))
    scale[scale == 0] = 1
    values, vectors = np.linalg.eigh(hessian / np.outer(scale, scale))
    known = values > 1e-11 * values[-1]
    root = vectors[:, known] / np.sqrt(values[known]) / scale[:, None]
    return root @ root.T, vectors[:, ~known]


def _head_start(likelihood: _Likelihood) -> np.ndarray:
    """Most steps only get near the optimum, and on a long table a part of the rows will do for that."""
    plain = likelihood.start()
    if len(likelihood.y) < _THINNING * max(8 * len(plain), 1000):  # too few rows to learn from, or to save any time
        return plain
    rough = _minimize(likelihood.thinned(), plain, max_iter=12, tol=1e-2)[0]
    return min(plain, rough, key=likelihood.loss)


def _minimize(
    likelihood: _Likelihood, parameters: np.ndarray, max_iter: int, tol: float
) -> tuple[np.ndarray, np.ndarray, int, bool]:
    """The optimum, the Hessian there, the steps taken, and whether they were enough."""
    loss = likelihood.loss(parameters)
    for steps in range(1, max_iter + 1):
        gradient, hessian = likelihood.derivatives(parameters)
        step = -_invert(hessian)[0] @ gradient
        promised = -gradient @ step
        for length in 0.5 ** np.arange(40):
            trial = parameters + length * step
            found = likelihood.loss(trial)
            if found <= loss - 1e-4 * length * promised + 1e-13 * abs(loss):  # the last term forgives rounding
                parameters, loss = trial, found
                break
        if promised <= tol * likelihood.class_weight.sum():
            return parameters, hessian, steps, True
    return parameters, hessian, max_iter, False


class OrdinalLogisticRegression(ClassifierMixin, BaseEstimator):
    """The proportional-odds model. Features need no scaling, but may not be missing.

    Classes are ordered by `order`, or else as an ordered pandas categorical or a polars Enum lists them, or else as
    they sort, with a warning if they are text. `cross_val_predict` and scikit-learn's ensembles discard y's type, so
    give them `order`.

    Parameters
    ----------
    alpha : the L2 penalty, alpha·‖w‖²/2, added to the summed loss. Off by default.
    order : the classes from the lowest to the highest.
    max_iter : the most Newton steps to take.
    tol : stop once a step promises less than this gain in the mean loss.

    Attributes
    ----------
    classes_ : sorted, as scikit-learn's tools require, like the columns of `predict_proba`.
    order_ : the same classes from the lowest to the highest.
    coef_, thresholds_ : w, and the increasing θ, which lie between the classes of `order_`.
    coef_se_, thresholds_se_ : standard errors; NaN where the data cannot tell, as for a constant or repeated column.
    log_likelihood_ : of the training data, without the penalty.
    """

    def __init__(self, alpha: float = 0.0, *, order: Any = None, max_iter: int = 100, tol: float = 1e-11) -> None:
        self.alpha = alpha
        self.order = order
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        check_scalar(self.alpha, "alpha", Real, min_val=0, max_val=np.inf, include_boundaries="left")
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_scalar(self.tol, "tol", Real, min_val=0)
        rows, codes, weight = self._training_rows(X, y, sample_weight)

        # Standardising changes no result, but lets a dollar amount sit beside a fraction without losing digits.
        varies = rows.max(axis=0) > rows.min(axis=0)
        mean = np.einsum("i,ij->j", weight, rows) / weight.sum()
        rows -= mean
        spread = np.where(varies, np.sqrt(np.einsum("ij,ij->j", rows, rows) / len(rows)), np.inf)
        rows /= spread
        likelihood = _Likelihood(rows, codes, weight, self.alpha / spread**2)
        with without_library_threads():
            start = _head_start(likelihood)
            parameters, hessian, self.n_iter_, converged = _minimize(likelihood, start, self.max_iter, self.tol)
            covariance, unknown = _invert(hessian)
        if not converged:
            advice = f"No convergence in max_iter={self.max_iter} steps. Raise it, or set alpha."
            warnings.warn(advice, ConvergenceWarning, stacklevel=2)

        k = likelihood.n_cuts
        self.log_likelihood_ = likelihood.penalty @ parameters[k:] ** 2 / 2 - likelihood.loss(parameters)
        to_original = np.diag(np.concatenate([np.ones(k), 1 / spread]))
        to_original[:k, k:] = mean / spread
        errors = np.sqrt(np.einsum("ij,ij->i", to_original @ covariance, to_original))
        errors[np.abs(unknown).sum(axis=1) > 1e-6] = np.nan
        self.thresholds_, self.coef_ = np.split(to_original @ parameters, [k])
        self.thresholds_se_, self.coef_se_ = np.split(errors, [k])
        return self

    def _training_rows(self, X: Any, y: Any, sample_weight: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A copy of the rows that carry weight, sorted by class, with their class numbers and weights."""
        listed = stated_order(y) if self.order is None else self.order
        X, y = validate_data(self, X, y, dtype=[np.float64, np.float32])
        check_classification_targets(y)
        weight = np.ones(len(y))
        if sample_weight is not None:
            weight = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
        if weight.shape != y.shape or (weight < 0).any() or not weight.any():
            raise ValueError(f"sample_weight must hold {len(y)} non-negative weights, not all zero.")
        kept = np.flatnonzero(weight)
        self.classes_, codes = np.unique(y[kept], return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class; at least two are needed.")
        places = rank_classes(self.classes_, listed)
        self.order_, codes = self.classes_[places], np.argsort(places)[codes]
        order = np.argsort(codes, kind="stable")
        return _gathered(X, kept[order]), codes[order], weight[kept[order]]

    def latent(self, X: ArrayLike) -> np.ndarray:
        """w·x: higher means a higher class."""
        check_is_fitted(self)
        return validate_data(self, X, dtype=[np.float64, np.float32], reset=False) @ self.coef_

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """(rows, classes), in the order of `classes_`."""
        margin = -self.latent(X)[:, None] + self.thresholds_
        # The product form of σ(a) − σ(b) keeps its precision far out in the tails.
        probabilities = np.ones((len(margin), len(self.classes_)))
        probabilities[:, :-1] = expit(margin)
        probabilities[:, 1:] *= expit(-margin)
        probabilities[:, 1:-1] *= -np.expm1(-np.diff(self.thresholds_))
        return probabilities if np.array_equal(self.order_, self.classes_) else probabilities[:, self.order_.argsort()]

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def to_state(self) -> dict[str, Any]:
        """The fitted model as built-in types and NumPy arrays, for `ml.from_state`."""
        check_is_fitted(self)
        fitted = {name: getattr(self, name) for name in (*_FITTED, "feature_names_in_") if hasattr(self, name)}
        fitted["classes_"] = self.order_  # a state lists them from the lowest up
        order = None if self.order is None else np.asarray(self.order).tolist()
        return {"estimator": type(self).__name__, "parameters": self.get_params() | {"order": order}, "fitted": fitted}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        try:
            model = cls(**state["parameters"])
            for name, value in state["fitted"].items():
                setattr(model, name, np.asarray(value))
            whole = (
                all(name in state["fitted"] for name in _FITTED)
                and model.thresholds_.shape == (len(model.classes_) - 1,)
                and (np.diff(model.thresholds_) > 0).all()
                and model.coef_.ndim == 1
                and np.isfinite(model.coef_).all()
            )
        except (AttributeError, KeyError, TypeError):
            whole = False
        if not whole:
            raise ValueError("The saved ordinal regression is damaged.")
        model.n_features_in_, model.order_, model.classes_ = len(model.coef_), model.classes_, np.sort(model.classes_)
        return model

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on classes that have no order
        return tags
