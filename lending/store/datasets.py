"""The three kinds of stored data, each as a profile lays it out."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeVar

import polars as pl

from loanforest.lending.lendingclub.statuses import PROVISIONAL
from loanforest.lending.profile import Column, Known, Profile, Type, Use
from loanforest.models.schemas import Schema

LOANS, REJECTIONS, UNEMPLOYMENT = "loans", "rejections", "unemployment"
SOURCE = "source_id"
DATE_ROLES = ("issued", "applied", "listed")  # A loan is of the first that it has.
ENDINGS = ("defaulted", "repaid", "cancelled")
Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)


@dataclass(frozen=True)
class Dataset:
    kind: str  # Also its table.
    profile: Profile
    columns: dict[str, Column]

    @cached_property
    def schema(self) -> Schema:
        return self.profile.schema_of(self.columns)

    def name(self, *roles: str) -> str | None:
        """The column of the first of these roles that the table has."""
        return next((name for name in self.profile.names(*roles) if name in self.columns), None)

    def role(self, role: str) -> pl.Expr:
        return self.profile.role(role, self.columns)

    @cached_property
    def date(self) -> str | None:
        """The column that puts a row in a month."""
        if self.kind == REJECTIONS:
            return self.name("applied", "listed", "issued")
        return self.name(*DATE_ROLES)

    @property
    def month(self) -> pl.Expr:
        if self.date is None:
            return self.role("issued").alias("month")
        day = pl.col(self.date)
        if self.columns[self.date].type is Type.DATE:
            day = (day.to_physical() - day.dt.day() + 1).cast(pl.Date)  # Five times as fast as month_start.
        return day.alias("month")

    @cached_property
    def outcomes(self) -> list[str]:
        return [name for name, column in self.columns.items() if column.known is Known.OUTCOME]

    @cached_property
    def traits(self) -> list[str]:
        """What describes a loan whatever its age, apart from its id."""
        return [name for name in self.columns if name not in self.outcomes and name != self.name("id")]

    @cached_property
    def fixed(self) -> list[str]:
        """The traits that cannot change. A borrower can move house, and a lender can revise a score of its own."""

        def can_change(column: Column) -> bool:
            is_own_score = column.known is Known.PRICING and column.role is None
            return is_own_score or column.use is Use.PROTECTED or column.type is Type.TEXT

        return [name for name in self.traits if not can_change(self.columns[name])]

    @property
    def ending(self) -> pl.Expr:
        """How each loan ended for good, as a place in ENDINGS, or null."""
        status = self.name("status")
        words = self.columns[status].values if status else {}
        places = {word: place for place, ending in enumerate(ENDINGS) for word in words.get(ending, ())}
        if self.profile.built_in:
            places = {word: place for word, place in places.items() if word not in PROVISIONAL}
        if not (status and places):
            return pl.repeat(None, pl.len(), dtype=pl.Int8).alias("ending")
        return pl.col(status).replace_strict(places, default=None, return_dtype=pl.Int8).alias("ending")

    @property
    def layout(self) -> object:
        """All of the profile that the table and its tallies depend on."""
        roles = {name: (column.role, column.type, column.values) for name, column in self.columns.items()}
        return roles, set(self.outcomes), set(self.fixed), self.profile.grade_groups, self.profile.built_in

    def conform(self, rows: Frame, usable: Collection[str]) -> Frame:
        """Exactly the table's columns, null but for those that are `usable`."""
        absent = (pl.lit(None, dtype).alias(name) for name, dtype in self.schema.items() if name not in usable)
        return rows.with_columns(absent).select(*self.schema)


@lru_cache(maxsize=4)
def datasets(profile: Profile) -> dict[str, Dataset]:
    declined = profile.stored if profile.has("decision") else profile.rejections
    rates = {"month": {"role": "issued"}, "state": {"role": "id"}, "rate": {"type": "percent", "known": "outcome"}}
    unemployment = Profile.model_validate({"columns": rates})  # A state's rate for a month can be revised.
    return {
        LOANS: Dataset(LOANS, profile, profile.stored),
        REJECTIONS: Dataset(REJECTIONS, profile, {name: profile.stored[name] for name in declined}),
        UNEMPLOYMENT: Dataset(UNEMPLOYMENT, unemployment, unemployment.stored),
    }
