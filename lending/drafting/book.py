"""A book while it is drafted: each column's cells, and the keys that have been settled for it so far."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from loanforest.lending.drafting.evidence import Floats, Mask
from loanforest.lending.drafting.vocabulary import phrase
from loanforest.lending.errors import UserError
from loanforest.lending.profile import MEANINGS, ROLES, Column, Known, Type, Use
from loanforest.lending.readers import read_column
from loanforest.lending.readers.text import category, is_blank, plain, word_key

MAX_WORDS = 300
_READING = ("type", "unit", "scale", "date_format", "ranges", "unknown", "aliases")


@dataclass(frozen=True)
class Hints:
    """The options of `init`."""

    roles: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by meaning, such as "defaulted"
    name: str | None = None
    currency: str | None = None

    def words(self, role: str) -> dict[str, str]:
        """What the named values of a status or a decision mean. `1.0` is `1`, and case does not matter."""
        pairs = {((category(word) or word).lower(), m) for m in MEANINGS[role] for word in self.values.get(m, ())}
        if len(dict(pairs)) < len(pairs):
            raise UserError("One value is given two meanings. Name each value with one option only.")
        return dict(sorted(pairs))


class Field:
    """One column. `cells` is the sample, and `texts` the distinct cells that stand for the whole file."""

    def __init__(self, name: str, cells: pl.Series, texts: pl.Series) -> None:
        self.name = self.key = name  # the key in the profile differs only where the heading cannot be one
        self.heading = phrase(name)
        self.cells, self.texts = cells, texts
        self.keys: dict[str, Any] = {"type": Type.TEXT}
        self.reason = ""
        self.checks: list[str] = []
        self.decided = False  # no later step looks at it
        self.insisted = False  # its role was given as an option
        self.in_every_file = True
        self.folded: Field | None = None  # the column whose `instead` reads this one
        self.mark: str | None = None  # the decimal mark
        self.currency = self.heading.currency
        self.ranks: Floats | None = None  # of grades
        self.strength: dict[str, float] = {}  # its AUC for each answer

    def set(self, **keys: Any) -> None:
        self.keys |= keys
        if not keys.keys().isdisjoint(_READING):
            for cached in ("values", "numbers", "all_numbers", "filled", "months"):
                self.__dict__.pop(cached, None)

    def retype(self, kind: Type, **keys: Any) -> None:
        if kind in (Type.CATEGORY, Type.TEXT):
            self.keys = {key: value for key, value in self.keys.items() if key not in _READING}
        elif Type.PERCENT in (kind, self.type) and kind is not self.type:
            self.keys.pop("unit", None)
        self.set(type=kind, **keys)

    def decide(self, reason: str, **keys: Any) -> None:
        self.set(**keys)
        self.reason, self.decided = reason, True

    def leave_out(self, reason: str, **keys: Any) -> None:
        self.decide(reason, why=reason, **keys)

    @property
    def type(self) -> Type:
        return self.keys["type"]

    @property
    def role(self) -> str | None:
        return self.keys.get("role")

    @property
    def use(self) -> Use:
        return self.keys.get("use") or (ROLES[self.role].use if self.role else Use.INPUT)

    @property
    def known(self) -> Known:
        return self.keys.get("known") or (ROLES[self.role].known if self.role else Known.APPLICATION)

    @property
    def is_stored(self) -> bool:
        return self.use is not Use.IGNORED

    @property
    def is_number(self) -> bool:
        return self.type in (Type.NUMBER, Type.COUNT, Type.MONEY, Type.PERCENT)

    @property
    def is_date(self) -> bool:
        return self.type in (Type.MONTH, Type.DATE)

    def read(self, cells: pl.Series) -> pl.Series:
        """As `load` will read them under the keys so far, but with null for a cell that it would refuse."""
        keys = {key: self.keys[key] for key in _READING if key in self.keys}
        column = Column(name="cells", role="term" if self.role == "term" else None, limits=None, **keys)
        return read_column(column, cells, decimal_mark=self.mark, strict=False)

    def unread(self, values: pl.Series) -> list[str]:
        """The texts that say something, but have no place among these values."""
        return [text for text in self.texts.filter(values.is_null()).head(1_000) if not is_blank(text)]

    @cached_property
    def values(self) -> pl.Series:
        return self.read(self.cells)

    @cached_property
    def filled(self) -> Mask:
        return self.values.is_not_null().to_numpy()

    @cached_property
    def numbers(self) -> Floats:
        """The sample as floats: dates in days, grades by rank, and other words in their alphabetical order."""
        if self.ranks is not None:
            return self.ranks
        values = self.values.rank("dense") if self.values.dtype == pl.String else self.values
        return values.to_physical().cast(pl.Float64).to_numpy()

    @cached_property
    def all_numbers(self) -> Floats:
        return self.read(self.texts).drop_nulls().to_physical().cast(pl.Float64).to_numpy()

    @cached_property
    def months(self) -> Floats:
        return (self.values.dt.year() * 12 + self.values.dt.month()).cast(pl.Float64).to_numpy()

    @property
    def highest(self) -> float:
        return float(self.all_numbers.max(initial=-np.inf))

    @property
    def whole(self) -> bool:
        return self.is_number and bool((self.all_numbers % 1 == 0).all())

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """Each text's word, if there are few. Texts that differ only in case or spacing are one word."""
        if len(self.texts) > 2 * MAX_WORDS:
            return {}
        words = {text: category(text) for text in self.texts if not is_blank(text)}
        usual = {word_key(text): words[text] for text, _ in self._counts if text in words}
        return {text: usual.setdefault(word_key(text), word) for text, word in words.items()}

    @property
    def _counts(self) -> list[tuple[str, int]]:
        """Commonest last."""
        return self.cells.rename("text").value_counts().sort("count", "text").rows()

    @cached_property
    def words(self) -> dict[str, int]:
        """Its values as words, each with its rows in the sample. Empty if there are very many."""
        words = dict.fromkeys(self._spellings.values(), 0)
        for text, count in self._counts if words else ():
            if text in self._spellings:
                words[self._spellings[text]] += count
        return words

    @cached_property
    def categories(self) -> pl.Series:
        return self.cells.replace_strict(self._spellings, default=None, return_dtype=pl.String)


class Book:
    def __init__(self, fields: list[Field], rows: int) -> None:
        self.fields = {field.name: field for field in fields}
        self.keys: dict[str, Any] = {}  # the profile's own keys
        self.comments: dict[str, str] = {}
        self.form: dict[str, dict[str, Any]] = {}  # columns that only the form has
        self.derived: dict[str, dict[str, Any]] = {}
        self.asked: list[Field] = []
        self.notes: list[str] = []
        self.status = np.full(rows, "")  # each sampled row's meaning
        self.approved: Floats | None = None

    def state(self, key: str, value: Any, comment: str = "") -> None:
        self.keys[key], self.comments[key] = value, comment

    def check(self, field: Field, doubt: str) -> None:
        """A guess that the user should look at."""
        field.checks.append(f"To check: {doubt}")

    def fold(self, other: Field, into: Field) -> None:
        into.set(instead=[*into.keys.get("instead", []), other.name])
        other.folded = into
        other.decide(f"Read in place of {into.name} where it is filled in", use=Use.IGNORED)

    def named(self, name: str) -> Field:
        alike = [field for field in self.fields.values() if plain(field.name) == plain(name)]
        if name not in self.fields and len(alike) != 1:
            raise UserError(f"The file has no column {name!r}. It has {', '.join(map(repr, self.fields))}.")
        return self.fields.get(name) or alike[0]

    def free_name(self, name: str) -> str:
        taken = {plain(each) for each in (*(field.key for field in self.fields.values()), *self.form, *self.derived)}
        return next(each for n in range(1, len(taken) + 3) if plain(each := name + f"_{n}" * (n > 1)) not in taken)

    def role(self, role: str) -> Field | None:
        return next((field for field in self.fields.values() if field.role == role), None)

    def undecided(self) -> list[Field]:
        return [field for field in self.fields.values() if not field.decided]

    def inputs(self) -> list[Field]:
        return [field for field in self.fields.values() if field.use is Use.INPUT]

    def has_status(self, *meanings: str) -> Mask:
        return np.isin(self.status, meanings)

    @property
    def loans(self) -> Mask:
        """The rows that became loans."""
        return ~self.has_status("cancelled") & (True if self.approved is None else self.approved == 1)

    @property
    def defaulted(self) -> Floats | None:
        """Of the loans that have ended."""
        ended = np.select([self.has_status("defaulted"), self.has_status("repaid")], [1.0, 0.0], np.nan)
        return np.where(self.loans, ended, np.nan) if self.role("status") else None

    def good_answers(self) -> list[Floats]:
        """The book's answers, with 1 for what an applicant would want."""
        defaulted = self.defaulted
        return [each for each in (self.approved, None if defaulted is None else 1 - defaulted) if each is not None]
