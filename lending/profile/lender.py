"""One lender: its columns, and the few facts about its loans that no file states."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from datetime import date
from functools import cached_property
from typing import Any, Literal, Self

import polars as pl
from pydantic import Field, model_validator

from loanforest.lending.profile.columns import MEANINGS, ROLES, Column, Derived, Known, Table, Use, Variable

MAX_COLUMNS = 500
SNAPSHOT = "_snapshot"  # a column of stored loans: the month that each loan's file describes
PAYMENT = "_payment"  # a derived input may read the monthly payment that follows from the amount, rate and term
# Our own columns, and names that polars takes for patterns.
RESERVED = re.compile(r"_snapshot|_payment|_line|_note|_target|_month|source_id|merged|\*|\^.*\$|\s*", re.IGNORECASE)


class Scenario(Table):
    """A path for the economy, against the base forecast."""

    default_multiplier: float = Field(default=1, ge=0, le=100)
    months: int = Field(default=24, ge=1, le=480)  # for how long the multiplier holds
    recovery_change: float = Field(default=0, ge=-1, le=1)  # added to the share of a defaulted balance recovered
    weight: float = Field(default=0, ge=0, le=1)  # in the allowance; the base has what is left


class Losses(Table):
    late_days: int = Field(default=30, ge=1)  # IFRS 9's stage 2 begins here
    default_days: int = Field(default=90, ge=1)  # and stage 3 here
    late_default_chance: float = Field(default=0.6, ge=0, le=1)  # where the book cannot show it
    grace_default_chance: float = Field(default=0.25, ge=0, le=1)
    on_book: tuple[str, ...] = ()  # the defaulted statuses of loans that are not yet written off


class Profile(Table):
    name: str = "The lender"
    currency: str | None = Field(default=None, pattern="^[A-Z]{3}$")  # without one, money is shown as plain numbers
    decimal_mark: Literal[".", ","] | None = None  # for the numbers that could be read either way
    grades: tuple[str, ...] = ()  # best first
    grade_groups: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # for tables, where grades are many
    outcome_months: int | None = Field(default=None, ge=1, le=480)  # default means default within this time
    reporting_lag: int = Field(default=0, ge=0, le=24)  # months from a missed payment until the default is on record
    service_fee: float = Field(default=0, ge=0, lt=1)  # the share of each payment that an investor does not get
    origination_fee: float = Field(default=0, ge=0, lt=1)  # the share of the amount that a borrower does not get
    recovery_rate: float = Field(default=0, ge=0, le=1)  # of a defaulted balance, where the book cannot show it
    note: float = Field(default=25, gt=0)  # the smallest investment in one loan
    rejections: tuple[str, ...] = ()  # where rejections come in files of their own: the columns that those have
    quirks: Literal["lendingclub"] | None = None
    columns: dict[str, Column]
    derived: dict[str, Derived] = Field(default_factory=dict)
    losses: Losses = Field(default_factory=Losses)
    scenarios: dict[str, Scenario] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _named(cls, given: Any) -> Any:
        def named(tables: Any) -> Any:
            if not isinstance(tables, dict):
                return tables
            return {key: {**table, "name": key} if isinstance(table, dict) else table for key, table in tables.items()}

        return given | {part: named(given[part]) for part in ("columns", "derived") if part in given}

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        names = [*self.columns, *self.derived]
        grouped = [grade for group in self.grade_groups.values() for grade in group]
        roles = [column.role for column in self.columns.values() if column.role]
        problems = {
            "columns: these names are reserved, so give them others and list them under `headings`": filter(
                RESERVED.fullmatch, names
            ),
            "columns: these names are used twice, if case is ignored": _repeated(map(str.lower, names)),
            "columns: each role belongs to one column, but several have": _repeated(roles),
            "grades: listed twice": _repeated(self.grades),
            "grades: list them, best first, for the column": [] if self.grades else self.names("grade"),
            "grade_groups: not among the grades": set(grouped) - set(self.grades),
            "rejections: not among the stored columns": set(self.rejections) - set(self.stored),
        }
        for problem, found in problems.items():
            if culprits := sorted(found):
                raise ValueError(f"{problem}: {', '.join(map(repr, culprits))}")
        if len(self.stored) > MAX_COLUMNS:
            raise ValueError(f'columns: the limit is {MAX_COLUMNS}. Give the others use = "ignored"')
        if sum(scenario.weight for scenario in self.scenarios.values()) > 1 + 1e-9:
            raise ValueError("scenarios: the weights add up to more than 1")
        if self.losses.late_days > self.losses.default_days:
            raise ValueError("losses.late_days: it cannot exceed losses.default_days")
        for column in self.columns.values():
            _check_date_format(column)
        self._check_expressions()
        return self

    def _check_expressions(self) -> None:
        """A derived input must not be a way round the rule that outcomes and protected traits are never inputs."""
        fair = [c.name for c in self.stored.values() if c.known is not Known.OUTCOME and c.use is not Use.PROTECTED]
        readable = self.schema_of(fair) | ({PAYMENT: pl.Float64()} if self.has("amount", "rate", "term") else {})
        for name, derived in self.derived.items():
            allowed = "stored columns that are neither outcomes nor protected"
            _check_expression(f"derived.{name}.value", derived.value, readable, allowed)
        asked = self.schema_of(name for name, column in self.columns.items() if column.ask)
        for name, column in self.columns.items():
            if column.from_form:
                _check_expression(f"columns.{name}.from_form", column.from_form, asked, "columns with ask = true")

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Profile) and self.digest == other.digest

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()

    @property
    def built_in(self) -> bool:
        """Whether this is Lending Club, whose quirks and starter models are in `lendingclub`."""
        return self.quirks is not None

    @cached_property
    def stored(self) -> dict[str, Column]:
        """The columns that are read from files."""
        return {name: column for name, column in self.columns.items() if column.is_stored}

    @cached_property
    def roles(self) -> dict[str, Column]:
        return {column.role: column for column in self.columns.values() if column.role}

    def has(self, *roles: str) -> bool:
        return all(role in self.roles for role in roles)

    def names(self, *roles: str) -> list[str]:
        """The names of the columns that have these roles, as far as there are any."""
        return [self.roles[role].name for role in roles if role in self.roles]

    def variable(self, name: str) -> Variable:
        return self.derived.get(name) or self.columns[name]

    def schema_of(self, names: Iterable[str]) -> dict[str, pl.DataType]:
        return {name: self.columns[name].dtype for name in names}

    def role(self, role: str, available: Iterable[str] | None = None) -> pl.Expr:
        """A role's value, under the role's name: null throughout if the profile, or `available`, lacks its column.

        A status or a decision gives its meaning, and a date gives its month.
        """
        column = self.roles.get(role)
        if column is None or (available is not None and column.name not in available):
            column = Column.model_construct(type=ROLES[role].type)
            return pl.repeat(None, pl.len(), dtype=column.dtype).alias(role)
        value = column.meaning() if role in MEANINGS else pl.col(column.name)
        return (value.dt.month_start() if column.type == "date" else value).alias(role)

    def by_role(self, frame: pl.DataFrame, *roles: str) -> pl.DataFrame:
        """The same rows for code that knows roles and not names. Stored loans also have the role `snapshot`."""
        snapshot = pl.col(SNAPSHOT) if SNAPSHOT in frame.columns else pl.repeat(None, pl.len(), dtype=pl.Date)
        special = {"snapshot": snapshot.alias("snapshot"), "grade_group": self._grade_group(frame.columns)}
        return frame.select(special[role] if role in special else self.role(role, frame.columns) for role in roles)

    @property
    def group_names(self) -> tuple[str, ...]:
        """What `by_role` gives as the `grade_group`, best first: the groups, or the grades where there are none."""
        return tuple(self.grade_groups) or self.grades

    def _grade_group(self, available: list[str]) -> pl.Expr:
        groups = {grade: group for group, grades in self.grade_groups.items() for grade in grades}
        return (
            self.role("grade", available)
            .replace(groups)
            .fill_null(self.role("grade_group", available))
            .alias("grade_group")
        )

    def to_state(self) -> dict[str, Any]:
        """Built-in types only. Defaults are written out, so a saved model does not change with them."""
        return self.model_dump(mode="json")

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls.model_validate(state)


def _repeated(items: Iterable[str]) -> list[str]:
    return [item for item, count in Counter(items).items() if count > 1]


def _check_date_format(column: Column) -> None:
    if column.date_format in (None, "day first", "month first"):
        return
    try:
        date.fromisoformat(column.date_format.partition("days since ")[2])
    except ValueError:
        allowed = '"day first", "month first", "days since YYYY-MM-DD"'
        raise ValueError(
            f"columns.{column.name}.date_format: {column.date_format!r} is unknown. Allowed: {allowed}"
        ) from None


def _check_expression(key: str, sql: str, schema: dict[str, pl.DataType], allowed: str) -> None:
    try:
        expression = pl.sql_expr(sql)
        read = expression.meta.root_names()
        if others := [name for name in read if name not in schema]:
            raise ValueError(f"{key}: it cannot read {', '.join(map(repr, others))}. Allowed: {allowed}")
        (kind,) = pl.LazyFrame(schema=schema).select(expression).collect_schema().dtypes()
    except pl.exceptions.PolarsError as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"{key}: {cause}. Write SQL, with double quotes round a name that has spaces") from None
    if not read or not (kind.is_numeric() or kind == pl.Boolean):
        raise ValueError(f"{key}: it must work out a number from one or more columns")
