"""Each library's boosting behind one interface: 100 iterations of 31 leaves, grown best first on 255 bins, with a
learning rate of 0.1, leaves of 20 rows, no penalty and no early stopping."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from benchmarks.harness import THREADS
from benchmarks.peers import OURS, SKLEARN

LIGHTGBM, XGBOOST = "LightGBM", "XGBoost"
LEAVES, LEAF_ROWS = 31, 20


class Peer:
    """`predictor` and `explainer` return a call on X, with whatever conversion the library needs already done."""

    def __init__(self, n_classes: int, categorical: list[int], n_iterations: int = 100, **options: Any) -> None:
        self.n_classes, self.categorical, self.n_iterations = n_classes, categorical, n_iterations
        self.options = options
        self.model: Any = None

    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        raise NotImplementedError

    def predictor(self, X: np.ndarray, threads: int) -> Callable[[], Any]:
        return partial(self.model.predict_proba if self.n_classes else self.model.predict, X)

    def explainer(self, X: np.ndarray) -> Callable[[], Any] | None:
        raise NotImplementedError

    def _fit_like_sklearn(self, module: str, X: np.ndarray, y: np.ndarray) -> None:
        kind = getattr(import_module(module), f"HistGradientBoosting{'Classifier' if self.n_classes else 'Regressor'}")
        settings = {"max_iter": self.n_iterations, "categorical_features": self.categorical or None, **self.options}
        self.model = kind(early_stopping=False, random_state=0, **settings).fit(X, y)


class Ours(Peer):
    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        self.options.setdefault("n_jobs", THREADS)
        self._fit_like_sklearn("ml", X, y)

    def explainer(self, X: np.ndarray) -> Callable[[], Any]:
        return partial(self.model.contributions, X)


class ScikitLearn(Peer):
    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        with import_module("threadpoolctl").threadpool_limits(THREADS):
            self._fit_like_sklearn("sklearn.ensemble", X, y)

    def explainer(self, X: np.ndarray) -> Callable[[], Any] | None:
        """By the shap package, which has one thread and cannot read categorical splits."""
        if self.categorical:
            return None
        return partial(import_module("shap").TreeExplainer(self.model).shap_values, X, check_additivity=False)


class LightGbm(Peer):
    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        lightgbm = import_module("lightgbm")
        parameters = {
            "objective": {0: "regression", 2: "binary"}.get(self.n_classes, "multiclass"),
            "num_class": self.n_classes if self.n_classes > 2 else 1,
            "num_leaves": LEAVES,
            "min_data_in_leaf": LEAF_ROWS,
            "num_threads": THREADS,
            "verbose": -1,
        }
        rows = lightgbm.Dataset(X, y, categorical_feature=self.categorical)
        self.model = lightgbm.train(parameters | self.options, rows, self.n_iterations)

    def predictor(self, X: np.ndarray, threads: int) -> Callable[[], Any]:
        return partial(self.model.predict, X, num_threads=threads)

    def explainer(self, X: np.ndarray) -> Callable[[], Any]:
        return partial(self.model.predict, X, pred_contrib=True, num_threads=THREADS)


class XgBoost(Peer):
    """It cannot count a leaf's rows, so it is given the Hessian that 20 rows have at the start."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        xgboost, shares = import_module("xgboost"), np.bincount(y) / len(y) if self.n_classes else None
        parameters = {
            "objective": {0: "reg:squarederror", 2: "binary:logistic"}.get(self.n_classes, "multi:softprob"),
            "num_class": self.n_classes if self.n_classes > 2 else 0,
            "grow_policy": "lossguide",
            "max_leaves": LEAVES,
            "max_depth": 0,
            "eta": 0.1,
            "lambda": 0,
            "min_child_weight": LEAF_ROWS * (1 if shares is None else np.mean(shares * (1 - shares))),
            "nthread": THREADS,
        }
        kinds = ["c" if column in self.categorical else "q" for column in range(X.shape[1])]
        self.columns = {"feature_types": kinds, "enable_categorical": True, "nthread": THREADS}
        rows = xgboost.QuantileDMatrix(X, y, **self.columns)
        self.model = xgboost.train(parameters | self.options, rows, self.n_iterations)

    def predictor(self, X: np.ndarray, threads: int) -> Callable[[], Any]:
        self.model.set_param("nthread", threads)
        return partial(self.model.inplace_predict, X)

    def explainer(self, X: np.ndarray) -> Callable[[], Any]:
        self.model.set_param("nthread", THREADS)
        return partial(self.model.predict, import_module("xgboost").DMatrix(X, **self.columns), pred_contribs=True)


LIBRARIES: dict[str, type[Peer]] = {OURS: Ours, LIGHTGBM: LightGbm, XGBOOST: XgBoost, SKLEARN: ScikitLearn}
