"""Will this application become a loan?"""

from dataclasses import replace
from datetime import date
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from loanforest.lending.evaluation.assessment import MONTH, TARGET
from loanforest.lending.evaluation.holdout import Selection, recency
from loanforest.lending.modelling.applicability import Domain
from loanforest.lending.modelling.fitting import Problem
from loanforest.lending.profile import Profile
from loanforest.lending.tasks import trials
from loanforest.lending.tasks.approval import applications
from loanforest.lending.tasks.base import Options
from loanforest.lending.tasks.pipeline_model import PipelineModel, describe_loans, required_of

HALF_LIFE = 12  # months: the rules for approval change, so recent decisions count for more
STRAYS = 0.0005  # one request for a million does not mean that the model has seen such requests


class ApprovalModel(PipelineModel):
    task = "approval"
    outputs = ("probability",)

    @classmethod
    def select(cls, profile: Profile, rows: pl.DataFrame, as_of: date | None = None) -> Selection:
        return applications.select(profile, rows, as_of)

    @classmethod
    def train(cls, options: Options) -> Self:
        profile = options.profile
        selection, one_sided = applications.read(profile, options.as_of)
        split, rows = trials.Split.of(selection, "both loans and rejections"), selection.rows
        asked = [name for name in applications.inputs(profile) if name not in one_sided]
        encoder = trials.encoder_for(selection, asked)
        problem = Problem("Approval", encoder, TARGET, "logit", -1, partial(_training_rows, profile))
        trial = split.run(problem, options, options.model)
        findings = trials.of_probabilities(split, trial, ("score",), "approval rate", ("Approved", "Rejected"), cut=0.5)
        findings = replace(findings, sections=findings.sections + trials.unused(profile, one_sided | encoder.left_out))
        model = cls(
            profile,
            split.report("Approval", trial, asked, findings),
            pipelines=[trial.pipeline],
            switch=[],
            required=required_of(profile, encoder.features),
            domain=Domain.fit(profile, rows, encoder.columns, STRAYS),
            average=float(rows[TARGET].to_numpy().mean()),
            **describe_loans(profile, rows.filter(TARGET), encoder.features),
        )
        model.held_out = split.held_out(trial)
        return model


def _training_rows(profile: Profile, rows: pl.DataFrame) -> tuple[pl.DataFrame, np.ndarray]:
    """Blurring hides a difference in how loans and rejections record a number, such as an amount that was cut."""
    random = np.random.default_rng(0)
    blurs = {name: column.blur for name, column in profile.stored.items() if column.blur and name in rows.columns}
    blurred = (rows[name] * pl.Series(np.exp(random.normal(0, blur, len(rows)))) for name, blur in blurs.items())
    return rows.with_columns(blurred), recency(rows[MONTH], HALF_LIFE)
