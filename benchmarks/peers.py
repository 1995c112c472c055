"""Each library's forest behind one interface, with settings as nearly the same as it allows."""

import math
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import THREADS


class Settings(NamedTuple):
    classify: bool
    n_trees: int
    leaf: int
    seed: int = 0

    def features(self, X: np.ndarray) -> int:
        """scikit-learn's defaults: the square root of the columns to classify, all of them to regress."""
        return math.isqrt(X.shape[1]) if self.classify else X.shape[1]


class ScikitLike:
    """Ours, scikit-learn's and scikit-learn-intelex's."""

    def __init__(self, module: str, settings: Settings) -> None:
        self.module, self.settings = import_module(module), settings

    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        settings = self.settings
        forest = self.module.RandomForestClassifier if settings.classify else self.module.RandomForestRegressor
        self.model = forest(
            settings.n_trees,
            min_samples_leaf=settings.leaf,
            max_features=settings.features(X),
            n_jobs=THREADS,
            random_state=settings.seed,
        ).fit(X, y)
        if "sklearnex" in forest.__module__ and not hasattr(self.model, "_onedal_estimator"):
            raise RuntimeError("scikit-learn-intelex fell back to scikit-learn.")

    def predictor(self, X: np.ndarray, threads: int) -> Callable[[], Any]:
        """A call that predicts X, with whatever conversion the library needs already done."""
        self.model.n_jobs = threads
        predict = self.model.predict_proba if self.settings.classify else self.model.predict
        return lambda: predict(X)


class Ydf:
    def __init__(self, settings: Settings) -> None:
        self.ydf, self.settings = import_module("ydf"), settings
        self.ydf.verbose(0)

    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        self.model = self.ydf.RandomForestLearner(
            label="y",
            task=self.ydf.Task.CLASSIFICATION if self.settings.classify else self.ydf.Task.REGRESSION,
            num_trees=self.settings.n_trees,
            max_depth=-1,
            min_examples=self.settings.leaf,
            num_candidate_attributes=self.settings.features(X),
            winner_take_all=False,
            compute_oob_performances=False,
            num_threads=THREADS,
            random_seed=self.settings.seed,
        ).train({"X": X, "y": y})

    def predictor(self, X: np.ndarray, threads: int) -> Callable[[], Any]:
        try:
            self.model.predict({"X": X[:1]})
        except ValueError:  # its fast engines refuse the trees of the long tables as too large
            return lambda: self.model.predict({"X": X}, num_threads=threads, use_slow_engine=True)
        return lambda: self.model.predict({"X": X}, num_threads=threads)


class LightGbm:
    """It samples without replacement, so it is given the 63.2% of the rows that a bootstrap sample holds."""

    def __init__(self, settings: Settings) -> None:
        self.lightgbm, self.settings = import_module("lightgbm"), settings

    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        n_classes = int(y.max()) + 1 if self.settings.classify else 1
        parameters = {
            "boosting": "rf",
            "objective": {1: "regression", 2: "binary"}.get(n_classes, "multiclass"),
            "num_class": n_classes if n_classes > 2 else 1,
            "bagging_fraction": 0.632,
            "bagging_freq": 1,
            "feature_fraction_bynode": self.settings.features(X) / X.shape[1],
            "num_leaves": min(131_072, max(2, int(0.632 * len(X)) // self.settings.leaf)),
            "min_data_in_leaf": self.settings.leaf,
            "histogram_pool_size": 2048,
            "num_threads": THREADS,
            "seed": self.settings.seed,
            "verbose": -1,
        }
        self.model = self.lightgbm.train(parameters, self.lightgbm.Dataset(X, y), self.settings.n_trees)

    def predictor(self, X: np.ndarray, threads: int) -> Callable[[], Any]:
        return lambda: self.model.predict(X, num_threads=threads)


OURS, SKLEARN = "Loanforest", "scikit-learn"
LIBRARIES: dict[str, Callable[[Settings], Any]] = {
    OURS: lambda settings: ScikitLike("ml", settings),
    SKLEARN: lambda settings: ScikitLike("sklearn.ensemble", settings),
    "intelex": lambda settings: ScikitLike("sklearnex.ensemble", settings),
    "YDF": Ydf,
    "LightGBM": LightGbm,
}
