"""What the four tasks have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import date
from typing import Any, ClassVar, Literal, Self, TypedDict

import polars as pl

from loanforest.lending.modelling.engines import Engine
from loanforest.lending.profile import Profile
from loanforest.lending.reporting import reports
from loanforest.lending.reporting.reports import Report

Kind = Literal["blend", "forest", "scorecard"]
Source = Literal["starter", "trained"]


@dataclass(frozen=True)
class Options:
    profile: Profile
    as_of: date | None = None  # use only what was known at this month's end
    engine: Engine = "own"
    model: Kind = "blend"  # for approval and quality


class About(TypedDict):
    """Which model gave an answer, and what it learned from."""

    task: str
    source: Source
    first_month: str
    last_month: str
    synthetic: bool
    description: str


class Model(ABC):
    task: ClassVar[str]
    required: ClassVar[tuple[str, ...]]  # a row cannot be scored without these columns
    outputs: ClassVar[tuple[str, ...]]  # what `predict` returns, besides `note`

    report: Report
    profile: Profile  # as it was when the model was trained
    source: Source = "trained"

    @classmethod
    @abstractmethod
    def train(cls, options: Options) -> Self:
        """Judge on the latest months of the loaded data, then fit on all. Raises NotEnoughData."""

    @property
    @abstractmethod
    def columns(self) -> list[str]:
        """Every column of a file that `predict` reads."""

    @abstractmethod
    def predict(self, frame: pl.DataFrame) -> pl.DataFrame:
        """`outputs` and a `note` (null when there is nothing to say) for each row. Any but `required` may be absent."""

    @abstractmethod
    def to_state(self) -> dict[str, Any]:
        """Everything but the report, as built-in types and NumPy arrays."""

    @classmethod
    @abstractmethod
    def from_state(cls, profile: Profile, state: dict[str, Any], report: Report) -> Self: ...

    def about(self) -> About:
        data, synthetic = self.report["data"], self.report["synthetic"]
        return About(
            task=self.task,
            source=self.source,
            first_month=data["first_month"],
            last_month=data["last_month"],
            synthetic=synthetic,
            description=f"the {self.source} {self.task} model, which learned from "
            f"{'synthetic data for ' if synthetic else ''}{reports.span(data)}",
        )
