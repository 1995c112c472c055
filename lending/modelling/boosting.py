"""The settings of the blend's boosted members, and the quick first model from which the others take theirs."""

from dataclasses import replace
from typing import Any

import numpy as np

import ml
from loanforest.lending.modelling import glm
from loanforest.lending.modelling.blend import Blanks
from loanforest.lending.modelling.learner import Dataset

MAX_TREES, PATIENCE = 600, 15
LARGE = 100_000  # rows, from which boosting takes longer steps, and fits run in turn to bound the memory
PILOT_ROWS, PILOT_LEAVES, PILOT_RATE = 30_000, 12, 0.2
TRIED_ROWS = 2000
LEVELS = np.linspace(0.1, 0.9, 9)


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
    """Ranks the inputs, measures how noisy the answers are, and finds the blanks that would flatter an applicant.

    Unless the profile says that a blank means "none", a blank that looks safer on average is held to be no better than
    a stand-in: a value that does not look safer, were everyone given it.
    """

    def __init__(self, data: Dataset, held_out: np.ndarray) -> None:
        self._free: list[int] = []
        self._stand_ins: dict[int, float] = {}
        if len(data.y) > PILOT_ROWS:
            rows = np.random.default_rng(0).permutation(len(data.y))[:PILOT_ROWS]
            rows = np.union1d(rows, np.flatnonzero(data.y != np.median(data.y))[:100])  # however rare an outcome is
            data, held_out = data.part(rows), held_out[rows]
        blanks = self.blanks_of(data)[0]
        data = replace(data, X=blanks.fill(data.X))
        directions = np.append(data.directions, np.zeros(len(blanks.columns), np.int64))
        model = fit(data, directions, PILOT_LEAVES, PILOT_RATE, 0, held_out)
        self._importances = model.feature_importances_[: len(data.encoder.names)]

        def answers(X: np.ndarray) -> np.ndarray:
            return glm.inverse(data.link, model.ensemble_.decision_function(X))

        tried = data.part(held_out)
        error = np.average((tried.y - answers(tried.X)) ** 2, weights=tried.weight)
        self.explained = float(np.clip(1 - error / data.y.var(), 0, 0.99))
        tried = tried.part(np.arange(0, len(tried.y), -(-len(tried.y) // TRIED_ROWS)))
        usual = tried.weight @ answers(tried.X)
        for marker, (j, median) in enumerate(
            zip(blanks.columns, blanks.stand_ins, strict=True), len(self._importances)
        ):

            def harm(value: float, blank: int, j: int = j, marker: int = marker) -> float:
                X = tried.X.copy()
                X[:, j], X[:, marker] = value, blank
                return data.worse * (tried.weight @ answers(X) - usual)

            column = data.encoder.profile.columns.get(data.encoder.sources[j])
            if (column and column.blank_means_none) or min(harm(median, 1), harm(median, 1) - harm(median, 0)) > 0:
                self._free.append(j)
            elif harm(median, 0) < 0:
                values = np.unique(np.quantile(data.X[data.X[:, marker] == 0, j], LEVELS, method="lower"))
                harms = np.array([harm(value, 0) for value in values])
                self._stand_ins[j] = values[
                    np.where(harms >= 0, harms, np.inf).argmin() if harms.max() >= 0 else harms.argmax()
                ]

    def blanks_of(self, data: Dataset) -> tuple[Blanks, np.ndarray]:
        """How to fill these rows' blanks, and the directions of the filled matrix's columns."""
        columns = np.flatnonzero(np.isnan(data.X.sum(axis=0)))
        stand_ins = [self._stand_ins.get(j, np.nanquantile(data.X[:, j], 0.5, method="lower")) for j in columns]
        markers = np.where(np.isin(columns, self._free), 0, data.worse)
        return Blanks(columns, np.array(stand_ins, np.float32)), np.append(data.directions, markers)

    def importances(self, n_columns: int) -> np.ndarray:
        """The blanks' markers count as middling."""
        return np.append(self._importances, np.full(n_columns - len(self._importances), np.median(self._importances)))
