"""What the boosted classifier and regressor share: reading the data, fitting, explaining and saving."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from ml._base import inputs
from ml._base.progress import Progress, reporting
from ml._base.states import plain
from ml._kernels.threads import count_threads
from ml.boosting import states
from ml.boosting.ensemble import Ensemble, squeeze
from ml.boosting.parameters import DESCRIPTIONS, check_parameters, monotonic_directions
from ml.boosting.stopping import draw_rows, make_scorer
from ml.boosting.training import Rows, Training, find_bins

AUTO_STOPPING_ROWS = 10_000  # above which early_stopping="auto" is on
MAX_ROWS = 2**30  # fixed-point sums need room for a unit from every row


class BaseBoosting(BaseEstimator):
    """A task supplies `_read_target`, `_baseline` and `_kernel_loss`."""

    loss: str
    max_iter: int
    max_bins: int
    categorical_features: Any
    warm_start: bool
    early_stopping: bool | str
    scoring: Any
    validation_fraction: float | None
    verbose: int
    n_jobs: int | None
    random_state: Any

    _criteria: ClassVar[tuple[str, ...]]  # the losses
    _descriptions = DESCRIPTIONS
    _saved: ClassVar[tuple[str, ...]] = ()  # a task's own fitted attributes
    _wants_names = True
    _known: tuple[Any, np.ndarray] | None = None  # while a scorer runs: its rows, and their raw scores

    def _store_params(self, parameters: dict[str, Any]) -> None:
        self.__dict__.update({name: value for name, value in parameters.items() if name != "self"})

    def _read_target(self, y: Any, reset: bool) -> np.ndarray:
        """Check y, and return it as numbers. With `reset`, learn its classes."""
        raise NotImplementedError

    def _weigh(self, y: np.ndarray, weight: np.ndarray | None) -> np.ndarray | None:
        return weight

    def _baseline(self, y: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
        """The best constant raw score of each output."""
        raise NotImplementedError

    def _kernel_loss(self) -> tuple[int, float]:
        """The loss's number in the kernels, and its quantile."""
        raise NotImplementedError

    def _labels(self, y: np.ndarray) -> np.ndarray:
        """The inverse of `_read_target`."""
        return y

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        bins_from: "BaseBoosting | None" = None,
        progress: Progress | None = None,
    ) -> Self:
        """Grow the trees. A fit that fails or is interrupted leaves the estimator as it was.

        `X_val`, `y_val` and `sample_weight_val` are rows for early stopping, in place of a part of X. `bins_from` is
        a boosted model fitted on the same columns, whose bins are used instead of new ones: models that share their
        bins merge into a faster ensemble. `progress(iterations_done, iterations_total)` is called on this thread.
        """
        before = dict(vars(self))
        try:
            self._fit((X, y, sample_weight), (X_val, y_val, sample_weight_val), bins_from, progress)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def _fit(self, data: tuple, held_out: tuple, bins_from: "BaseBoosting | None", progress: Progress | None) -> None:
        check_parameters(self)
        start = self._ensemble if self.warm_start and hasattr(self, "_ensemble") else None
        if start and self.max_iter < start.n_iter_:
            raise ValueError(f"max_iter must be at least {start.n_iter_} with warm_start, but is {self.max_iter}.")
        if start and self.loss != self._loss:
            raise ValueError(f"warm_start needs the same loss as before, {self._loss!r}. Turn it off to refit.")
        if bins_from is not None:
            check_is_fitted(bins_from)
        if not start:
            self.__dict__ = {name: value for name, value in vars(self).items() if not name.endswith("_")}
            self._loss: str = self.loss
            self._seed = int(check_random_state(self.random_state).randint(2**32, dtype=np.uint64))
            found = bins_from._categories if bins_from else inputs.find_categories(data[0], self.categorical_features)
            self._categories: inputs.Categories = found
        train = self._read_rows(data, reset=not start)
        train, validation = self._hold_out(train._replace(weight=self._weigh(train.y, train.weight)), *held_out)

        n_threads = count_threads(self.n_jobs)
        bins = start.bins if start else self._find_bins(train, bins_from, n_threads)
        baseline = start.baseline if start else self._baseline(train.y, train.weight)
        self.n_trees_per_iteration_ = len(baseline)
        directions = monotonic_directions(self, bins.categorical)
        if start and (directions * (directions != self._directions)).any():
            raise ValueError("warm_start cannot add to monotonic_cst, which the trees so far may break. Turn it off.")
        self._directions: np.ndarray = directions
        training = Training(self, bins, baseline, start, train, validation, n_threads)
        scores = np.zeros((self.max_iter + 1, 2))
        for column, old in enumerate([self.train_score_, self.validation_score_] if start else []):
            scores[: training.n_iter + 1, column] = old if len(old) else np.nan
        sources = [data[0], data[0] if held_out[0] is None else held_out[0]]
        scorer = make_scorer(self, training, sources) if self.do_early_stopping_ and self.scoring != "loss" else None
        with reporting(progress, self.max_iter - training.n_iter, self.verbose) as report:
            gains = training.run(scores, scorer, report)
        self._ensemble: Ensemble = training.ensemble()
        self._gains: np.ndarray = gains + (self._gains if start else 0.0)
        self.train_score_: np.ndarray = scores[: (self.n_iter_ + 1) * self.do_early_stopping_, 0].copy()
        self.validation_score_: np.ndarray = scores[: (self.n_iter_ + 1) * bool(validation), 1].copy()

    def _read_rows(self, data: tuple, reset: bool) -> Rows:
        X, y, sample_weight = data
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        X, y = inputs.to_matrix(self, X, self._categories, reset=reset), self._read_target(y, reset)
        if len(y) != X.shape[0]:
            raise ValueError(f"X and y have inconsistent numbers of samples: {X.shape[0]:,} and {len(y):,}.")
        if len(y) > MAX_ROWS:
            raise ValueError(f"X has {len(y):,} rows, but the limit is {MAX_ROWS:,}.")
        weight = None if sample_weight is None else inputs.to_weights(sample_weight, len(y))
        return Rows(X, None, y, weight)

    def _hold_out(self, train: Rows, X_val: Any, y_val: Any, weight_val: Any) -> tuple[Rows, Rows | None]:
        """The rows that carry weight: those to train on, and those by which to stop early."""
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together.")
        given, auto = X_val is not None, self.early_stopping == "auto"
        self.do_early_stopping_ = bool(given or len(train.y) > AUTO_STOPPING_ROWS if auto else self.early_stopping)
        train = _with_weight(train)
        if given and not self.do_early_stopping_:
            raise ValueError("X_val and y_val are for early stopping: set early_stopping to True or 'auto'.")
        if given:
            validation = self._read_rows((X_val, y_val, weight_val), reset=False)
            validation = validation._replace(weight=self._weigh(validation.y, validation.weight))
            return train, _with_weight(validation)
        if not self.do_early_stopping_ or self.validation_fraction is None:
            return train, None
        held = draw_rows(self, train.y, self.validation_fraction)
        if held.all() or not held.any():
            raise ValueError(
                f"validation_fraction={self.validation_fraction} of {len(held)} samples leaves none on one side. "
                "Change it, or set early_stopping=False."
            )
        return train.part(~held), train.part(held)

    def _find_bins(self, train: Rows, bins_from: "BaseBoosting | None", n_threads: int) -> Any:
        categorical = inputs.categorical_mask(self, self._categories)
        if bins_from is None:
            return find_bins(train, categorical, self.max_bins, self._seed, n_threads)
        names = [plain(getattr(model, "feature_names_in_", None)) for model in (self, bins_from)]
        if not np.array_equal(categorical, bins_from._ensemble.bins.categorical) or names[0] != names[1]:
            raise ValueError("bins_from must have been fitted on the same columns, with the same ones categorical.")
        return bins_from._ensemble.bins

    def _matrix(self, X: Any) -> Any:
        if "_ensemble" not in self.__dict__:
            check_is_fitted(self)
        return inputs.to_matrix(self, X, self._categories, reset=False)

    def _raw_predict(self, X: Any) -> np.ndarray:
        if self._known and X is self._known[0]:
            return squeeze(self._known[1].copy())
        X = self._matrix(X)
        return self._ensemble.decision_function(X, self.n_jobs)

    def _staged_raw_predict(self, X: Any) -> Iterator[np.ndarray]:
        X = self._matrix(X)
        return self._ensemble.staged_decision_function(X, self.n_jobs)

    def contributions(self, X: Any) -> np.ndarray:
        """Exact TreeSHAP values: (rows, features), then an axis of classes if there are more than two.

        With `expected_value_`, each row's add up to its raw score: a classifier's `decision_function`, in log-odds,
        or a regressor's prediction, of which the Poisson and gamma losses take the logarithm.
        """
        X = self._matrix(X)
        return self._ensemble.contributions(X, self.n_jobs)

    @property
    def _fitted(self) -> Ensemble:
        check_is_fitted(self)
        return self._ensemble

    @property
    def ensemble_(self) -> Ensemble:
        """The trees alone, to truncate, merge or save. They read matrices, so no column may hold labels."""
        if self._fitted and self._categories:
            raise AttributeError("ensemble_ needs columns of numbers. Number the labels, and set categorical_features.")
        return self._ensemble

    @property
    def expected_value_(self) -> Any:
        """The mean raw score of the rows that the trees were grown on."""
        return self._fitted.expected_value_

    @property
    def n_iter_(self) -> int:
        return self._fitted.n_iter_

    @property
    def n_leaves_(self) -> int:
        return self._fitted.n_leaves_

    @property
    def is_categorical_(self) -> np.ndarray | None:
        categorical = self._fitted.bins.categorical
        return categorical.copy() if categorical.any() else None

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of the gain of all splits."""
        check_is_fitted(self)
        return self._gains / (self._gains.sum() or 1.0)

    def to_state(self) -> dict[str, Any]:
        """The fitted model in built-in types and NumPy arrays, with nothing per training row. See `ml.from_state`."""
        check_is_fitted(self)
        return states.write(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The model that `to_state` described. Raises ValueError if the state is damaged."""
        return states.read(cls, state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def _with_weight(rows: Rows) -> Rows:
    if rows.weight is None:
        return rows
    inputs.rescale_weights(rows.weight)  # for its checks alone: the penalty and the least Hessian are in their units
    return rows if rows.weight.all() else rows.part(rows.weight > 0)
