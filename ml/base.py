"""What every tree model does: fit through the one grower, predict through the one predictor, explain, save."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from ml import growing, inputs, predicting
from ml.binning import Bins, encode, find_bins
from ml.describing import describe
from ml.explaining import expected_value, shapley_values
from ml.indicators import list_indicators
from ml.layout import LOG_RANK, Rules, Table
from ml.parameters import check_parameters, make_rules
from ml.predicting import Leaves
from ml.predictor import STATE_FORMAT, read_trees
from ml.scheduling import Job, Progress, grow_forest
from ml.threads import count_threads
from ml.trees import Trees, pack, require


class TreeModel(BaseEstimator):
    """One or more trees. A task supplies `_read_target`, `_adapt` and `_make_leaves`.

    The class attributes are the settings of a lone tree, for the estimators that do not take them as parameters.
    """

    n_estimators: int = 1
    bootstrap: bool = False
    max_samples: float | None = None
    oob_score: Any = False
    n_jobs: int | None = None
    tree_engine: str = "own"
    voting: str = "mean"
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    random_state: Any

    _criterion_name: ClassVar[str]
    _saved: ClassVar[tuple[str, ...]] = ()  # a task's own fitted attributes

    def _keep(self, parameters: dict[str, Any]) -> None:
        """Store a constructor's arguments under their own names, as scikit-learn requires."""
        self.__dict__.update({name: value for name, value in parameters.items() if name != "self"})

    def _read_target(self, y: Any) -> np.ndarray:
        """Check y, learn its classes or times, and return it as `Table.target`."""
        raise NotImplementedError

    def _adapt(self, rules: Rules, target: np.ndarray, weight: np.ndarray) -> tuple[Rules, np.ndarray]:
        """The rules and weights with this task's criterion and options."""
        raise NotImplementedError

    def _rows_to_bin(self, target: np.ndarray, rows: np.ndarray) -> np.ndarray | slice:
        """The rows by which bins are placed, given those of positive weight."""
        return slice(None) if len(rows) == len(target) else rows

    def _make_leaves(self) -> Leaves:
        """What the leaves say, from what the grower recorded. Refuses records that do not suit the task."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None, progress: Progress | None = None) -> Self:
        """Grow the trees. `progress(trees_done, trees_total)` is called on this thread as they finish.

        A fit that fails or is interrupted leaves the estimator as it was.
        """
        before = dict(vars(self))
        try:
            for name in [name for name in before if name.endswith("_")]:
                delattr(self, name)
            self._fit(X, y, sample_weight, progress)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any, progress: Progress | None) -> Table:
        check_parameters(self, self._criterion_name)
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        self._categories = inputs.find_categories(X)
        X = inputs.to_matrix(self, X, self._categories, reset=True)
        target = self._read_target(y)
        if len(target) != len(X):
            raise ValueError(f"X and y have inconsistent numbers of samples: {len(X):,} and {len(target):,}.")
        weight = inputs.tame_weights(inputs.to_weights(sample_weight, len(X)))
        rules, weight = self._adapt(make_rules(self, int(np.count_nonzero(weight)), X.shape[1]), target, weight)
        weight = inputs.tame_weights(weight)
        rows = np.flatnonzero(weight).astype(np.uint32)

        n_threads, categorical = count_threads(self.n_jobs), inputs.categorical_mask(self, self._categories)
        self._bins, has_missing = find_bins(X, categorical, n_threads, self._rows_to_bin(target, rows))
        codes = encode(self._bins, X, n_threads)
        del X
        if rules.criterion == LOG_RANK:
            rows = rows[np.argsort(target[rows], kind="stable")]
        two_valued = (np.isfinite(self._bins.edges).sum(axis=1) == 1) & ~has_missing & ~categorical
        table = Table(codes, categorical, has_missing, target, weight, rows, *list_indicators(codes, two_valued))

        seeds = check_random_state(self.random_state).randint(2**64, size=self.n_estimators, dtype=np.uint64)
        grown, gains = grow_forest(Job(self._engine(table), table, rules), seeds, n_threads, progress)
        self._set_trees(Trees(grown, codes.shape[1]))
        self._seeds, self._n_draws = seeds, rules.n_draws
        self.feature_importances_ = _shares(_shares(gains).sum(axis=0))
        return table

    def _engine(self, table: Table) -> Any:
        if self.tree_engine == "own":
            return growing.Grower
        if table.categorical.any():
            raise ValueError(
                "tree_engine='sklearn' cannot split categorical columns: one-hot encode them, or use 'own'."
            )
        from ml import sklearn_trees

        return partial(sklearn_trees.ScikitGrower, classify=self._criterion_name == "gini")

    def _set_trees(self, trees: Trees) -> None:
        self._trees = trees
        self._leaves_by_voting = {self.voting: self._make_leaves()}

    @property
    def _leaves(self) -> Leaves:
        if self.voting not in self._leaves_by_voting:  # voting can be changed without growing the trees again
            check_parameters(self, self._criterion_name)
            self._leaves_by_voting[self.voting] = self._make_leaves()
        return self._leaves_by_voting[self.voting]

    def _encode(self, X: Any) -> np.ndarray:
        if "_trees" not in self.__dict__:
            check_is_fitted(self)
        X = inputs.to_matrix(self, X, self._categories, reset=False)
        return encode(self._bins, X, count_threads(self.n_jobs))

    def _average(self, X: Any) -> np.ndarray:
        codes = self._encode(X)
        return predicting.average(self._trees, self._leaves, codes, count_threads(self.n_jobs))

    def apply(self, X: Any) -> np.ndarray:
        """The leaf that each row reaches in each tree: (rows, trees). Leaves are numbered from 0 through all trees."""
        codes = self._encode(X)
        return predicting.apply(self._trees, codes, count_threads(self.n_jobs))

    def _explained(self) -> np.ndarray:
        """The number per leaf that contributions add up to."""
        return self._leaves.values

    def contributions(self, X: Any) -> np.ndarray:
        """Exact TreeSHAP values, (rows, features): with `expected_value_`, each row's add up to its prediction."""
        codes = self._encode(X)
        return shapley_values(self._trees, self._explained(), codes, count_threads(self.n_jobs))

    @property
    def expected_value_(self) -> Any:
        """The mean prediction over the trees' training samples."""
        check_is_fitted(self)
        return expected_value(self._trees, self._explained())

    @property
    def n_leaves_(self) -> int:
        """The number of leaves in all trees together."""
        check_is_fitted(self)
        return len(self._trees.grown.weight)

    def describe_tree(self, index: int = 0, depth: int = 3) -> dict[str, Any]:
        """The top `depth` levels of splits of one tree, as nested dicts: see `ml.describing.describe`."""
        check_is_fitted(self)
        return describe(self._trees, self._bins, self._categories, self._explained(), index, depth)

    def to_state(self) -> dict[str, Any]:
        """The fitted model in built-in types and NumPy arrays, with nothing per training row. See `ml.from_state`."""
        check_is_fitted(self)
        names = ("feature_names_in_", "feature_importances_", "oob_score_", *self._saved)
        parameters = self.get_params(deep=False) | {"n_jobs": None}  # the cores are the loading machine's affair
        if callable(self.oob_score):
            parameters["oob_score"] = True
        if isinstance(self.random_state, np.random.RandomState):
            parameters["random_state"] = None
        return {
            "estimator": type(self).__name__,
            "format": STATE_FORMAT,
            "parameters": {name: _plain(parameters[name]) for name in self.get_params(deep=False)},
            "fitted": {name: _without_objects(getattr(self, name)) for name in names if hasattr(self, name)},
            "categories": _plain(self._categories),
            "edges": self._bins.edges.copy(),
            "categorical": self._bins.categorical.copy(),
            "trees": pack(self._trees.grown),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The model that `to_state` described. Raises ValueError if the state is damaged."""
        try:
            bins, trees = read_trees(state)
            model = cls(**state["parameters"])
            check_parameters(model, cls._criterion_name)
            model._restore(state, bins, trees)
        except (AttributeError, IndexError, KeyError, TypeError) as error:
            raise ValueError(f"The model is damaged: {error!r}.") from error
        return model

    def _restore(self, state: dict[str, Any], bins: Bins, trees: Trees) -> None:
        self._bins, self.n_features_in_ = bins, trees.n_features
        self._categories = dict(state["categories"])
        require(set(self._categories) <= set(np.flatnonzero(bins.categorical)), "labels belong to a numeric feature")
        fitted = state["fitted"]
        optional = [name for name in ("feature_names_in_", "feature_importances_", "oob_score_") if name in fitted]
        for name in (*self._saved, *optional):
            setattr(self, name, np.array(fitted[name], object) if isinstance(fitted[name], list) else fitted[name])
        for name in ("feature_importances_", "feature_names_in_"):
            require(
                name not in fitted or getattr(self, name).shape == bins.categorical.shape, f"{name} has the wrong shape"
            )
        self._set_trees(trees)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_leaves_by_voting"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_trees" in state:
            self._set_trees(self._trees)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags


class LoneTree(TreeModel):
    """A model that is a single tree, grown on every row."""

    def apply(self, X: Any) -> np.ndarray:
        """The number of the leaf that each row reaches, counted from 0 and from left to right."""
        return super().apply(X)[:, 0]

    def get_depth(self) -> int:
        check_is_fitted(self)
        return int(self._trees.depths[0])

    def get_n_leaves(self) -> int:
        return self.n_leaves_


def _shares(amounts: np.ndarray) -> np.ndarray:
    totals = amounts.sum(axis=-1, keepdims=True)
    return amounts / np.where(totals > 0, totals, 1)


def _plain(value: Any) -> Any:
    """The same value in built-in types."""
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, np.generic):
        return value.item()
    return [_plain(item) for item in value] if np.iterable(value) and not isinstance(value, str) else value


def _without_objects(value: Any) -> Any:
    return value.copy() if isinstance(value, np.ndarray) and value.dtype != object else _plain(value)
