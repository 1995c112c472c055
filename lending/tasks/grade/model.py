"""Which sub-grade will this application get? The rate and the instalment follow from it, so they are never inputs."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any, Self

import numpy as np
import polars as pl

from loanforest.lending import store
from loanforest.lending.errors import NotEnoughData
from loanforest.lending.evaluation import assessment, importance, metrics, plots
from loanforest.lending.evaluation.holdout import Selection
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.modelling import engines, features
from loanforest.lending.modelling.engines import Engine
from loanforest.lending.modelling.familiar import Familiar
from loanforest.lending.profile import Known, Profile
from loanforest.lending.reporting.charts import Section, Table
from loanforest.lending.reporting.reports import Report
from loanforest.lending.tasks.base import Model, Options
from loanforest.lending.tasks.grade.pricing import Pricing
from loanforest.lending.tasks.grade.stack import Stack, grade_index, recent
from loanforest.models.columns import COLUMNS, SUB_GRADES, Moment

FEATURES = [*features.inputs(LENDING_CLUB, "grade", Known.CREDIT_REPORT), "issued"]
LEAST_ROWS = 300
CREDIT_REPORT = [name for name, column in COLUMNS.items() if column.moment is Moment.CREDIT_REPORT]

# A model that leans on an input guesses badly without it, so the two common gaps have models of their own.
STACKS: dict[str, dict[str, Any]] = {
    "full": {"names": FEATURES, "trees": 50, "leaf": 10},
    "typed": {
        "names": ["amount", "term", "income", "dti", "credit_score", "amount_to_income", "issued"],
        "trees": 30,
        "leaf": 30,
    },
    "no_score": {"names": [name for name in FEATURES if name != "credit_score"], "trees": 30, "leaf": 30},
}


@dataclass
class GradeModel(Model):
    task = "grade"
    required = ("amount", "term", "income", "dti")
    outputs = ("sub_grade", "grade_index")

    stacks: dict[str, Stack]
    pricing: Pricing
    familiar: Familiar
    report: Report

    @classmethod
    def train(cls, options: Options) -> Self:
        selection = select(options.as_of)
        earlier, later = selection.split(LEAST_ROWS)
        if min(part["sub_grade"].n_unique() for part in (recent(earlier)[0], later)) < 2:
            raise selection.too_little("every loan has the same sub-grade")
        findings, pricing = _judge(earlier, later, options.engine)
        stacks = {name: Stack.fit(selection.rows, engine=options.engine, **STACKS[name]) for name in STACKS}

        weighed = recent(selection.rows)[0]
        selection.count("So old that they carry no weight, as grading drifts", len(selection.rows) - len(weighed))
        selection.rows = weighed
        report = assessment.report(LENDING_CLUB, "Sub-grade", selection, recent(earlier)[0], later, FEATURES, findings)
        return cls(stacks, pricing, Familiar.fit(weighed, stacks["full"].encoder.columns), report)

    @property
    def columns(self) -> list[str]:
        return self.stacks["full"].encoder.columns

    def predict(self, frame: pl.DataFrame) -> pl.DataFrame:
        def any_known(names: list[str]) -> np.ndarray:
            known = [pl.col(name).is_not_null() for name in names if name in frame.columns]
            return frame.select(pl.any_horizontal(pl.repeat(False, pl.len()), *known)).to_series().to_numpy()

        scored, reported = any_known(["credit_score"]), any_known(CREDIT_REPORT)
        index = np.empty(len(frame))
        for name, rows in {"full": scored & reported, "typed": scored & ~reported, "no_score": ~scored}.items():
            if rows.any():
                index[rows] = self.stacks[name].predict(frame.filter(rows))
        sub_grade = pl.Series(SUB_GRADES).gather(np.rint(index).astype(int) - 1)
        return pl.DataFrame({"sub_grade": sub_grade, "grade_index": index, "note": self.familiar.notes(frame)})

    def to_state(self) -> dict[str, Any]:
        stacks = {name: stack.to_state() for name, stack in self.stacks.items()}
        return {"stacks": stacks, "pricing": self.pricing.to_state(), "familiar": self.familiar.to_state()}

    @classmethod
    def from_state(cls, profile: Profile, state: dict[str, Any], report: Report) -> Self:
        stacks = {name: Stack.from_state(state["stacks"][name]) for name in STACKS}
        return cls(stacks, Pricing(**state["pricing"]), Familiar(**state["familiar"]), report)


def select(as_of: date | None) -> Selection:
    selection = Selection(
        LENDING_CLUB,
        "grade",
        store.loans(LENDING_CLUB, [*features.columns_of(LENDING_CLUB, FEATURES), "sub_grade", "rate"]),
    )
    selection.keep_issued_by(as_of)
    selection.keep_complete((*GradeModel.required, "sub_grade"))
    return selection


def _judge(earlier: pl.DataFrame, later: pl.DataFrame, engine: Engine) -> tuple[assessment.Findings, Pricing]:
    full, typed = (Stack.fit(earlier, engine=engine, **STACKS[name]) for name in ("full", "typed"))
    known, weight = recent(earlier)
    X, y, X_later, truth = (
        full.encoder.transform(known),
        grade_index(known),
        full.encoder.transform(later),
        grade_index(later),
    )
    settings = {"n_estimators": 50, "max_features": 0.4, **engines.sized(len(X), leaf=5)}
    forest = engines.grow("RandomForestRegressor", engine, X, y, "Grade", weight, **settings)
    served, from_form = full.predict(later), typed.predict(later)
    opinions = {
        "Regression forest (mean of the trees, rounded)": np.rint(forest.predict(X_later)),
        "Ordinal logistic regression": full.additive.predict(X_later),
        "Both combined (served)": served,
        "Both combined, from the borrower's form alone": from_form,
    }

    before, after = (
        features.values(LENDING_CLUB, part, ["credit_score"]).fill_null(0).to_series().to_numpy()
        for part in (known, later)
    )
    baseline = metrics.group_means(before, y, after)
    baseline_r2 = metrics.r_squared(truth, baseline)[0]
    figures = {
        "r2": metrics.metric("R²", metrics.r_squared(truth, served), baseline_r2, limits=(-np.inf, 1)),
        "r2_borrower": metrics.metric(
            "R² from what a borrower can type", metrics.r_squared(truth, from_form), baseline_r2, limits=(-np.inf, 1)
        ),
        "mean_error": metrics.metric(
            "Mean error in sub-grades", metrics.mean(abs(truth - served)), abs(truth - baseline).mean()
        ),
    }
    with suppress(NotEnoughData):
        covered = _rehearsed_pricing(earlier, engine).covers(from_form, later)
        figures["range_coverage"] = metrics.metric(
            "Loans within the borrower's range", metrics.mean(covered), format="percent", limits=(0, 1)
        )
    findings = assessment.Findings(
        metrics=figures,
        baseline="the earlier mean sub-grade"
        + (" of the applicant's score band" if before.any() and after.any() else ", as the loans have no scores"),
        importances=importance.importances(
            LENDING_CLUB, full.encoder.features, full.encoder.by_feature(forest.feature_importances_)
        ),
        verdict=f"On months that it had not seen, the model scores {metrics.against_baseline(figures['r2'])}, and "
        f"misses by {figures['mean_error']['value']:.1f} sub-grades on average.{_lean(served - truth)}",
        sections=[
            _comparison(truth, opinions),
            plots.of_grades(LENDING_CLUB, truth, served),
            *plots.out_of_bag(forest, X, y, "Squared error", "number"),
        ],
    )
    return findings, Pricing.fit(from_form, later)


def _rehearsed_pricing(earlier: pl.DataFrame, engine: Engine) -> Pricing:
    """The range as it would have been set before the held-out months, so that they can measure its coverage."""
    selection = Selection(LENDING_CLUB, "grade", earlier)
    first, second = selection.split(LEAST_ROWS // 2)
    if recent(first)[0]["sub_grade"].n_unique() < 2:
        raise selection.too_little("every loan has the same sub-grade")
    return Pricing.fit(Stack.fit(first, engine=engine, **STACKS["typed"]).predict(second), second)


def _lean(errors: np.ndarray) -> str:
    if abs(errors.mean()) < 0.25:
        return ""
    side = "worse" if errors.mean() > 0 else "better"
    return f" It expected sub-grades {abs(errors.mean()):.1f} {side} than were given: the grading rules had moved."


def _comparison(truth: np.ndarray, opinions: dict[str, np.ndarray]) -> Section:
    rows = [
        [name, f"{metrics.r_squared(truth, opinion)[0]:.3f}", f"{abs(truth - opinion).mean():.2f}"]
        for name, opinion in opinions.items()
    ]
    return Section(
        title="The models compared", tables=[Table(title="", columns=["Model", "R²", "Mean error"], rows=rows)]
    )
