"""A saved model on later rows. Without outcomes it measures drift; with them, discrimination and calibration too."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
import polars as pl

from loanforest.lending import months, readers, store, tasks
from loanforest.lending.errors import NotEnoughData, UserError
from loanforest.lending.evaluation import assessment, calibration, drift, metrics
from loanforest.lending.evaluation.assessment import TARGET
from loanforest.lending.evaluation.document import segments
from loanforest.lending.evaluation.drift import Reference
from loanforest.lending.modelling import features
from loanforest.lending.profile import SNAPSHOT, Profile
from loanforest.lending.reporting.reports import LeftOut, Metric
from loanforest.lending.tasks import attachments, scoring
from loanforest.lending.tasks.base import Model
from loanforest.lending.tasks.model_file import Saved
from loanforest.lending.validation import history, verdicts
from loanforest.lending.validation.schemas import Change, Comparison, Evaluation

_ROW = "_row"
MORE_BLANKS = 0.05


def evaluate(
    task: str, sources: Sequence[readers.Source], version: int | None = None, against: int | None = None
) -> Evaluation:
    """`against` is a second version, scored on the same rows."""
    if not sources:
        raise UserError("There are no rows to evaluate. Give a file or a frame.")
    model, saved = tasks.current(task, version), tasks.saved(task, version)
    rows = _read(model, sources)
    predicted = _predict(model, rows)
    seen, unsure = _seen(model, saved, rows)
    other = None
    if against is not None:
        rival = tasks.current(task, against)
        rival_rows = _read(rival, sources)
        other = _predict(rival, rival_rows)
        seen = seen | _seen(rival, tasks.saved(task, against), rival_rows)[0]
    unscored, unmade = np.isnan(predicted if other is None else predicted + other), _never_made(model, rows)
    scored = ~unscored & ~unmade
    if not scored.any():
        raise UserError(f"None of the rows is a loan that the {task} model can score. Give a file of loans.")
    fresh = scored & ~seen
    watched = fresh if fresh.any() else scored
    judged, truth, left_out = _outcomes(model, rows, fresh)
    counts = {
        "It did not become a loan": unmade.sum(),
        "Not scored: a needed value is blank": (unscored & ~unmade).sum(),
        "The model learned from it": (scored & seen).sum(),
    }
    left_out = [LeftOut(reason=reason, rows=int(count)) for reason, count in counts.items() if count] + left_out

    references = {name: Reference(**each) for name, each in saved.content.get("references", {}).items()}
    absent = scoring.absent_columns(model, rows.columns)
    present = {n: r for n, r in references.items() if not set(features.columns_of(model.profile, [n])) & set(absent)}
    later = rows.filter(watched)
    usual_scores = Reference(**saved.content["score_reference"]) if references else None
    found = Evaluation(
        task=task,
        version=model.version,
        model=model.about(),
        evaluated=f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        files=[readers.name_of(source) for source in sources],
        rows=len(rows),
        data=assessment.period(model.profile, later),
        seen=int((scored & seen).sum()),
        judged=len(judged),
        left_out=left_out,
        absent=absent,
        drift=drift.measure(model.profile, present, later),
        score_drift=usual_scores.psi(pl.Series(predicted[watched])) if usual_scores else None,
        changes=_changes(model.profile, present, later),
        metrics=_metrics(model, truth, predicted[judged]),
        comparison=None,
        action="keep",
        verdict="",
    )
    if other is not None and against is not None and found["metrics"]:
        found["comparison"] = _compare(against, truth, predicted[judged], other[judged])
    noise = {name: each.noise(len(later)) for name, each in (present | {"": usual_scores}).items() if each}
    calibrated = calibration.verdict(truth, predicted[judged]) if "auc" in found["metrics"] else None
    found["action"], found["verdict"] = verdicts.conclude(found, model.report, noise, calibrated, unsure)
    history.save(found)
    return found


def _read(model: Model, sources: Sequence[readers.Source]) -> pl.DataFrame:
    profile = model.profile
    columns = [*scoring.columns_to_read(model), *(column.name for column in profile.roles.values())]
    frames = []
    for source in sources:
        frame = readers.read_for_scoring(profile, source, columns=columns)
        if model.task == "approval" and profile.rejections and not set(profile.names("decision")) & set(frame.columns):
            with readers.open_file(profile, source) as file:
                made = file.kind is readers.Kind.LOANS and bool(
                    set(profile.names("issued", "status")) & set(file.columns)
                )
                approved = False if file.kind is readers.Kind.REJECTIONS else made or None
            frame = frame.with_columns(pl.lit(approved, pl.Boolean).alias(TARGET))
        elif set(profile.names("status")) & set(frame.columns):
            frame = frame.with_columns(pl.lit(store.latest_month(profile, frame), pl.Date).alias(SNAPSHOT))
        frames.append(frame)
    return pl.concat(frames, how="diagonal")


def _predict(model: Model, rows: pl.DataFrame) -> np.ndarray:
    return scoring.score(model, rows)[scoring.SCORES[model.task]].cast(pl.Float64).to_numpy()


def _never_made(model: Model, rows: pl.DataFrame) -> np.ndarray:
    """A model of loans learned from none of the declined, so they would pass for drift."""
    declined = model.profile.by_role(rows, "decision").to_series().ne("approved").fill_null(False)
    return declined.to_numpy() & (model.task != "approval")


def _seen(model: Model, saved: Saved, rows: pl.DataFrame) -> tuple[np.ndarray, bool]:
    """Which rows the model learned from, and whether there was no telling."""
    fingerprints = attachments.fingerprints(saved)
    if fingerprints and (seen := fingerprints.seen(model.profile, rows)) is not None:
        return seen, False
    month, last = assessment.month_of(model.profile, rows), model.report["data"]["last_month"]
    if last and month.count():  # any row of those months may have been among them
        return (month <= months.parse(last)).fill_null(False).to_numpy(), False
    return np.zeros(len(rows), bool), True


def _outcomes(model: Model, rows: pl.DataFrame, fresh: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[LeftOut]]:
    """The numbers of the rows that can be judged, their answers, and an account of the others."""
    profile, task = model.profile, model.task
    nothing = np.empty(0, int), np.empty(0, bool)
    answer = profile.names({"approval": "decision", "grade": "grade"}.get(task, "status"))
    if not fresh.any() or not any(rows[name].count() for name in (TARGET, *answer) if name in rows.columns):
        return *nothing, []
    if task == "survival":  # its chance is of default at any time in the term
        task, profile = "quality", Profile.from_state(profile.to_state() | {"outcome_months": None})
    try:
        selection = tasks.model_class(task).select(profile, rows.with_row_index(_ROW).filter(fresh))
    except NotEnoughData:
        return *nothing, [LeftOut(reason="The rows lack what it takes to judge them", rows=int(fresh.sum()))]
    return selection.rows[_ROW].to_numpy(), selection.rows[TARGET].to_numpy(), selection.left_out


def _metrics(model: Model, truth: np.ndarray, predicted: np.ndarray) -> dict[str, Metric]:
    """The baseline of each is the model's own held-out figure."""
    found: dict[str, Metric] = {}
    if truth.dtype == bool and segments.can_rank(truth):
        found = metrics.of_probabilities(truth, predicted)
    elif truth.dtype != bool and len(truth) >= segments.MIN_ROWS and truth.min() < truth.max():
        found = {
            "r2": metrics.metric("R²", metrics.r_squared(truth, predicted), limits=(-np.inf, 1)),
            "mean_error": metrics.metric("Mean error in grades", metrics.mean(abs(truth - predicted))),
        }
    for name in found.keys() & model.report["metrics"].keys():
        found[name]["baseline"] = model.report["metrics"][name]["value"]
    return found


def _compare(version: int, truth: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> Comparison:
    """Row by row, so that the luck that both versions share cancels."""
    if truth.dtype == bool:
        losses = metrics.log_losses(truth, ours) - metrics.log_losses(truth, theirs)
        gaps = {
            "auc": ("AUC", metrics.auc_gain(truth, ours, theirs), metrics.auc(truth, theirs)),
            "log_loss": ("Log loss", metrics.mean(losses), metrics.log_loss(truth, theirs)),
        }
    else:
        errors = abs(truth - ours), abs(truth - theirs)
        gaps = {"mean_error": ("Mean error in grades", metrics.mean(errors[0] - errors[1]), metrics.mean(errors[1]))}
    differences = {
        name: metrics.metric(label, gap, other[0], limits=(-np.inf, np.inf))
        for name, (label, gap, other) in gaps.items()
    }
    return Comparison(version=version, differences=differences)


def _changes(profile: Profile, references: dict[str, Reference], rows: pl.DataFrame) -> list[Change]:
    """Categories that the model never saw, and blanks that have become commoner."""
    found = []
    for values in features.values(profile, rows, [name for name in references if name in profile.columns]):
        before = references[values.name]
        new = values.filter(~values.is_in(before.categories)).drop_nulls() if before.categories else values.clear()
        blank, usually = values.null_count() / len(values), before.counts[0] / sum(before.counts)
        if len(new) or blank > usually + MORE_BLANKS or (blank and not usually):
            found.append(
                Change(
                    feature=values.name,
                    label=features.label(profile, values.name),
                    new_categories=new.unique().sort().head(10).to_list(),
                    new_share=len(new) / len(values),
                    blank_share=blank,
                    usual_blank_share=usually,
                )
            )
    return found
