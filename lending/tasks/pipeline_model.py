"""How the approval, grade and quality models answer: for a frame, or in microseconds for plain values.

Values go by column name. A column that is left out is absent, and None is a blank.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from loanforest.lending.modelling import features, reasons
from loanforest.lending.modelling.applicability import Domain
from loanforest.lending.modelling.derived import Values
from loanforest.lending.modelling.pipeline import Pipeline
from loanforest.lending.profile import Profile
from loanforest.lending.reporting.reports import Report
from loanforest.lending.tasks.base import Model

_PLAIN = ("switch", "required", "average", "deciles", "max_amount_to_income")


@dataclass(eq=False)
class PipelineModel(Model):
    profile: Profile
    report: Report
    pipelines: list[Pipeline]  # the main one, and perhaps another that was fitted without the `switch` columns
    switch: list[str]  # a row with a value in none of these goes to that other
    required: Sequence[str]
    domain: Domain
    average: float  # the mean answer of the rows that it learned from
    deciles: dict[str, np.ndarray]  # of each numeric input among the loans made, from the least to the most
    max_amount_to_income: float | None  # which all but one loan in a thousand kept within

    @property
    def columns(self) -> list[str]:
        return self._columns

    def predict(self, frame: pl.DataFrame) -> pl.DataFrame:
        def answer(pipeline: Pipeline, rows: pl.DataFrame) -> pl.DataFrame:
            encoder = pipeline.encoder
            return pl.DataFrame(self._outputs(pipeline.predict(encoder.transform(rows), encoder.absent(rows.columns))))

        return self._routed(frame, answer).with_columns(self.domain.notes(frame))

    def reasons(self, frame: pl.DataFrame) -> pl.DataFrame:
        return self._routed(frame, reasons.reasons)

    def answers(self, values: Values) -> np.ndarray:
        """The chance, or the unrounded grade. Any value may be a sequence, with one item for each row."""
        given = (values.get(name) for name in self.switch)
        if mixed := next((value for value in given if isinstance(value, list | tuple) and None in value), None):
            # The rows may belong to different pipelines.
            rows = ({k: v[i] if np.ndim(v) else v for k, v in values.items()} for i in range(len(mixed)))
            return np.array([self.answer(row) for row in rows])
        pipeline = self._pipeline_for(values)
        return pipeline.predict(pipeline.encoder.encode(values), pipeline.encoder.absent(values))

    def answer(self, values: Values) -> float:
        return float(self.answers(values)[0])

    def note(self, values: Values) -> str | None:
        return self.domain.note(values)

    def predict_one(self, values: Values) -> dict[str, Any]:
        """The row that `predict` would give."""
        return {self.outputs[0]: self.answer(values), "note": self.note(values)}

    def contributions(self, values: Values) -> dict[str, float]:
        """How far each known input moves one row's answer from that of the typical loan made."""
        pipeline = self._pipeline_for(values)
        encoder, absent = pipeline.encoder, pipeline.encoder.absent(values)
        X, reference = encoder.encode(values), self._typical_loan(pipeline)
        (scores,) = reasons.contributions(pipeline, X.copy(), absent, reference).astype(np.float64)
        own, usual = pipeline.predict(np.vstack([X, reference]), absent).tolist()
        slope = 1.0
        if pipeline.link == "logit":  # of the chord from that loan's log-odds to this row's
            run = np.log(own / usual * (1 - usual) / (1 - own))
            slope = (own - usual) / run if abs(run) > 1e-6 else own * (1 - own)
        unknown = absent.union(pipeline.unknowns.dates)
        return {name: float(slope * s) for name, s in zip(encoder.features, scores, strict=True) if name not in unknown}

    def input_values(self, values: Values) -> dict[str, Any]:
        """One row's inputs, the derived ones among them. A blank is None."""
        encoder = self._pipeline_for(values).encoder
        (row,), absent = encoder.encode(values), encoder.absent(values)
        return {
            name: _plain(row[span.start]) if name in self.profile.derived else values[name]
            for name, span in encoder.slices.items()
            if name not in absent
        }

    @cached_property
    def typical(self) -> dict[str, Any]:
        """The typical loan made: each input's median or commonest category."""
        encoder, unknowns = self.pipelines[0].encoder, self.pipelines[0].unknowns
        row = self._typical_loan(self.pipelines[0])
        found: dict[str, Any] = {name: _plain(row[span.start]) for name, span in encoder.slices.items()}
        for name, categories in encoder.categories.items():
            found[name] = categories[row[encoder.slices[name]].argmax()]
        for name in self.profile.names("grade"):
            if found.get(name):
                found[name] = self.profile.grades[round(found[name]) - 1]
        return {name: value for name, value in found.items() if name not in unknowns.dates}

    def to_state(self) -> dict[str, Any]:
        parts = {"pipelines": [pipeline.to_state() for pipeline in self.pipelines], "domain": self.domain.to_state()}
        return parts | {name: getattr(self, name) for name in _PLAIN}

    @classmethod
    def from_state(cls, profile: Profile, state: dict[str, Any], report: Report) -> Self:
        pipelines = [Pipeline.from_state(profile, each) for each in state["pipelines"]]
        parts: dict[str, Any] = {"pipelines": pipelines, "domain": Domain.from_state(profile, state["domain"])}
        return cls(profile, report, **state | parts)

    def _outputs(self, answers: np.ndarray) -> dict[str, Any]:
        return {self.outputs[0]: answers}

    @cached_property
    def _columns(self) -> list[str]:
        return list(dict.fromkeys(column for pipeline in self.pipelines for column in pipeline.encoder.columns))

    def _typical_loan(self, pipeline: Pipeline) -> np.ndarray:
        row = pipeline.unknowns.typical.copy()
        for name, span in pipeline.encoder.slices.items():
            column = self.profile.columns.get(name)
            if name in self.deciles and not (column and column.blank_means_none):
                row[span] = self.deciles[name][5]
        return row

    def _pipeline_for(self, values: Values) -> Pipeline:
        return self.pipelines[0 if any(values.get(name) is not None for name in self.switch) else -1]

    def _routed(self, frame: pl.DataFrame, answer: Callable[[Pipeline, pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
        given = [pl.col(name).is_not_null() for name in self.switch if name in frame.columns]
        main = frame.select(pl.any_horizontal(pl.repeat(False, len(frame)), *given)).to_series()
        if main.all() or not main.any():
            return answer(self.pipelines[0 if main.any() else -1], frame)
        parts = [answer(self.pipelines[0], frame.filter(main)), answer(self.pipelines[-1], frame.filter(~main))]
        return pl.concat(parts)[np.argsort(np.argsort(~main.to_numpy(), kind="stable"))]


def required_of(profile: Profile, names: Sequence[str]) -> list[str]:
    """The columns behind these features that the profile requires."""
    return [name for name in features.columns_of(profile, names) if profile.columns[name].required]


def describe_loans(profile: Profile, loans: pl.DataFrame, names: Sequence[str]) -> dict[str, Any]:
    """`deciles` and `max_amount_to_income`."""
    named = dict.fromkeys([*names, *features.columns_of(profile, names)])
    numbers = (
        features.values(profile, loans, [name]).to_series() for name in named if profile.variable(name).is_number
    )
    levels = np.linspace(0, 1, 11)
    deciles = {
        values.name: np.quantile(values.drop_nulls().to_numpy(), levels, method="nearest").astype(np.float64)
        for values in numbers
        if values.count()
    }
    ratios = profile.by_role(loans, "amount", "income").filter(pl.col("income") > 0).select(pl.first() / pl.last())
    return {"deciles": deciles, "max_amount_to_income": ratios.to_series().quantile(0.999, "higher")}


def _plain(value: np.floating) -> float | None:
    return None if np.isnan(value) else float(f"{value:.7g}")
