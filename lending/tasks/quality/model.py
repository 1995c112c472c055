"""Will this loan default? A row with no grade or rate is answered by a second model, which never saw either."""

from dataclasses import replace
from datetime import date
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from loanforest.lending import store
from loanforest.lending.errors import NotEnoughData
from loanforest.lending.evaluation import assessment, metrics
from loanforest.lending.evaluation.assessment import TARGET
from loanforest.lending.evaluation.holdout import Selection
from loanforest.lending.modelling import features
from loanforest.lending.modelling.applicability import Domain
from loanforest.lending.modelling.features import Encoder
from loanforest.lending.modelling.fitting import Problem
from loanforest.lending.modelling.pipeline import Pipeline
from loanforest.lending.profile import SNAPSHOT, Known, Profile
from loanforest.lending.reporting.reports import Metric
from loanforest.lending.tasks import trials
from loanforest.lending.tasks.base import Options
from loanforest.lending.tasks.pipeline_model import PipelineModel, describe_loans, required_of
from loanforest.lending.tasks.quality import outcomes

_YOUNG = ("Too recent", "Outcome not")
_AS_FINAL = (
    " Every loan has ended and the book does not say when, so all were used. If running loans were taken "
    "out of it, these figures are wrong: load those too."
)
_SOONER = "To judge younger loans on a fixed window, set `outcome_months` in profile.toml."


class QualityModel(PipelineModel):
    task = "quality"
    outputs = ("charge_off_probability",)

    @classmethod
    def select(cls, profile: Profile, rows: pl.DataFrame, as_of: date | None = None) -> Selection:
        return outcomes.select(profile, rows, as_of)

    @classmethod
    def train(cls, options: Options) -> Self:
        profile = options.profile
        asked = features.inputs(profile, "quality", Known.PRICING)
        split = _split(profile, asked, options.as_of)
        rows, encoder = split.selection.rows, trials.encoder_for(split.selection, asked)
        switch = [name for name in profile.names("grade", "rate") if name in encoder.columns]
        early = [name for name in features.before_pricing(profile, "quality") if name in encoder.features]

        def before_pricing() -> tuple[list[Pipeline], dict[str, Metric]]:
            if not (switch and early):
                return [], {}
            trial = split.run(_problem(Encoder.fit(profile, rows, early)), options, options.model)
            auc = metrics.metric("AUC before pricing", metrics.auc(split.truth, trial.predicted), limits=(0, 1))
            return [trial.pipeline], {"auc_before_pricing": auc}

        priced = partial(split.run, _problem(encoder), options, options.model)
        unpriced, trial = split.together(before_pricing, priced)
        pipelines, figures = unpriced
        average = float(rows[TARGET].to_numpy().mean())
        names = ("Defaulted", "Did not default" if profile.outcome_months else "Repaid")
        findings = trials.of_probabilities(split, trial, ("grade", "rate"), "default rate", names, cut=average)
        sections = findings.sections + trials.unused(profile, encoder.left_out)
        waited = any(part["reason"].startswith(_YOUNG) for part in split.selection.left_out)
        final = split.selection.month is not None and not (options.as_of or waited or profile.outcome_months)
        verdict = findings.verdict + _AS_FINAL * (final and outcomes.taken_as_final(profile, rows))
        findings = replace(findings, metrics=findings.metrics | figures, sections=sections, verdict=verdict)
        model = cls(
            profile,
            split.report("Charge-off", trial, asked, findings),
            pipelines=[trial.pipeline, *pipelines],
            switch=switch if pipelines else [],
            required=required_of(profile, early if pipelines else encoder.features),
            domain=Domain.fit(profile, rows, encoder.columns),
            average=average,
            **describe_loans(profile, rows, encoder.features),
        )
        model.held_out = split.held_out(trial)
        return model


def _split(profile: Profile, asked: list[str], as_of: date | None) -> trials.Split:
    if not profile.has("status"):
        raise trials.lacking("quality", "no column has the role status, which says whether a loan defaulted.")
    columns = dict.fromkeys([*features.columns_of(profile, asked), *assessment.document_columns(profile), SNAPSHOT])
    selection = outcomes.select(profile, store.loans(profile, list(columns)), as_of)
    try:
        return trials.Split.of(selection, "both repaid and defaulted loans")
    except NotEnoughData as error:
        young = any(part["reason"].startswith(_YOUNG) for part in selection.left_out)
        if young and not (profile.outcome_months or profile.built_in):
            raise NotEnoughData(f"{error} {_SOONER}") from None
        raise


def _problem(encoder: Encoder) -> Problem:
    return Problem("Quality", encoder, TARGET, "logit", 1, lambda rows: (rows, np.ones(len(rows))))
