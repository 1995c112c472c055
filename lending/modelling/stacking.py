"""Fitting the blend, with nothing to tune.

Each member is fitted in folds, and the boosted ones stop when their fold stops improving. The members' out-of-fold
scores then choose their weights and calibrate the sum. The forest needs no folds: it is scored out of bag.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from loanforest.lending import progress
from loanforest.lending.modelling import boosting, engines, glm
from loanforest.lending.modelling.additive import AdditiveFitter
from loanforest.lending.modelling.blend import Blanks, Blend, Boosted, Forest, ForestAlone, Parts, joined
from loanforest.lending.modelling.boosting import LARGE, Pilot
from loanforest.lending.modelling.curves import Ramps
from loanforest.lending.modelling.engines import Engine
from loanforest.lending.modelling.learner import Dataset
from ml._kernels.threads import count_threads, run_all, without_library_threads

SHALLOW, DEEP = "Boosted trees of 8 leaves", "Boosted trees of 48 leaves"
ADDITIVE, FOREST = "Additive logistic regression", ForestAlone.title
BOOSTED = {SHALLOW: (8, 0.08), DEEP: (48, 0.06)}  # leaves and learning rate
# Lenders grade by adding up steps, so for grades boosting starts from this much of the additive model. The rest leaves
# it room to take some of a curve back while it stays monotone.
HEAD_START = 0.8
FOREST_TREES = 60
EQUAL_PULL = 20.0  # the ridge that draws the weights towards equal, as few rows cannot tell like members apart
MIN_WEIGHT = 0.04  # a member with less is not worth the time that it takes to score


class Stacking:
    """The members, fitted for the first `n_folds` of the `folds`. `scores` are for those folds' `rows`."""

    def __init__(self, data: Dataset, engine: Engine, title: str, folds: np.ndarray, n_folds: int) -> None:
        self.engine, self.title, self.rows, self._folds = engine, title, folds < n_folds, folds
        held_out = [folds == fold for fold in range(n_folds)]
        with without_library_threads():
            self._pilot = Pilot(data, held_out[0])
            self.blanks, data, directions = _without_blanks(data)
            self.data = data
            self.members = self._fit(data, directions, [ADDITIVE, *BOOSTED], held_out)
            self.scores = {name: np.zeros(len(folds)) for name in self.members}
            for fold, rows in enumerate(held_out):
                X = data.X[rows]
                for name, fitted in self.members.items():
                    self.scores[name][rows] = sum(weight * part.score(X) for weight, part in fitted[fold])
            self.forest, self.scores[FOREST] = self._forest(data, directions)
            self.members[FOREST] = [[(1.0, self.forest)]]
            self.intercept, self.weights = self._weigh(self.rows)

    def blend(self) -> Blend:
        """The average of the folds' models."""
        return Blend(self.blanks, self.intercept, _weighted(self.members, self.weights))

    def alone(self, name: str) -> Blend:
        return (ForestAlone if name == FOREST else Blend)(self.blanks, 0.0, _weighted(self.members, {name: 1.0}))

    def out_of_fold(self) -> np.ndarray:
        """The blend's score for each row, under weights that the other folds chose. It needs every fold fitted."""
        score = np.zeros(len(self.rows))
        for fold in np.unique(self._folds):
            held_out = self._folds == fold
            intercept, weights = self._weigh(~held_out)
            score[held_out] = intercept + sum(weight * self.scores[name][held_out] for name, weight in weights.items())
        return score

    def refit(self, data: Dataset, forest_alone: bool = False) -> Blend:
        """Each member once, on all of these rows, with the sizes and weights that the folds chose."""
        blanks, data, directions = _without_blanks(data)
        weights = {FOREST: 1.0} if forest_alone else self.weights
        with without_library_threads():
            members = self._fit(data, directions, list(weights), [None])
            if FOREST in weights:
                members[FOREST] = [[(1.0, self._forest(data, directions)[0])]]
        if forest_alone:
            return ForestAlone(blanks, 0.0, _weighted(members, weights))
        return Blend(blanks, self.intercept, _weighted(members, weights))

    def _fit(
        self, data: Dataset, directions: np.ndarray, names: list[str], held_out: Sequence[np.ndarray | None]
    ) -> dict[str, list[Parts]]:
        """The named members but the forest, once for each set of rows to hold out."""
        members: dict[str, list[Parts]] = {}
        jobs = [(name, fold) for name in reversed(BOOSTED) if name in names for fold in range(len(held_out))]
        head_start = data.link == "identity" and bool(jobs)
        if ADDITIVE in names or head_start:
            fitter = AdditiveFitter(data, directions, self._pilot.importances(len(directions)), self._pilot.explained)
            weights = [data.weight if rows is None else data.weight * ~rows for rows in held_out]
            members[ADDITIVE] = [[(1.0, each)] for each in run_all(fitter.fit, weights, count_threads(None))]

        bins = boosting.shared_bins(data) if len(jobs) > 1 else None

        def boosted(job: tuple[str, int], n_jobs: int) -> Parts:
            name, fold = job
            start = [(HEAD_START, members[ADDITIVE][fold][0][1])] if head_start else []
            rest = replace(data, y=data.y - sum(weight * part.score(data.X) for weight, part in start))
            size = self._size(name) if held_out[fold] is None else boosting.MAX_TREES
            settings = (*BOOSTED[name], self._pilot.explained, held_out[fold], size, n_jobs, bins)
            model = boosting.fit(rest, directions, *settings)
            return [*start, (1.0, Boosted(model.ensemble_))]

        fitted = dict(zip(jobs, self._run(boosted, jobs, len(data.y)), strict=True))
        return members | {name: [fitted[job] for job in jobs if job[0] == name] for name in BOOSTED if name in names}

    def _size(self, name: str) -> int:
        parts = (part for fold in self.members[name] for _, part in fold)
        return round(np.mean([part.ensemble.n_iter_ for part in parts if isinstance(part, Boosted)]))

    def _forest(self, data: Dataset, directions: np.ndarray) -> tuple[Forest, np.ndarray]:
        """On 0 and 1, squared error makes Gini's splits, a leaf holds its posterior, and the error is Brier's score."""
        n_rows, n_columns = data.X.shape
        settings = engines.sized(n_rows, leaf=int(np.clip(np.sqrt(n_rows) / 6, 5, 100))) | {
            "n_estimators": FOREST_TREES,
            "max_features": min(n_columns, int((2 if data.link == "identity" else 1) * np.sqrt(n_columns)) + 1),
            "monotonic_cst": directions if directions.any() else None,
            "oob_score": True,
        }
        trees = engines.grow("RandomForestRegressor", self.engine, data.X, data.y, self.title, data.weight, **settings)
        out_of_bag = trees.oob_prediction_.astype(np.float32)[:, None]
        some = slice(None, None, -(-n_rows // LARGE))
        ramps = Ramps(out_of_bag[some], [0], np.ones(1), pieces=8)
        calibration = ramps.curves(*glm.fit(ramps.design, data.y[some], data.weight[some], data.link, 0.5))
        return Forest(trees, calibration), calibration.total(out_of_bag)

    def _weigh(self, rows: np.ndarray) -> tuple[float, dict[str, float]]:
        """Weights drawn towards equal, then Platt scaling of their sum."""
        data, names = self.data, list(self.scores)
        y, weight = data.y[rows], data.weight[rows]
        scores = np.column_stack([self.scores[name][rows] for name in names])
        noise = 1 if data.link == "logit" else (1 - self._pilot.explained) * y.var()
        shares = glm.fit(scores, y, weight, data.link, noise * EQUAL_PULL, prior=1 / len(names))[1]
        shares[shares < MIN_WEIGHT * shares.sum()] = 0
        intercept, (slope,) = glm.fit(scores @ shares[:, None], y, weight, data.link, noise * 0.1, prior=1)
        return intercept, {
            name: float(slope * share) for name, share in zip(names, shares, strict=True) if slope * share
        }

    def _run(self, fit: Callable[[Any, int], Any], jobs: Sequence[Any], n_rows: int) -> list[Any]:
        cores = count_threads(None)
        at_once = 1 if n_rows > LARGE else max(1, min(cores, len(jobs)))
        with progress.bar(self.title, len(jobs), "models") as bar:

            def counted(job: Any) -> Any:
                fitted = fit(job, cores // at_once)
                bar.update()
                return fitted

            return run_all(counted, jobs, at_once)


def _without_blanks(data: Dataset) -> tuple[Blanks, Dataset, np.ndarray]:
    """Last come the directions of the filled matrix's columns."""
    blanks = Blanks.fit(data.X)
    return blanks, replace(data, X=blanks.fill(data.X)), np.pad(data.directions, (0, len(blanks.columns)))


def _weighted(members: dict[str, list[Parts]], weights: dict[str, float]) -> Parts:
    """A member's folds share its weight."""
    folds = ((weight / len(members[name]), fold) for name, weight in weights.items() for fold in members[name])
    return joined([(share * weight, part) for share, fold in folds for weight, part in fold])
