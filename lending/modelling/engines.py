"""The forests behind `--engine`: ours, ours growing scikit-learn's trees, or scikit-learn's."""

import warnings
from typing import Any, Literal

import numpy as np

import ml
from loanforest.lending import progress

Engine = Literal["own", "sklearn", "sklearn-trees"]
Kind = Literal["RandomForestClassifier", "RandomForestRegressor"]
MAX_ROWS_A_TREE = 200_000


def grow(
    kind: Kind,
    engine: Engine,
    X: np.ndarray,
    y: np.ndarray,
    description: str,
    sample_weight: np.ndarray | None = None,
    **settings: Any,
) -> Any:
    """A fitted forest. Seeded, so that the same data always gives the same model."""
    settings = {"random_state": 0, **settings}
    if engine == "sklearn":
        from sklearn import ensemble

        with warnings.catch_warnings():  # it draws rows by weight, so the heaviest can be in every tree's sample
            warnings.filterwarnings("ignore", "Some inputs do not have OOB scores")
            forest = getattr(ensemble, kind)(n_jobs=-1, **settings).fit(X, y, sample_weight)
        if hasattr(forest, "oob_prediction_"):
            forest.oob_prediction_ = np.where(forest.oob_prediction_ == 0, forest.predict(X), forest.oob_prediction_)
        return forest
    forest = getattr(ml, kind)(tree_engine="own" if engine == "own" else "sklearn", **settings)
    with progress.bar(description, forest.n_estimators, "trees") as bar:
        return forest.fit(X, y, sample_weight, progress=lambda done, _: bar.update(done - bar.n))


def sized(rows: int, leaf: int) -> dict[str, Any]:
    """Settings that keep a tree's cost and size bounded however many rows there are."""
    return {"min_samples_leaf": leaf, "max_samples": MAX_ROWS_A_TREE if rows > MAX_ROWS_A_TREE else None}
