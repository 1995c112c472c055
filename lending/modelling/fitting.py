"""Testing a pipeline on rows that it has not seen, and then fitting the one that is served."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from loanforest.lending.modelling.engines import Engine
from loanforest.lending.modelling.features import Encoder
from loanforest.lending.modelling.glm import Link
from loanforest.lending.modelling.learner import Dataset, Learner, learner_class
from loanforest.lending.modelling.pipeline import Pipeline, Unknowns
from loanforest.lending.modelling.stacking import FOREST, Stacking

BLEND = "The blend"
FOLDS, FOLDS_IF_LARGE, LARGE = 5, 3, 200_000
VALIDATED_ROWS = 60_000  # inside a holdout's training rows, only as many folds are fitted as add up to this
TRIAL_ROWS = 2048  # enough background for a pipeline that only meets the test rows' few gaps


@dataclass(frozen=True)
class Problem:
    title: str
    encoder: Encoder
    target: str  # the rows' column with the answer
    link: Link
    worse: int  # 1 if a higher answer is worse for the applicant, -1 if it is better
    # From rows to those that a model learns from, as they are shown to it, and their weights.
    training_rows: Callable[[pl.DataFrame], tuple[pl.DataFrame, np.ndarray]]

    def dataset(self, rows: pl.DataFrame, keep_blanks: bool = False) -> tuple[Dataset, Unknowns]:
        rows, weight = self.training_rows(rows)
        X, y = self.encoder.transform(rows), rows[self.target].to_numpy().astype(np.float64)
        data, unknowns = (
            Dataset(self.encoder, X, y, weight / weight.mean(), self.link, self.worse),
            Unknowns.fit(self.encoder, X),
        )
        return data if keep_blanks else unknowns.filled(data), unknowns


@dataclass(frozen=True)
class Trial:
    """`predictions` has the answers for the test rows, by each member, the blend and the model that is `served`."""

    pipeline: Pipeline
    predictions: dict[str, np.ndarray]
    served: str
    stacking: Stacking  # of the blend that was tested
    folds: np.ndarray | None  # each row's, with cross-validation

    @property
    def predicted(self) -> np.ndarray:
        return self.predictions[self.served]


def cross_validate(problem: Problem, rows: pl.DataFrame, kind: str, engine: Engine) -> Trial:
    """Every row is tested, so `training_rows` must keep them all. A blend is served as the average of its folds."""
    data, unknowns = problem.dataset(rows)
    n_folds = FOLDS if len(rows) <= LARGE else FOLDS_IF_LARGE
    folds = data.folds(n_folds)
    stacking = Stacking(data, engine, problem.title, folds, n_folds)
    scores = stacking.scores | {BLEND: stacking.out_of_fold()}
    learner: Learner = stacking.alone(FOREST) if kind == "forest" else stacking.blend()
    if kind not in ("blend", "forest"):
        other = learner_class(kind)
        data = problem.dataset(rows, other.scores_any_blank)[0]
        learner, scores[other.title] = other.fit(data, engine), np.empty(len(rows))
        for held_out in (folds == fold for fold in range(n_folds)):
            scores[other.title][held_out] = other.fit(data.part(~held_out), engine).score(data.X[held_out])
    pipeline = Pipeline.fit(data, unknowns, learner)
    surcharge = pipeline.surcharge(data.X)
    predictions = {name: pipeline.answer(score + surcharge) for name, score in scores.items()}
    return Trial(pipeline, predictions, learner.title, stacking, folds)


def hold_out(
    problem: Problem, train: pl.DataFrame, test: pl.DataFrame, rows: pl.DataFrame | None, kind: str, engine: Engine
) -> Trial:
    """Fit on `train` and answer for `test`. Then fit again on all the `rows`, if they are given."""
    data, unknowns = problem.dataset(train)
    n_folds = int(np.clip(round(VALIDATED_ROWS / len(data.y)), 1, FOLDS))
    stacking = Stacking(data, engine, problem.title, data.folds(FOLDS), n_folds)
    learners: dict[str, Learner] = {name: stacking.alone(name) for name in stacking.members} | {BLEND: stacking.blend()}
    chosen = learner_class(kind)
    if chosen.title not in learners:
        learners[chosen.title] = chosen.fit(problem.dataset(train, chosen.scores_any_blank)[0], engine)
    pipeline, X = Pipeline.fit(data, unknowns, learners[chosen.title], TRIAL_ROWS), problem.encoder.transform(test)
    predictions = {name: pipeline.with_learner(learner).predict(X.copy("K")) for name, learner in learners.items()}
    if rows is not None:
        del data, X
        data, unknowns = problem.dataset(rows, chosen.scores_any_blank)
        learner = stacking.refit(data, kind == "forest") if kind in ("blend", "forest") else chosen.fit(data, engine)
        pipeline = Pipeline.fit(data, unknowns, learner)
    return Trial(pipeline, predictions, chosen.title, stacking, None)
