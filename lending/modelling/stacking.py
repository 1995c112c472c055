"""Fitting the blend, with nothing to tune.

Each member is fitted in folds, and the boosted ones stop when their fold stops improving. The members' out-of-fold
scores then choose their weights and calibrate the sum. The forest needs no folds: it is scored out of bag.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import ml
from loanforest.lending import progress
from loanforest.lending.modelling import engines, glm
from loanforest.lending.modelling.additive import Additive, AdditiveFitter
from loanforest.lending.modelling.blend import Blanks, Blend, Boosted, Forest, ForestAlone, Member
from loanforest.lending.modelling.curves import Curves, Ramps
from loanforest.lending.modelling.engines import Engine
from loanforest.lending.modelling.learner import Dataset
from ml._kernels.threads import count_threads, run_all, without_library_threads
from ml.boosting import merge

SHALLOW, DEEP = "Boosted trees of 8 leaves", "Boosted trees of 48 leaves"
ADDITIVE, FOREST = "Additive logistic regression", ForestAlone.title
BOOSTED = {SHALLOW: (8, 0.08), DEEP: (48, 0.06)}  # leaves and learning rate
MAX_TREES, PATIENCE = 600, 15
FOREST_TREES = 60
EQUAL_PULL = 20.0  # the ridge that draws the weights towards equal, as few rows cannot tell like members apart
MIN_WEIGHT = 0.04  # a member with less is not worth the time that it takes to score
LARGE = 100_000  # rows, from which boosting takes longer steps, and fits run in turn to bound the memory


class Stacking:
    """The members, fitted for the first `n_folds` of the `folds`. `scores` are for those folds' `rows`."""

    def __init__(self, data: Dataset, engine: Engine, title: str, folds: np.ndarray, n_folds: int) -> None:
        self.engine, self.title = engine, title
        self.blanks = Blanks.fit(data.X)
        self.data = data = replace(data, X=self.blanks.fill(data.X))
        self.rows, self._folds = folds < n_folds, folds
        self._free_blanks = self.blanks.columns
        with without_library_threads():
            pilot = _boost(data, self._directions(data, self.blanks), SHALLOW, -1, held_out=folds == 0)
            self._learn_from(pilot)
            directions = self._directions(data, self.blanks)
            additive = self._additive(data, directions)

            def fit(job: tuple[str, int], n_jobs: int) -> Member:
                name, held_out = job[0], folds == job[1]
                if name == ADDITIVE:
                    return additive.fit(data.weight * ~held_out)
                if job == (SHALLOW, 0) and len(self._free_blanks) == len(self.blanks.columns):
                    return Boosted(pilot.ensemble_)
                return Boosted(_boost(data, directions, name, n_jobs, held_out=held_out, bins_from=pilot).ensemble_)

            jobs = [(name, fold) for name in (DEEP, SHALLOW, ADDITIVE) for fold in range(n_folds)]
            self.members: dict[str, list[Member]] = {name: [] for name in (ADDITIVE, SHALLOW, DEEP)}
            self.scores = {name: np.zeros(len(folds)) for name in self.members}
            for (name, fold), member in zip(jobs, self._run(fit, jobs, len(data.y)), strict=True):
                self.members[name].append(member)
                self.scores[name][folds == fold] = member.score(data.X[folds == fold])
            self.forest, self.scores[FOREST] = self._forest(data, directions)
            self.members[FOREST] = [self.forest]
            self.intercept, self.weights = self._weigh(self.rows)

    def blend(self) -> Blend:
        """The average of the folds' models."""
        return Blend(self.blanks, self.intercept, _joined(self.members, self.weights))

    def alone(self, name: str) -> Blend:
        return (ForestAlone if name == FOREST else Blend)(self.blanks, 0.0, _joined(self.members, {name: 1.0}))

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
        blanks = Blanks.fit(data.X)
        data, directions = replace(data, X=blanks.fill(data.X)), self._directions(data, blanks)
        weights = {FOREST: 1.0} if forest_alone else self.weights

        def fit(name: str, n_jobs: int) -> list[Member]:
            if name == ADDITIVE:
                return [self._additive(data, directions).fit(data.weight)]
            sizes = [member.ensemble.n_iter_ for member in self.members[name] if isinstance(member, Boosted)]
            return [Boosted(_boost(data, directions, name, n_jobs, n_trees=round(np.mean(sizes))).ensemble_)]

        names = [name for name in (DEEP, SHALLOW, ADDITIVE) if name in weights]
        with without_library_threads():
            members = dict(zip(names, self._run(fit, names, len(data.y)), strict=True))
            if FOREST in weights:
                members[FOREST] = [self._forest(data, directions)[0]]
        if forest_alone:
            return ForestAlone(blanks, 0.0, _joined(members, weights))
        return Blend(blanks, self.intercept, _joined(members, weights))

    def _learn_from(self, pilot: Any) -> None:
        """A first model ranks the inputs, shows how noisy the answers are, and finds the blanks that would flatter."""
        data, encoder = self.data, self.data.encoder
        self._importances = pilot.feature_importances_[: len(encoder.names)]
        rows = np.flatnonzero(self._folds == 0)[:: -(-len(data.y) // 20_000)]
        X, y, weight = data.X[rows], data.y[rows], data.weight[rows]

        def answers(X: np.ndarray) -> np.ndarray:
            return glm.inverse(data.link, pilot.ensemble_.decision_function(X))

        usual, free = answers(X), []
        self._explained = float(np.clip(1 - np.average((y - usual) ** 2, weights=weight) / data.y.var(), 0, 0.99))
        for marker, (j, median) in enumerate(zip(*vars(self.blanks).values(), strict=True), len(encoder.names)):
            blanked = X.copy()
            blanked[:, j], blanked[:, marker] = median, 1
            column = encoder.profile.columns.get(encoder.sources[j])
            if (column and column.blank_means_none) or data.worse * (weight @ (answers(blanked) - usual)) > 0:
                free.append(j)
        self._free_blanks = np.array(free, np.intp)

    def _directions(self, data: Dataset, blanks: Blanks) -> np.ndarray:
        """A blank that would look safer on average is held to be no better than the median."""
        return np.append(data.directions, np.where(np.isin(blanks.columns, self._free_blanks), 0, data.worse))

    def _additive(self, data: Dataset, directions: np.ndarray) -> AdditiveFitter:
        markers = np.full(len(directions) - len(self._importances), np.median(self._importances))
        return AdditiveFitter(data, directions, np.append(self._importances, markers), self._explained)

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
        noise = 1 if data.link == "logit" else (1 - self._explained) * y.var()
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


def _boost(
    data: Dataset,
    directions: np.ndarray,
    name: str,
    n_jobs: int,
    held_out: np.ndarray | None = None,
    bins_from: Any = None,
    n_trees: int = MAX_TREES,
) -> Any:
    """With rows `held_out`, it stops early by them."""
    leaves, rate = BOOSTED[name]
    model = (ml.HistGradientBoostingClassifier if data.link == "logit" else ml.HistGradientBoostingRegressor)(
        max_iter=n_trees,
        max_leaf_nodes=leaves,
        learning_rate=rate * float(np.clip(np.sqrt(2 * len(data.y) / LARGE), 1, 2.5)),
        l2_regularization=5,
        subsample=0.7,
        max_features=min(1.0, max(0.4, 2 / data.X.shape[1])),
        monotonic_cst=directions,
        early_stopping=held_out is not None,
        n_iter_no_change=PATIENCE,
        tol=1e-4 * data.y.var() * (1 if data.link == "logit" else 0.2),
        n_jobs=n_jobs,
        random_state=leaves + (0 if held_out is None else int(held_out.argmax())),
    )
    if held_out is None:
        return model.fit(data.X, data.y, data.weight)
    validation = {"X_val": data.X[held_out], "y_val": data.y[held_out], "sample_weight_val": data.weight[held_out]}
    return model.fit(data.X, data.y, data.weight * ~held_out, bins_from=bins_from, **validation)


def _joined(members: dict[str, list[Member]], weights: dict[str, float]) -> list[tuple[float, Member]]:
    """Each member's folds share its weight. All the boosted trees become one ensemble, and so score in one pass."""
    parts = [(weight / len(members[name]), each) for name, weight in weights.items() for each in members[name]]
    boosted = [(weight, each.ensemble) for weight, each in parts if isinstance(each, Boosted)]
    sums = [(weight, each.curves) for weight, each in parts if isinstance(each, Additive) and not len(each.thresholds)]
    joined: list[tuple[float, Member]] = [
        (weight, each) for weight, each in parts if isinstance(each, Forest) or len(getattr(each, "thresholds", ()))
    ]
    if boosted:
        joined.append((1.0, Boosted(merge([each for _, each in boosted], [weight for weight, _ in boosted]))))
    if sums:
        joined.append((1.0, Additive(Curves.weighted_sum(sums))))
    return joined
