"""What the four tasks have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import polars as pl
from typing_extensions import TypedDict  # pydantic refuses the standard one before Python 3.12

from loanforest.lending.errors import UserError
from loanforest.lending.evaluation.assessment import HeldOut
from loanforest.lending.evaluation.holdout import Selection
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
    """Which model gave an answer, and what it learned from. A starter is version 0; an undated book has no months."""

    task: str
    source: Source
    version: int
    first_month: str | None
    last_month: str | None
    as_of: str | None
    synthetic: bool
    description: str


class Model(ABC):
    task: ClassVar[str]
    outputs: ClassVar[tuple[str, ...]]  # what `predict` returns, besides `note`
    required: Sequence[str]  # a file must have these columns, and a row a value in those of them that have a role

    report: Report
    profile: Profile  # as it was when the model was trained
    held_out: HeldOut | None = None  # set by `train`, and not saved
    source: Source = "trained"
    version: int = 0

    @classmethod
    @abstractmethod
    def train(cls, options: Options) -> Self:
        """Test on a holdout of the loaded data, then fit on all. Raises NotEnoughData."""

    @classmethod
    def select(cls, profile: Profile, rows: pl.DataFrame, as_of: date | None = None) -> Selection:
        """Those of any typed rows that can be judged, with their other columns kept and the answer as TARGET."""
        raise NotImplementedError

    @property
    @abstractmethod
    def columns(self) -> list[str]:
        """Every column of a file that `predict` reads."""

    @abstractmethod
    def predict(self, frame: pl.DataFrame) -> pl.DataFrame:
        """`outputs` and a `note` (null when there is nothing to say) for each row. Any but `required` may be absent."""

    def reasons(self, frame: pl.DataFrame) -> pl.DataFrame:
        """`reason_1` to `reason_4`: what counts against each row, worst first."""
        raise UserError(f"The {self.task} model gives no reasons by row. The Invest page explains a single loan.")

    @abstractmethod
    def to_state(self) -> dict[str, Any]:
        """Everything but the report and the profile, as built-in types and NumPy arrays."""

    @classmethod
    @abstractmethod
    def from_state(cls, profile: Profile, state: dict[str, Any], report: Report) -> Self: ...

    def about(self) -> About:
        return self._about

    @cached_property
    def _about(self) -> About:
        report = self.report
        return About(
            task=self.task,
            source=self.source,
            version=self.version,
            first_month=report["data"]["first_month"],
            last_month=report["data"]["last_month"],
            as_of=report["as_of"],
            synthetic=report["synthetic"],
            description=f"the {self.source} {self.task} model (version {self.version}), which learned from "
            f"{reports.learned_from(report)}",
        )
