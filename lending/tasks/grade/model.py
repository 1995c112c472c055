"""Which grade will this application get? The rate and the instalment follow from it, so they are never inputs.

A row with nothing but what the borrower's form asks is answered by a second model, which was fitted on just that.
"""

from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Self

import numpy as np
import polars as pl

from loanforest.lending import store
from loanforest.lending.evaluation import assessment, metrics, plots
from loanforest.lending.evaluation.assessment import MONTH, TARGET, Findings
from loanforest.lending.evaluation.holdout import Selection, recency
from loanforest.lending.modelling import features, fitting
from loanforest.lending.modelling.applicability import DATE_ROLES, Domain
from loanforest.lending.modelling.derived import Values
from loanforest.lending.modelling.features import Encoder
from loanforest.lending.modelling.fitting import Problem, Trial
from loanforest.lending.profile import SNAPSHOT, Profile
from loanforest.lending.reporting.reports import Metric, Report
from loanforest.lending.tasks import trials
from loanforest.lending.tasks.base import Options
from loanforest.lending.tasks.grade.pricing import Pricing
from loanforest.lending.tasks.pipeline_model import PipelineModel, describe_loans, required_of

HALF_LIFE = 3  # months: grading drifts quickly
MIN_WEIGHT = 0.01
TOO_OLD = "So old that they carry no weight, as grading drifts"


@dataclass(eq=False)
class GradeModel(PipelineModel):
    task = "grade"
    outputs = ("sub_grade", "grade_index")

    pricing: Pricing

    @classmethod
    def select(cls, profile: Profile, rows: pl.DataFrame, as_of: date | None = None) -> Selection:
        index = features.values(profile, rows, profile.names("grade")).to_series().cast(pl.Int64)
        rows = rows.with_columns(index.alias(TARGET), assessment.month_of(profile, rows).alias(MONTH))
        selection = Selection(profile, "grade", rows, pl.col(MONTH))
        selection.keep_issued_by(as_of)
        selection.keep(pl.col(TARGET).is_not_null(), "No grade")
        return selection

    @classmethod
    def train(cls, options: Options) -> Self:
        profile = options.profile
        asked, split = _read(profile, options.as_of)
        rows = split.selection.rows
        encoder = trials.encoder_for(split.selection, asked)
        on_form = _on_form(profile, encoder.features)

        def from_form() -> tuple[Trial, np.ndarray]:
            form = split.run(_problem(Encoder.fit(profile, rows, on_form) if on_form else encoder), options, "blend")
            return form, _covered(split, form, options)

        typed, full = split.together(
            from_form, lambda: split.run(_problem(encoder), options, "blend") if on_form else None
        )
        form, covered = typed
        trial = full or form
        findings = _findings(split, trial, form, covered)
        model = cls(
            profile,
            split.report(profile.roles["grade"].label, trial, asked, findings),
            pipelines=[trial.pipeline, form.pipeline] if on_form else [trial.pipeline],
            switch=[name for name in encoder.columns if name not in form.pipeline.encoder.columns],
            required=required_of(profile, encoder.features),
            domain=Domain.fit(profile, rows, encoder.columns),
            average=float(rows[TARGET].to_numpy().mean()),
            pricing=replace(Pricing.fit(profile, form.predicted, split.test), coverage=float(covered.mean())),
            **describe_loans(profile, rows, encoder.features),
        )
        model.held_out = split.held_out(trial)
        return model

    def predict_one(self, values: Values) -> dict[str, Any]:
        index = self.answer(values)
        return {"sub_grade": self.profile.grades[round(index) - 1], "grade_index": index, "note": self.note(values)}

    def to_state(self) -> dict[str, Any]:
        return super().to_state() | {"pricing": self.pricing.to_state()}

    @classmethod
    def from_state(cls, profile: Profile, state: dict[str, Any], report: Report) -> Self:
        return super().from_state(profile, state | {"pricing": Pricing(**state["pricing"])}, report)

    def _outputs(self, answers: np.ndarray) -> dict[str, Any]:
        grades = pl.Series(self.profile.grades).gather(np.rint(answers).astype(np.int64) - 1)
        return {"sub_grade": grades, "grade_index": answers}


def _read(profile: Profile, as_of: date | None) -> tuple[list[str], trials.Split]:
    """The month is an input, so that the model can tell the latest rules from older ones."""
    if not profile.has("grade"):
        raise trials.lacking("grade", "no column has the role grade.")
    asked = features.before_pricing(profile, "grade")
    columns = dict.fromkeys([*features.columns_of(profile, asked), *assessment.document_columns(profile), SNAPSHOT])
    selection = GradeModel.select(profile, store.loans(profile, list(columns)), as_of)
    every = selection.rows
    selection.keep(pl.lit(pl.Series(recency(every[MONTH], HALF_LIFE) > MIN_WEIGHT)), TOO_OLD)
    split = trials.Split.of(selection, "loans of two or more grades")
    if split.by_time:  # when the held-out months began, older loans still had weight
        split = replace(split, train=_training_rows(every.filter(pl.col(MONTH) < split.test[MONTH].min()))[0])
    dates = [name for name in profile.names(*DATE_ROLES) if 2 * every[name].count() > len(every)]
    return asked + dates[:1], split


def _training_rows(loans: pl.DataFrame) -> tuple[pl.DataFrame, np.ndarray]:
    weight = recency(loans[MONTH], HALF_LIFE)
    counts = weight > MIN_WEIGHT
    return loans if counts.all() else loans.filter(counts), weight[counts]


def _problem(encoder: Encoder) -> Problem:
    return Problem("Grade", encoder, TARGET, "identity", 1, _training_rows)


def _on_form(profile: Profile, names: list[str]) -> list[str]:
    """The features that the borrower's form gives, with the month; none if that is no model of its own."""
    dates = set(profile.names(*DATE_ROLES))
    given = {name for name, column in profile.columns.items() if column.ask or column.from_form} | dates
    found = [name for name in names if given.issuperset(features.columns_of(profile, [name]))]
    return found if len(found) < len(names) and set(found) - dates else []


def _covered(split: trials.Split, form: Trial, options: Options) -> np.ndarray:
    """Whether each test loan is within a range that was set without it: where possible, before its month."""
    profile, predicted, truth = options.profile, form.predicted, split.truth
    if split.by_time and (rehearsal := Selection(profile, "grade", split.train, pl.col(MONTH)).holdout(TARGET)):
        trial = fitting.hold_out(_problem(form.pipeline.encoder), *rehearsal, None, "blend", options.engine)
        return Pricing.fit(profile, trial.predicted, rehearsal[1]).covers(predicted, truth)
    half, covered = np.arange(len(truth)) % 2 == 0, np.empty(len(truth), bool)
    for rows in (half, ~half):
        covered[rows] = Pricing.fit(profile, predicted[~rows], split.test.filter(~rows)).covers(
            predicted[rows], truth[rows]
        )
    return covered


def _findings(split: trials.Split, trial: Trial, form: Trial, covered: np.ndarray) -> Findings:
    profile, truth, served = split.selection.profile, split.truth, trial.predicted
    baseline, label = split.baseline(trial, ("score",))

    def r2(label: str, predicted: np.ndarray) -> Metric:
        simple = metrics.r_squared(truth, baseline)[0]
        return metrics.metric(label, metrics.r_squared(truth, predicted), simple, limits=(-np.inf, 1))

    errors = abs(truth - served)
    figures = {
        "r2": r2("R²", served),
        "r2_borrower": r2("R² from what a borrower can type", form.predicted),
        "mean_error": metrics.metric("Mean error in grades", metrics.mean(errors), abs(truth - baseline).mean()),
        "range_coverage": metrics.metric(
            "Loans within the borrower's range", metrics.mean(covered), format="percent", limits=(0, 1)
        ),
    }
    if not any(column.ask for column in profile.columns.values()):
        del figures["r2_borrower"]
    cells = {
        name: [f"{metrics.r_squared(truth, each)[0]:z.3f}", f"{abs(truth - each).mean():.2f}"]
        for name, each in trial.predictions.items()
    }
    return Findings(
        metrics=figures,
        baseline=f"the mean grade of training rows that are alike in one input ({label})",
        importances=trials.importances(profile, trial),
        verdict=f"On rows that it had not seen, the model scores {metrics.against_baseline(figures['r2'])}, and "
        f"misses by {errors.mean():.1f} of {len(profile.grades)} grades on average.{_lean(served - truth)}",
        sections=[
            plots.of_grades(profile, truth, served),
            *trials.comparison(trial, ["R²", "Mean error"], cells, "squared error"),
            *trials.unused(profile, trial.pipeline.encoder.left_out),
        ],
    )


def _lean(errors: np.ndarray) -> str:
    mean, standard_error = metrics.mean(errors)
    if abs(mean) < max(0.25, 3 * standard_error):
        return ""
    side = "worse" if mean > 0 else "better"
    return f" It expected grades {abs(mean):.1f} {side} than were given, as it would if the grading rules had moved."
