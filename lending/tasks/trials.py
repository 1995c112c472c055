"""What the approval, grade and quality tasks share in training: the test, and the report's account of it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import polars as pl

from loanforest.lending.errors import NotEnoughData
from loanforest.lending.evaluation import assessment, importance, metrics, plots
from loanforest.lending.evaluation.assessment import TARGET, Findings, HeldOut
from loanforest.lending.evaluation.holdout import Selection
from loanforest.lending.modelling import cluster, features, fitting
from loanforest.lending.modelling.boosting import LARGE
from loanforest.lending.modelling.features import Encoder
from loanforest.lending.modelling.fitting import BLEND, Problem, Trial
from loanforest.lending.modelling.stacking import FOREST
from loanforest.lending.profile import Profile
from loanforest.lending.reporting.charts import Section, Table
from loanforest.lending.reporting.reports import Measured, Report
from loanforest.lending.tasks.base import Options
from ml._kernels.threads import without_library_threads

MIN_ROWS = 300
MIN_OF_EACH_OUTCOME = 10
BASELINE_GROUPS, MAX_BASELINE_VALUES = 20, 120

First = TypeVar("First")
Second = TypeVar("Second")


@dataclass(frozen=True)
class Split:
    """A holdout of the latest months, or else all the rows as both `train` and `test`, for cross-validation."""

    selection: Selection
    train: pl.DataFrame
    test: pl.DataFrame

    @classmethod
    def of(cls, selection: Selection, outcomes: str) -> "Split":
        """`outcomes` words what the rows must have, such as "both loans and rejections"."""
        rows = selection.rows
        if len(rows) < MIN_ROWS:
            raise selection.too_little(f"it needs {MIN_ROWS} usable rows, and has {len(rows) or 'none'}")
        if (others := len(rows) - int(rows[TARGET].unique_counts().to_numpy().max())) < MIN_OF_EACH_OUTCOME:
            differ = (
                f"only {others} of its {len(rows):,} usable rows differ from the rest" if others else "has one kind"
            )
            raise selection.too_little(f"it needs {outcomes}, and {differ}")
        return cls(selection, *(selection.holdout(TARGET, selection.task == "quality") or (rows, rows)))

    @property
    def by_time(self) -> bool:
        return self.train is not self.test

    @property
    def truth(self) -> np.ndarray:
        return self.test[TARGET].to_numpy()

    def run(self, problem: Problem, options: Options, kind: str) -> Trial:
        if self.by_time:
            return fitting.hold_out(problem, self.train, self.test, self.selection.rows, kind, options.engine)
        return fitting.cross_validate(problem, self.selection.rows, kind, options.engine)

    def together(self, first: Callable[[], First], second: Callable[[], Second]) -> tuple[First, Second]:
        """Two fits. For a small book they run at once, as neither keeps every core busy."""
        if len(self.selection.rows) > LARGE or cluster.in_use():
            return first(), second()
        with without_library_threads(), ThreadPoolExecutor(1) as pool:
            pending = pool.submit(first)
            found = second()
            return pending.result(), found

    def baseline(self, trial: Trial, roles: tuple[str, ...]) -> tuple[np.ndarray, str]:
        """The mean answer of rows that are alike in one obvious input, or else in the model's chief one; its label."""
        profile, encoder = self.selection.profile, trial.pipeline.encoder
        ranked = [encoder.features[i] for i in np.argsort(-trial.pipeline.importances, kind="stable")]
        name = next(name for name in (*profile.names(*roles), *ranked) if name in encoder.features)
        values = pl.concat(features.values(profile, rows, [name]) for rows in (self.train, self.test)).to_series()
        groups = values.rank("dense")
        if values.dtype.is_numeric() and values.n_unique() > MAX_BASELINE_VALUES:
            groups = 1 + values.rank("min").cast(pl.Int64) * BASELINE_GROUPS // (values.count() + 1)
        known, asked = np.split(groups.fill_null(0).to_numpy(), [len(self.train)])
        y, means = self.train[TARGET].to_numpy(), np.empty(len(asked))
        if trial.folds is None:
            means = metrics.group_means(known, y, asked)
        else:
            for held_out in (trial.folds == fold for fold in np.unique(trial.folds)):
                means[held_out] = metrics.group_means(known[~held_out], y[~held_out], asked[held_out])
        return means, features.label(profile, name)

    def report(self, title: str, trial: Trial, asked: list[str], findings: Findings) -> Report:
        folds = 0 if trial.folds is None else int(trial.folds.max()) + 1
        profile, selection = self.selection.profile, self.selection
        return assessment.report(profile, title, selection, self.train, self.test, asked, findings, folds)

    def held_out(self, trial: Trial) -> HeldOut:
        return HeldOut(self.selection.rows, self.test, self.truth, trial.predicted)


def lacking(task: str, what: str) -> NotEnoughData:
    return NotEnoughData(f"Cannot train {task}: {what}")


def encoder_for(selection: Selection, names: list[str], rows: pl.DataFrame | None = None) -> Encoder:
    encoder = Encoder.fit(selection.profile, selection.rows if rows is None else rows, names)
    if not set(encoder.features) - set(selection.profile.names("issued", "applied", "listed")):
        raise lacking(
            selection.task,
            "none of the inputs that it may use has values. In profile.toml, check each column's `use` and `known`.",
        )
    return encoder


def importances(profile: Profile, trial: Trial) -> list[Measured]:
    return importance.importances(profile, trial.pipeline.encoder.features, trial.pipeline.importances)


def of_probabilities(
    split: Split, trial: Trial, roles: tuple[str, ...], rate: str, names: tuple[str, str], cut: float
) -> Findings:
    """`roles` may serve as the baseline, `rate` names the share of yeses, and `names` are the words for yes and no."""
    truth, (baseline, label) = split.truth, split.baseline(trial, roles)
    figures = metrics.of_probabilities(truth, trial.predicted, baseline)
    cells = {
        name: [
            f"{metrics.auc(truth, p)[0]:.3f}",
            f"{metrics.log_loss(truth, p)[0]:.4f}",
            f"{np.mean((truth - p) ** 2):.4f}",
        ]
        for name, p in trial.predictions.items()
    }
    return Findings(
        metrics=figures,
        baseline=f"the {rate} of training rows that are alike in one input ({label})",
        importances=importances(split.selection.profile, trial),
        verdict=metrics.probability_verdict(figures, truth, trial.predicted),
        sections=[
            plots.of_probabilities(truth, trial.predicted, baseline, names, cut),
            *comparison(trial, ["AUC", "Log loss", "Brier score"], cells, "Brier score"),
        ],
    )


def comparison(trial: Trial, measures: list[str], cells: dict[str, list[str]], error: str) -> list[Section]:
    """Each model's figures beside its weight in the blend, and the forest's out-of-bag `error`."""
    stacking, total = trial.stacking, sum(trial.stacking.weights.values()) or 1
    shares = {name: f"{stacking.weights.get(name, 0) / total:.0%}" for name in stacking.members}
    rows = [[name + " (served)" * (name == trial.served), shares.get(name, ""), *row] for name, row in cells.items()]
    forest, data = stacking.forest.trees, stacking.data
    text = [
        f"{BLEND} weighs its members by how they did on training rows that they had not seen. The "
        f"{FOREST.lower()}'s out-of-bag error ({error}, before calibration) is "
        f"{np.mean((forest.oob_prediction_ - data.y) ** 2):.4f}; the table has it calibrated."
    ]
    table = Table(title="", columns=["Model", "Share of the blend", *measures], rows=rows)
    return [
        Section(title="The models compared", text=text, tables=[table]),
        *plots.out_of_bag(forest, data.X, data.y, error[0].upper() + error[1:], "number"),
    ]


def unused(profile: Profile, why: dict[str, str]) -> list[Section]:
    """The inputs that the profile allows and the model does without."""
    rows = [[features.label(profile, name), reason] for name, reason in why.items()]
    table = Table(title="", columns=["Input", "Why"], rows=rows)
    return [Section(title="Inputs that could not be used", tables=[table])] if rows else []
