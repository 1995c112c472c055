"""The settings of the blend's boosted members, and the quick first model from which the others take theirs."""

from dataclasses import replace
from typing import Any

import numpy as np

import ml
from loanforest.lending.modelling import glm
from loanforest.lending.modelling.learner import Dataset

MAX_TREES, PATIENCE = 600, 15
LARGE = 100_000  # rows, from which boosting takes longer steps, and fits run in turn to bound the memory
PILOT_ROWS, PILOT_LEAVES, PILOT_RATE = 30_000, 12, 0.2


def fit(
    data: Dataset,
    directions: np.ndarray,
    leaves: int,
    rate: float,
    explained: float,
    held_out: np.ndarray | None,
    n_trees: int = MAX_TREES,
    n_jobs: int = -1,
    bins_from: Any = None,
) -> Any:
    """With rows `held_out`, it stops early by them. The less noisy the answers, the more columns each split tries."""
    model = (ml.HistGradientBoostingClassifier if data.link == "logit" else ml.HistGradientBoostingRegressor)(
        max_iter=n_trees,
        max_leaf_nodes=leaves,
        learning_rate=rate * float(np.clip(np.sqrt(2 * len(data.y) / LARGE), 1, 2.5)),
        l2_regularization=3,
        subsample=0.8,
        max_features=min(1.0, max(float(np.clip(explained, 0.3, 0.7)), 2 / data.X.shape[1])),
        monotonic_cst=directions,
        early_stopping=held_out is not None,
        n_iter_no_change=PATIENCE,
        tol=1e-4 * data.y.var(),
        n_jobs=n_jobs,
        random_state=leaves + (0 if held_out is None else int(held_out.argmax())),
    )
    if held_out is None:
        return model.fit(data.X, data.y, data.weight, bins_from=bins_from)
    validation = {"X_val": data.X[held_out], "y_val": data.y[held_out], "sample_weight_val": data.weight[held_out]}
    return model.fit(data.X, data.y, data.weight * ~held_out, bins_from=bins_from, **validation)


def shared_bins(data: Dataset) -> Any:
    """A model of one tree, to pass as `bins_from`: models with the same bins merge into a faster ensemble."""
    return fit(data, np.zeros(data.X.shape[1], np.int64), 2, 1, 0, None, n_trees=1)


class Pilot:
    """Ranks the inputs, and measures the share of the answers' variance that they explain."""

    def __init__(self, data: Dataset, held_out: np.ndarray) -> None:
        variance, (rows, factors) = data.y.var(), data.sample(PILOT_ROWS)
        data, held_out = (
            replace(data, weight=data.weight[rows] * factors, X=data.X[rows], y=data.y[rows]),
            held_out[rows],
        )
        model = fit(data, data.directions, PILOT_LEAVES, PILOT_RATE, 0, held_out)
        self._importances, tried = model.feature_importances_, data.part(held_out)
        answers = glm.inverse(data.link, model.ensemble_.decision_function(tried.X))
        error = np.average((tried.y - answers) ** 2, weights=tried.weight)
        self.explained = float(np.clip(1 - error / variance, 0, 0.99))

    def importances(self, n_columns: int) -> np.ndarray:
        """The columns that mark blanks count as middling."""
        return np.append(self._importances, np.full(n_columns - len(self._importances), np.median(self._importances)))
