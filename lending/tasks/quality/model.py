"""Will this loan be charged off? Answered from the listing alone, by a blend of an additive model and a forest."""

from dataclasses import dataclass
from datetime import date
from typing import Any, Self

import numpy as np
import polars as pl

from loanforest.lending import months, store
from loanforest.lending.evaluation import assessment, importance, metrics, plots
from loanforest.lending.evaluation.holdout import Selection
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.modelling import engines, features
from loanforest.lending.modelling.additive import Additive
from loanforest.lending.modelling.engines import Engine
from loanforest.lending.modelling.familiar import Familiar
from loanforest.lending.modelling.features import Encoder
from loanforest.lending.profile import Known, Profile
from loanforest.lending.reporting.charts import Section, Table
from loanforest.lending.reporting.reports import Report
from loanforest.lending.tasks.base import Model, Options
from loanforest.models.columns import ENDED
from ml.predictor import Predictor

FEATURES = features.inputs(LENDING_CLUB, "quality", Known.PRICING)
LEAST_ROWS = 300
TREES = 100
FOREST_SHARE = 0.4
SERVED = "Both blended (served)"


@dataclass(frozen=True)
class Blend:
    encoder: Encoder
    additive: Additive
    forest: Any

    @classmethod
    def fit(cls, loans: pl.DataFrame, engine: Engine) -> Self:
        encoder = Encoder.fit(LENDING_CLUB, loans, FEATURES)
        X, y = encoder.transform(loans), loans["charged_off"].to_numpy()
        settings = {
            "n_estimators": TREES,
            "max_features": 0.1,
            **engines.sized(len(X), leaf=25 if len(X) < 100_000 else 100),
        }
        forest = engines.grow("RandomForestClassifier", engine, X, y, "Quality", **settings)
        return cls(encoder, Additive.fit(X, y, pieces=4, alpha=10), forest)

    def opinions(self, frame: pl.DataFrame) -> dict[str, np.ndarray]:
        X = self.encoder.transform(frame)
        additive, forest = self.additive.predict(X), self.forest.predict_proba(X)[:, 1]
        blend = (1 - FOREST_SHARE) * additive + FOREST_SHARE * forest
        return {"Random forest": forest, "Additive logistic regression": additive, SERVED: blend}


@dataclass
class QualityModel(Model):
    task = "quality"
    required = ("amount", "term", "income", "dti", "rate")
    outputs = ("charge_off_probability",)

    blend: Blend
    familiar: Familiar
    report: Report

    @classmethod
    def train(cls, options: Options) -> Self:
        selection = select(options.as_of)
        earlier, later = selection.split(LEAST_ROWS)
        findings = _judge(earlier, later, options.engine)
        blend = Blend.fit(selection.rows, options.engine)
        report = assessment.report(LENDING_CLUB, "Charge-off", selection, earlier, later, FEATURES, findings)
        return cls(blend, Familiar.fit(selection.rows, blend.encoder.columns), report)

    @property
    def columns(self) -> list[str]:
        return self.blend.encoder.columns

    def predict(self, frame: pl.DataFrame) -> pl.DataFrame:
        probability = self.blend.opinions(frame)[SERVED]
        return pl.DataFrame({"charge_off_probability": probability, "note": self.familiar.notes(frame)})

    def to_state(self) -> dict[str, Any]:
        return {name: part.to_state() for name, part in {**vars(self.blend), "familiar": self.familiar}.items()}

    @classmethod
    def from_state(cls, profile: Profile, state: dict[str, Any], report: Report) -> Self:
        blend = Blend(
            Encoder.from_state(LENDING_CLUB, state["encoder"]),
            Additive(**state["additive"]),
            Predictor.from_state(state["forest"]),
        )
        return cls(blend, Familiar(**state["familiar"]), report)


def select(as_of: date | None) -> Selection:
    """Loans from cohorts that have run their whole term, with `charged_off`.

    In a younger cohort only the early defaults and early repayments have ended, which is not a fair sample.
    """
    selection = Selection(
        LENDING_CLUB,
        "quality",
        store.loans(LENDING_CLUB, [*features.columns_of(LENDING_CLUB, FEATURES), "status", "last_payment", "snapshot"]),
    )
    selection.keep_issued_by(as_of)
    selection.keep_complete(QualityModel.required)
    known_by = months.number(pl.col("snapshot") if as_of is None else pl.min_horizontal("snapshot", pl.lit(as_of)))
    selection.keep(
        months.number("issued") + pl.col("term") + months.REPORTING_LAG <= known_by,
        "Too recent: its cohort had not yet run its whole term",
    )
    charged_off = pl.col("status").is_in(["charged_off", "default"])
    ended = months.number("last_payment") + charged_off * (1 + months.REPORTING_LAG)
    ended_in_time = pl.lit(True) if as_of is None else (ended <= months.month_number(as_of)).fill_null(True)
    selection.keep((charged_off | pl.col("status").is_in(ENDED)) & ended_in_time, "Outcome not yet known")
    selection.rows = selection.rows.with_columns(charged_off=charged_off)
    return selection


def _judge(earlier: pl.DataFrame, later: pl.DataFrame, engine: Engine) -> assessment.Findings:
    blend = Blend.fit(earlier, engine)
    known, truth = earlier["charged_off"].to_numpy(), later["charged_off"].to_numpy()
    opinions = blend.opinions(later)
    by_grade = "sub_grade" in blend.encoder.features
    group = (
        pl.col("sub_grade").cast(pl.Enum(LENDING_CLUB.grades)).to_physical() + 1
        if by_grade
        else pl.col("rate").round(0)
    )
    before, after = (part.select(group.fill_null(0)).to_series().to_numpy() for part in (earlier, later))
    baseline = metrics.group_means(before, known, after)
    figures = metrics.of_probabilities(truth, opinions[SERVED], baseline)
    rows = [
        [name, f"{metrics.auc(truth, opinion)[0]:.3f}", f"{metrics.log_loss(truth, opinion)[0]:.4f}"]
        for name, opinion in opinions.items()
    ]
    encoder = blend.encoder
    return assessment.Findings(
        metrics=figures,
        baseline=f"the earlier charge-off rate of the loan's {'sub-grade' if by_grade else 'interest rate'}",
        importances=importance.importances(
            LENDING_CLUB, encoder.features, encoder.by_feature(blend.forest.feature_importances_)
        ),
        verdict=metrics.probability_verdict(figures, truth, opinions[SERVED]),
        sections=[
            Section(
                title="The models compared", tables=[Table(title="", columns=["Model", "AUC", "Log loss"], rows=rows)]
            ),
            plots.of_probabilities(truth, opinions[SERVED], baseline, ("Charged off", "Repaid"), cut=known.mean()),
            *plots.out_of_bag(blend.forest, encoder.transform(earlier), known, "Share misclassified", "percent"),
        ],
    )
