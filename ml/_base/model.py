"""What every tree model does: fit through the one grower, predict through the one predictor, and explain."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from ml._base import inputs, states
from ml._base.describing import describe
from ml._base.parameters import check_parameters, tree_params
from ml._kernels import binning, sparse
from ml._kernels.explaining import expected_value, shapley_values
from ml._kernels.growing import depth_first
from ml._kernels.growing.scheduling import Job, Progress, grow_forest
from ml._kernels.growing.table import encode_features
from ml._kernels.layout import CLASS, EVENT, VECTOR, Table, TreeParams
from ml._kernels.predicting import inference
from ml._kernels.predicting.inference import Leaves
from ml._kernels.threads import count_threads
from ml._kernels.trees import Trees


class TreeModel(BaseEstimator):
    """One or more trees. A task supplies `_read_target`, `_configure` and `_make_leaves`.

    The class attributes are the settings of the estimators that do not take them as parameters.
    """

    n_estimators: int = 1
    bootstrap: bool = False
    max_samples: float | None = None
    oob_score: Any = False
    n_jobs: int | None = None
    tree_engine: str = "own"
    voting: str = "mean"
    splitter: str = "best"
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    monotonic_cst: Any = None
    criterion: str
    categorical_features: Any
    random_state: Any

    _criteria: ClassVar[tuple[str, ...]] = ()
    _saved: ClassVar[tuple[str, ...]] = ()  # a task's own fitted attributes
    _wants_names = True  # whether to warn of a bare array after a fit on named columns
    _bins: binning.Bins
    _derived: dict[Any, Any]  # what follows from the trees: worked out when first wanted, and never saved

    def _store_params(self, parameters: dict[str, Any]) -> None:
        """Store a constructor's arguments under their own names, as scikit-learn requires."""
        self.__dict__.update({name: value for name, value in parameters.items() if name != "self"})

    def _read_target(self, y: Any) -> np.ndarray:
        """Check y, learn its classes or times, and return it as `Table.target`, or as `Table.vectors`."""
        raise NotImplementedError

    def _configure(self, params: TreeParams, target: np.ndarray, weight: np.ndarray) -> tuple[TreeParams, np.ndarray]:
        """The parameters and weights with this task's options."""
        raise NotImplementedError

    def _rows_to_bin(self, target: np.ndarray, rows: np.ndarray) -> np.ndarray | slice:
        """The rows by which bins are placed, given those of positive weight."""
        return slice(None) if len(rows) == len(target) else rows

    def _make_leaves(self, voting: str) -> Leaves:
        """What the leaves say, from what the grower recorded. Refuses records that do not suit the task."""
        raise NotImplementedError

    def _format_output(self, columns: np.ndarray, total: float = 1.0) -> Any:
        """Results as the caller expects them, from a last axis of the leaves' columns. Classes add up to `total`."""
        return columns[..., 0] if columns.shape[-1] == 1 else columns

    def fit(self, X: Any, y: Any, sample_weight: Any = None, progress: Progress | None = None) -> Self:
        """Grow the trees. `progress(trees_done, trees_total)` is called on this thread as they finish.

        A fit that fails or is interrupted leaves the estimator as it was.
        """
        before = dict(vars(self))
        try:
            self._fit(X, y, sample_weight, progress)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any, progress: Progress | None) -> None:
        job, X = self._prepare(X, y, sample_weight)
        arrays, gains = grow_forest(job, X, self._draw_seeds(), count_threads(self.n_jobs), progress)
        self._set_trees(Trees(arrays, self.n_features_in_))
        self.feature_importances_ = shares(shares(gains).sum(axis=0))

    def _draw_seeds(self) -> np.ndarray:
        return check_random_state(self.random_state).randint(2**64, size=self.n_estimators, dtype=np.uint64)

    def _prepare(self, X: Any, y: Any, sample_weight: Any, warm: bool = False) -> tuple[Job, Any]:
        """Check the parameters and the data, and bin it, as the last fit did if `warm`. Also returns X as a matrix."""
        check_parameters(self)
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        if not warm:
            self.__dict__ = {name: value for name, value in vars(self).items() if not name.endswith("_")}
            self._categories = inputs.find_categories(X, self.categorical_features)
        X = inputs.to_matrix(self, X, self._categories, reset=not warm)
        target, (n_rows, n_features) = self._read_target(y), X.shape
        if len(target) != n_rows:
            raise ValueError(f"X and y have inconsistent numbers of samples: {n_rows:,} and {len(target):,}.")
        weight = inputs.rescale_weights(inputs.to_weights(sample_weight, n_rows))
        params, weight = self._configure(tree_params(self, int(np.count_nonzero(weight)), n_features), target, weight)
        weight = inputs.rescale_weights(weight)
        rows = np.flatnonzero(weight).astype(np.uint32)

        n_threads, binner = count_threads(self.n_jobs), binning if isinstance(X, np.ndarray) else sparse
        categorical = self._bins.categorical if warm else inputs.categorical_mask(self, self._categories)
        params = self._constrain(params, categorical)
        bins, has_missing = binner.find_bins(X, categorical, n_threads, self._rows_to_bin(target, rows))
        if not warm:
            self._bins = bins
        summary = target @ np.sqrt(np.arange(1, target.shape[1] + 1)) if target.ndim == 2 else target
        features = encode_features(self._bins, X, summary, rows, n_threads, own_bins=not warm)
        vectors = np.empty((0, 0))
        if params.target == VECTOR:
            vectors, target = target, np.unique(target, axis=0, return_inverse=True)[1].astype(np.float64)
        elif params.target == EVENT:
            rows = rows[np.argsort(target[rows], kind="stable")]
        table = Table(
            categorical=categorical,
            has_missing=has_missing,
            target=target,
            vectors=vectors,
            weight=weight,
            rows=rows,
            **features,
        )
        return Job(self._engine(params), table, params), X

    def _constrain(self, params: TreeParams, categorical: np.ndarray) -> TreeParams:
        signs = inputs.monotonic_signs(self, categorical)
        if not signs.any():
            return params
        if params.target == VECTOR:
            raise ValueError("monotonic_cst takes one column of y: fit each column apart, as sklearn.multioutput does.")
        if params.target == CLASS:
            raise ValueError(f"monotonic_cst needs two classes, but y has {params.n_outputs}: more have no one order.")
        return params._replace(monotonic=signs)

    def _engine(self, params: TreeParams) -> Any:
        """Our grower, or scikit-learn's trees if they are asked for or a parameter needs them."""
        reasons = {
            "tree_engine='sklearn'": self.tree_engine == "sklearn",
            "criterion='absolute_error'": self.criterion == "absolute_error",
            "splitter='random'": self.splitter == "random",
        }
        reason = next((name for name, applies in reasons.items() if applies), None)
        if reason is None:
            return depth_first.Grower
        if self._bins.categorical.any():
            raise ValueError(f"{reason} cannot split categorical columns: one-hot encode them, or do without it.")
        if params.target == VECTOR:
            raise ValueError(f"{reason} takes one column of y: fit each column apart, as sklearn.multioutput does.")
        from ml._kernels.growing.sklearn_trees import ScikitGrower

        criterion = "squared_error" if self.criterion == "friedman_mse" else self.criterion
        options = {
            "criterion": criterion,
            "splitter": self.splitter,
            "monotonic_cst": params.monotonic if len(params.monotonic) else None,
        }
        return partial(ScikitGrower, classify=is_classifier(self), options=options)

    def _set_trees(self, trees: Trees) -> None:
        self._trees = trees
        self._derived = {self.voting: self._make_leaves(self.voting)}

    @property
    def _leaves(self) -> Leaves:
        if self.voting not in self._derived:  # voting can be changed without growing the trees again
            check_parameters(self)
            self._derived[self.voting] = self._make_leaves(self.voting)
        return self._derived[self.voting]

    def _matrix(self, X: Any) -> Any:
        if "_trees" not in self.__dict__:
            check_is_fitted(self)
        return inputs.to_matrix(self, X, self._categories, reset=False)

    def _map_rows(self, X: Any, function: Callable[[np.ndarray, np.ndarray, slice, int], np.ndarray]) -> np.ndarray:
        """`function(codes, values, rows, n_threads)` for a matrix: at once, or in dense blocks if it is sparse."""
        n_threads = count_threads(self.n_jobs)
        if isinstance(X, np.ndarray):
            return function(binning.encode(self._bins, X, n_threads), X, slice(None), n_threads)
        return sparse.map_blocks(self._bins, X, lambda codes, values, rows: function(codes, values, rows, 1), n_threads)

    def _mean_of(self, leaves: Leaves, X: Any, voters: np.ndarray = inference.EVERY_TREE) -> np.ndarray:
        return self._map_rows(
            X, lambda codes, values, rows, n: inference.average(self._trees, leaves, codes, n, voters[rows], values)
        )

    def _leaves_reached(self, X: Any, trees: slice = slice(None)) -> np.ndarray:
        return self._map_rows(X, lambda codes, values, _, n: inference.apply(self._trees, codes, n, trees, values))

    def _average(self, X: Any) -> np.ndarray:
        X = self._matrix(X)
        if isinstance(X, np.ndarray):
            return inference.average_of_values(self._trees, self._leaves, self._bins, X, count_threads(self.n_jobs))
        return self._mean_of(self._leaves, X)

    def apply(self, X: Any) -> np.ndarray:
        """The leaf that each row reaches in each tree: (rows, trees). Leaves are numbered from 0 through all trees."""
        return self._leaves_reached(self._matrix(X))

    def contributions(self, X: Any) -> Any:
        """Exact TreeSHAP values: (rows, features), then an axis of classes or targets if the prediction has one.

        With `expected_value_`, each row's add up to `predict`, or to a classifier's `predict_proba`.
        """
        X, columns = self._matrix(X), [self._leaves.column(k) for k in range(self._leaves.width)]

        def explain(codes: np.ndarray, values: np.ndarray, _: slice, n_threads: int) -> np.ndarray:
            return np.stack([shapley_values(self._trees, each, codes, n_threads, values) for each in columns], axis=-1)

        return self._format_output(self._map_rows(X, explain), total=0.0)

    @property
    def expected_value_(self) -> Any:
        """The mean prediction over the trees' training samples."""
        check_is_fitted(self)
        leaves = self._leaves
        value = self._format_output(
            np.array([expected_value(self._trees, leaves.column(k)) for k in range(leaves.width)])
        )
        return float(value) if getattr(value, "ndim", 1) == 0 else value

    @property
    def n_leaves_(self) -> int:
        """The number of leaves in all trees together."""
        check_is_fitted(self)
        return len(self._trees.arrays.weight)

    def describe_tree(self, index: int = 0, depth: int = 3) -> dict[str, Any]:
        """The top `depth` levels of splits of one tree, as nested dicts.

        Every node has `weight` (its rows, as often as they were drawn), `value` (their mean prediction; of the last
        class or target, if there are several) and `leaf` (its number, or None for a split). Splits within `depth` also
        have `feature`, `missing_left`, `left`, `right`, and either `threshold` (values up to it go left; None if only
        missing values go right) or `categories` (those that go left).
        """
        check_is_fitted(self)
        values = self._leaves.column(self._leaves.width - 1)
        return describe(self._trees, self._bins, self._categories, values, index, depth)

    def to_state(self) -> dict[str, Any]:
        """The fitted model in built-in types and NumPy arrays, with nothing per training row. See `ml.from_state`."""
        check_is_fitted(self)
        return states.write(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The model that `to_state` described. Raises ValueError if the state is damaged."""
        return states.read(cls, state)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_derived"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_trees" in state:
            self._set_trees(self._trees)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags


def shares(amounts: np.ndarray) -> np.ndarray:
    totals = amounts.sum(axis=-1, keepdims=True)
    return amounts / np.where(totals > 0, totals, 1)
