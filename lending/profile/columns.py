"""What one column means. Readers, tables, features, forms and the API are all built from these declarations.

In a typed frame, unknown is null, percentages are in percent (10.65), money is in whole units of the currency, terms
are in months, and a month is the date of its first day. `unit`, `scale` and `date_format` say how a file differs.
"""

from enum import StrEnum
from typing import Any, Literal, NamedTuple, Self

import polars as pl
from pydantic import BaseModel, ConfigDict, Field, model_validator


class Type(StrEnum):
    NUMBER = "number"
    COUNT = "count"
    MONEY = "money"
    PERCENT = "percent"
    CATEGORY = "category"
    FLAG = "flag"
    TEXT = "text"
    MONTH = "month"
    DATE = "date"


class Known(StrEnum):
    """When a value becomes known, in order. A task may use what is known by the moment of its question."""

    APPLICATION = "application"
    CREDIT_REPORT = "credit report"
    PRICING = "pricing"
    OUTCOME = "outcome"

    @property
    def rank(self) -> int:
        return list(Known).index(self)


class Use(StrEnum):
    INPUT = "input"
    PROTECTED = "protected"  # never an input; kept for the fairness tables
    STORED = "stored"  # never an input itself, though a derived input may read it
    FORM = "form"  # only asked of a borrower, so that another column's `from_form` can read it
    IGNORED = "ignored"  # neither read nor stored


class Role(NamedTuple):
    """What a role implies, unless the column says otherwise."""

    type: Type
    known: Known
    use: Use = Use.STORED
    limits: tuple[float, float] | None = None


_PAID = Role(Type.MONEY, Known.OUTCOME)
ROLES = {
    "id": Role(Type.TEXT, Known.APPLICATION),
    "applied": Role(Type.DATE, Known.APPLICATION),
    "listed": Role(Type.MONTH, Known.APPLICATION),
    "issued": Role(Type.MONTH, Known.APPLICATION),
    "amount": Role(Type.MONEY, Known.APPLICATION, Use.INPUT, (0, 1e12)),
    "term": Role(Type.COUNT, Known.APPLICATION, Use.INPUT, (1, 480)),
    "income": Role(Type.MONEY, Known.APPLICATION, Use.INPUT),
    "score": Role(Type.NUMBER, Known.APPLICATION, Use.INPUT),
    "region": Role(Type.CATEGORY, Known.APPLICATION, Use.PROTECTED),
    "decision": Role(Type.CATEGORY, Known.OUTCOME),
    "grade": Role(Type.CATEGORY, Known.PRICING, Use.INPUT),
    "grade_group": Role(Type.CATEGORY, Known.PRICING),
    "rate": Role(Type.PERCENT, Known.PRICING, Use.INPUT, (0, 10_000)),
    "installment": Role(Type.MONEY, Known.PRICING),
    "funded_amount": Role(Type.MONEY, Known.PRICING),
    "left_to_fund": Role(Type.MONEY, Known.PRICING),
    "in_policy": Role(Type.FLAG, Known.PRICING),
    "status": Role(Type.CATEGORY, Known.OUTCOME),
    "days_late": Role(Type.COUNT, Known.OUTCOME),
    "ended": Role(Type.MONTH, Known.OUTCOME),
    "last_payment": Role(Type.MONTH, Known.OUTCOME),
    **dict.fromkeys(("outstanding", "written_off", "total_payment", "principal_received"), _PAID),
    **dict.fromkeys(("interest_received", "late_fees", "recoveries", "collection_fees"), _PAID),
}
# What the words of a status or a decision can mean. "grace" is under 30 days late, and "cancelled" was never paid out.
MEANINGS = {
    "status": ("running", "grace", "late", "defaulted", "repaid", "cancelled"),
    "decision": ("approved", "declined", "withdrawn"),
}
_DTYPES: dict[Type, pl.DataType] = {
    **dict.fromkeys((Type.NUMBER, Type.MONEY, Type.PERCENT), pl.Float64()),
    **dict.fromkeys((Type.CATEGORY, Type.TEXT), pl.String()),
    **dict.fromkeys((Type.MONTH, Type.DATE), pl.Date()),
    Type.COUNT: pl.Int32(),
    Type.FLAG: pl.Boolean(),
}
Task = Literal["approval", "grade", "quality", "survival"]


class Table(BaseModel):
    """A table of profile.toml. A misspelt key is refused, as it would otherwise change nothing."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True)


class Guess(Table):
    """A description that a borrower may choose in place of a number that they do not know."""

    value: float
    label: str
    help: str = ""


class Variable(Table):
    """What a column and a derived input have in common."""

    name: str  # its key in the profile
    label: str
    type: Type = Type.NUMBER
    more_is: Literal["better", "worse"] | None = None  # for the applicant; every model keeps to it
    not_for: tuple[Task, ...] = ()  # tasks that must not use it
    why: str = ""  # why it is used as it is; reports give this for what they leave out

    @model_validator(mode="before")
    @classmethod
    def _label(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        words = str(given.get("name", "")).replace("_", " ")
        return {"label": words[:1].upper() + words[1:], **given}

    @property
    def dtype(self) -> pl.DataType:
        return _DTYPES[self.type]

    @property
    def is_number(self) -> bool:
        return self.type in (Type.NUMBER, Type.COUNT, Type.MONEY, Type.PERCENT)

    @property
    def is_date(self) -> bool:
        return self.type in (Type.MONTH, Type.DATE)


class Derived(Variable):
    value: str  # an SQL expression over the typed columns


class Column(Variable):
    role: str | None = None
    known: Known = Known.APPLICATION
    use: Use = Use.INPUT
    values: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # a status's or decision's words, by meaning
    blank_means_none: bool = False  # an empty cell says "never happened", and is not a gap
    required: bool = False  # a row is not scored without it

    # How files write it.
    headings: tuple[str, ...] = ()  # besides its name
    instead: tuple[str, ...] = ()  # headings whose cell, where it is filled, takes this column's place
    unit: Literal["percent", "fraction", "months", "years"] | None = None
    scale: float = Field(default=1, gt=0)  # 1000 for money in thousands
    date_format: str | None = None  # "day first", "month first" or "days since YYYY-MM-DD"
    ranges: Literal["low", "middle"] | None = None  # how to read a cell such as 660-664 or <20%
    unknown: tuple[float | str, ...] = ()  # codes for "no value"
    true_for: tuple[float | str, ...] = ()  # makes a flag: yes for these cells, and no for any other, even a blank
    aliases: dict[str, str] = Field(default_factory=dict)  # a cell's text, to the value that it stands for
    limits: tuple[float, float] | None = None  # a number outside these is a mistake
    typical: tuple[float, float] | None = None  # where most values lie; a column far from here may be in another unit

    # How models read it.
    band: float | None = Field(default=None, gt=0)  # rounded down to a multiple of this
    blur: float | None = Field(default=None, gt=0, lt=1)  # noise, as a share, added while approval is trained

    # On the borrower's form.
    ask: bool = False
    help: str = ""
    accepts: tuple[float, float] | None = None  # what the form and the API take, if not `limits`
    per: Literal["month", "year"] | None = None  # the period that an income or a payment covers
    choices: tuple[float | str, ...] = ()  # the only values on offer, such as terms
    guesses: tuple[Guess, ...] = ()
    from_form: str | None = None  # an SQL expression that works it out from the columns asked

    @model_validator(mode="before")
    @classmethod
    def _implied(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if (role := given.get("role")) is not None:
            if not isinstance(role, str) or role not in ROLES:
                raise ValueError(f"its role {role!r} is unknown. Allowed: {', '.join(ROLES)}")
            given = ROLES[role]._asdict() | given
        if given.get("use") == Use.PROTECTED:
            given = {"type": Type.CATEGORY} | given
        if given.get("known") == Known.OUTCOME or given.get("type") in (Type.TEXT, Type.MONTH, Type.DATE):
            given = {"use": Use.STORED} | given
        return given

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        meanings = MEANINGS.get(self.role or "", ())
        words = [word.strip().lower() for listed in self.values.values() for word in listed]
        implied = ROLES.get(self.role or "")
        units = ("percent", "fraction") if self.type is Type.PERCENT else ("months", "years") * self.is_number
        problems = {
            f"`values` says what its words mean, under these keys: {', '.join(meanings)}": bool(meanings)
            and (not self.values or not set(self.values) <= set(meanings)),
            "`values` is only for the roles status and decision": self.values and not meanings,
            "`values` gives one word two meanings": len(set(words)) < len(words),
            "what is known only as an outcome cannot be an input. Allowed for `use`: stored, ignored": self.use
            is Use.INPUT
            and (self.known is Known.OUTCOME or (implied and implied.known is Known.OUTCOME)),
            f"a {self.type} cannot be an input. Allowed for `use`: stored, protected, ignored": self.use is Use.INPUT
            and (self.is_date or self.type is Type.TEXT),
            f"the role {self.role} needs a type such as {implied and implied.type}": implied
            and _family(implied.type) != _family(self.type),
            "a column with a role must be read. Remove `role`, or change `use`": self.role and not self.is_stored,
            '`true_for` needs type = "flag"': self.true_for and self.type is not Type.FLAG,
            "`more_is` needs a number or a flag": self.more_is and not (self.is_number or self.type is Type.FLAG),
            f"a {self.type} cannot be in {self.unit}. Allowed: {', '.join(units) or 'no `unit`'}": self.unit
            and self.unit not in units,
            "a protected or ignored column, or an outcome, cannot be asked for": self.ask
            and (self.use in (Use.PROTECTED, Use.IGNORED) or self.known is Known.OUTCOME),
            "`limits` is the lowest value, then the highest": self.limits and self.limits[0] > self.limits[1],
        }
        if problem := next((words for words, found in problems.items() if found), None):
            raise ValueError(problem)
        return self

    @property
    def is_stored(self) -> bool:
        return self.use not in (Use.FORM, Use.IGNORED)

    def meaning(self) -> pl.Expr:
        """What each row's status or decision means: one of MEANINGS, or null."""
        meanings = {word: meaning for meaning, words in self.values.items() for word in words}
        return pl.col(self.name).replace_strict(meanings, default=None, return_dtype=pl.String)


def _family(kind: Type) -> object:
    return pl.Float64() if kind is Type.COUNT else _DTYPES[kind]
