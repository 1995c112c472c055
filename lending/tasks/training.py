"""Training a task: fit, write the model document, save a version, and put it to use if it has earned that."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
import polars as pl

from loanforest.lending import months, store, tasks
from loanforest.lending.errors import NotEnoughData, UserError
from loanforest.lending.evaluation import document, drift
from loanforest.lending.tasks import attachments, scoring, versions
from loanforest.lending.tasks.base import Model, Options

REFERENCE_ROWS = 20_000  # that later files are compared with
MIN_HELD_OUT = 50
MIN_OF_EACH_OUTCOME = 10
_CHANCE = {"auc": 0.5, "r2": 0.0, "concordance": 0.5}


@dataclass(frozen=True)
class Trained:
    task: str
    model: Model | None
    version: int | None = None  # None if it was not saved
    problem: str | None = None  # why it was not trained, or is not in use

    @property
    def outcome(self) -> str:
        if self.model is None:
            return f"{self.problem} The {self.task} model is unchanged."
        if self.version is None:
            return "The saved model is unchanged."
        if self.problem:
            return (
                f"Saved as version {self.version}, but not put to use: {self.problem}. Load more data and train again, "
                f"or choose it all the same with `loanforest use {self.task} {self.version}`."
            )
        return f"Saved as version {self.version}, and in use. `loanforest report {self.task}` has the details."


def train_all(names: Sequence[str], options: Options) -> Iterator[Trained]:
    """With no names, every task that the data allows. A named task that it does not allow is an error, at the end."""
    wanted = [tasks.check(task) for task in dict.fromkeys(names or tasks.TASKS)]
    if options.model != "blend":
        wanted = _with_a_choice(wanted, options, bool(names))
    store.require_loans()
    refusals = []
    for task in wanted:
        try:
            yield train(task, options)
        except NotEnoughData as error:
            refusals.append(Trained(task, None, problem=str(error)))
    if refusals and (names or len(refusals) == len(wanted)):
        raise NotEnoughData("\n".join(refusal.problem or "" for refusal in refusals))
    yield from refusals


def _with_a_choice(wanted: list[str], options: Options, named: bool) -> list[str]:
    if options.model not in ("forest", "scorecard"):
        raise UserError(f"There is no model {options.model!r}. The choices are blend, forest and scorecard.")
    allowed = [task for task in wanted if task in ("approval", "quality")]
    if named and allowed != wanted:
        raise UserError(f"--model {options.model} is for approval and quality. Train the other tasks without it.")
    return allowed


def train(task: str, options: Options) -> Trained:
    """The other engines are for comparison, and save nothing."""
    model = tasks.model_class(task).train(options)
    model.profile = options.profile
    model.report["as_of"] = months.iso(options.as_of) if options.as_of else None
    model.report["inputs"] = model.columns
    if options.engine != "own":
        return Trained(task, model)
    held_out, doubt = model.held_out, _doubt(model)
    assert held_out is not None

    def predict(rows: pl.DataFrame) -> np.ndarray:
        return model.predict(rows)[scoring.SCORES[task]].to_numpy()

    document.complete(model.report, model.profile, held_out, predict)
    usual = held_out.fitted.sample(min(len(held_out.fitted), REFERENCE_ROWS), seed=0)
    references = drift.references(
        model.profile, held_out.fitted, [item["feature"] for item in model.report["importances"]]
    )
    content = {
        "state": model.to_state(),
        "report": model.report,
        "profile": options.profile.to_state(),
        "options": {"as_of": model.report["as_of"], "model": options.model},
        "files": [{"name": file["name"], "rows": file["rows"]} for file in store.summary(options.profile)["files"]],
        "doubt": doubt,
        "references": {name: asdict(reference) for name, reference in references.items()},
        "score_reference": asdict(drift.Reference.of(pl.Series(predict(usual)))),
    }
    model.version = versions.add(task, content, doubt is None, partial(attachments.write, model, held_out))
    model.held_out = None  # or the caller would hold this task's rows while the next is trained
    return Trained(task, model, model.version, doubt)


def _doubt(model: Model) -> str | None:
    """Why a model should not answer until a person has chosen it."""
    report = model.report
    if report["held_out"]["rows"] < MIN_HELD_OUT:
        return f"it was tested on only {report['held_out']['rows']:,} rows"
    if model.held_out and model.held_out.truth.dtype == bool:
        rarer = min(model.held_out.truth.sum(), (~model.held_out.truth).sum())
        if rarer < MIN_OF_EACH_OUTCOME:
            return f"only {rarer} of the rows that it was tested on had the rarer outcome"
    for name, chance in _CHANCE.items():
        if (metric := report["metrics"].get(name)) and metric["low"] is not None and metric["low"] <= chance:
            figures = f"{metric['label']} {metric['value']:z.2f}, from {metric['low']:z.2f} to {metric['high']:z.2f}"
            return f"it did not clearly beat chance ({figures}, where chance is {chance:g})"
    return None
