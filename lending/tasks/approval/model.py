"""Will this application become a loan?

Only the amount, the score and the DTI are used. The rejection files' employment length is mostly a default value, and
ZIP and state stand in for protected traits.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from loanforest.lending.evaluation import assessment, importance, metrics, plots
from loanforest.lending.evaluation.holdout import recency
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.modelling import engines
from loanforest.lending.modelling.engines import Engine
from loanforest.lending.modelling.familiar import Familiar
from loanforest.lending.modelling.features import Encoder
from loanforest.lending.profile import Profile
from loanforest.lending.reporting.reports import Report
from loanforest.lending.tasks.approval import applications
from loanforest.lending.tasks.approval.surface import AMOUNT, DTI, SCORE, Surface
from loanforest.lending.tasks.base import Model, Options

FEATURES = ["amount", "credit_score", "dti"]  # in the order of the surface's axes
LEAST_ROWS = 500
TREES = 60
HALF_LIFE = 12  # months: the rules for approval change, so recent decisions count for more
# A loan's amount is what Lending Club cut it to, so odd amounts are nearly all loans. Blurring hides that.
AMOUNT_BLUR = 0.1
# Below this, a low DTI goes with rejection, probably through thin credit files, which the data does not show.
LEAST_DTI = 5.0


@dataclass
class ApprovalModel(Model):
    task = "approval"
    required = ("amount", "dti")
    outputs = ("probability",)

    encoder: Encoder
    surface: Surface
    familiar: Familiar
    average: float  # the share of applications that became loans
    deciles: np.ndarray  # of amount, score and DTI (columns) among the approved, from the least to the most (11 rows)
    report: Report

    @classmethod
    def train(cls, options: Options) -> Self:
        selection = applications.select(options.as_of)
        earlier, later = selection.split(LEAST_ROWS)
        rows = selection.rows
        encoder = Encoder.fit(LENDING_CLUB, rows, FEATURES)
        findings = _judge(encoder, earlier, later, options.engine)
        X, approved = encoder.transform(rows), rows["approved"].to_numpy()
        return cls(
            encoder=encoder,
            surface=_fit(X, rows, options.engine)[0],
            familiar=replace(Familiar.fit(rows, encoder.columns), ranges=_usual_ranges(rows)),
            average=float(approved.mean()),
            deciles=np.quantile(X[approved], np.linspace(0, 1, 11), axis=0, method="nearest"),
            report=assessment.report(LENDING_CLUB, "Approval", selection, earlier, later, FEATURES, findings),
        )

    @property
    def columns(self) -> list[str]:
        return self.encoder.columns

    def predict(self, frame: pl.DataFrame) -> pl.DataFrame:
        probability = self.surface.predict(self.encoder.transform(frame))
        return pl.DataFrame({"probability": probability, "note": self.familiar.notes(frame)})

    def to_state(self) -> dict[str, Any]:
        parts = {name: getattr(self, name).to_state() for name in ("encoder", "surface", "familiar")}
        return {**parts, "average": self.average, "deciles": self.deciles}

    @classmethod
    def from_state(cls, profile: Profile, state: dict[str, Any], report: Report) -> Self:
        encoder, surface = Encoder.from_state(LENDING_CLUB, state["encoder"]), Surface(**state["surface"])
        return cls(encoder, surface, Familiar(**state["familiar"]), state["average"], state["deciles"], report)


def _usual_ranges(rows: pl.DataFrame) -> dict[str, tuple[float, float]]:
    """A stray request for a million dollars does not mean that the model has seen such requests."""

    def usual(name: str) -> tuple[float, float]:
        low, high = np.quantile(rows[name].to_numpy(), [0.0005, 0.9995], method="nearest").tolist()
        return low, high

    # The score's scale and the DTI's lower end are closed: nobody lies beyond them.
    return {"amount": usual("amount"), "credit_score": (300, 850), "dti": (0, usual("dti")[1])}


def _fit(X: np.ndarray, rows: pl.DataFrame, engine: Engine) -> tuple[Surface, Any, np.ndarray]:
    """The surface, the forest behind it, and the matrix from which that forest learned."""
    approved, weight = rows["approved"].to_numpy(), recency(rows["issued"], HALF_LIFE)
    guarded = X.copy(order="F")
    guarded[:, AMOUNT] *= np.exp(np.random.default_rng(0).normal(0, AMOUNT_BLUR, len(X)))
    guarded[:, DTI] = np.maximum(X[:, DTI], LEAST_DTI)
    leaf = int(np.clip(np.sqrt(len(X)) / 4, 10, 100))
    settings = {"n_estimators": TREES, "max_features": 2, **engines.sized(len(X), leaf)}
    forest = engines.grow("RandomForestClassifier", engine, guarded, approved, "Approval", weight, **settings)
    surface = Surface.fit(lambda grid: forest.predict_proba(grid)[:, 1], _axes(X[approved]), X, weight)
    return surface, forest, guarded


def _axes(loans: np.ndarray) -> list[np.ndarray]:
    """A grid over the loans made, with room on the side where the chance falls to nothing."""
    low, high = loans.min(axis=0).tolist(), loans.max(axis=0).tolist()
    return [
        np.geomspace(low[AMOUNT], max(high[AMOUNT], 2 * low[AMOUNT]), 20),
        np.arange(min(low[SCORE], 800) - 60, 851, 5.0),
        np.concatenate([np.arange(LEAST_DTI, 36, 0.25), [36, 38, 40, 45, 50, 60, 80, 100]]),
    ]


def _judge(encoder: Encoder, earlier: pl.DataFrame, later: pl.DataFrame, engine: Engine) -> assessment.Findings:
    X, X_later = encoder.transform(earlier), encoder.transform(later)
    approved, truth = earlier["approved"].to_numpy(), later["approved"].to_numpy()
    surface, forest, guarded = _fit(X, earlier, engine)
    probability = surface.predict(X_later)
    baseline = metrics.group_means(X[:, SCORE], approved, X_later[:, SCORE])
    figures = metrics.of_probabilities(truth, probability, baseline)
    return assessment.Findings(
        metrics=figures,
        baseline="the earlier approval rate of the applicant's score band",
        importances=importance.importances(LENDING_CLUB, encoder.features, forest.feature_importances_),
        verdict=metrics.probability_verdict(figures, truth, probability),
        sections=[
            plots.of_probabilities(truth, probability, baseline, ("Approved", "Rejected"), cut=0.5),
            *plots.out_of_bag(forest, guarded, approved, "Share misclassified", "percent"),
        ],
    )
