"""A book while it is drafted: each column's cells, and the keys that have been settled for it so far."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from loanforest.lending.drafting.evidence import Floats, Mask
from loanforest.lending.drafting.vocabulary import label, phrase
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


class Reading:
    """A column under one set of keys. Each distinct text is read once."""

    def __init__(self, keys: dict[str, Any], typed: pl.Series, places: pl.Series) -> None:
        self.keys, self.typed, self._places = keys, typed, places
        floats = (typed.rank("dense") if typed.dtype == pl.String else typed).to_physical().cast(pl.Float64)
        self.all_numbers: Floats = floats.drop_nulls().to_numpy()
        self.numbers: Floats = floats.gather(places).to_numpy()
        self.filled: Mask = ~np.isnan(self.numbers)

    @cached_property
    def months(self) -> Floats:
        return (self.typed.dt.year() * 12 + self.typed.dt.month()).cast(pl.Float64).gather(self._places).to_numpy()


class Field:
    """One column. `cells` is the sample, and `texts` the distinct cells, sorted, that stand for the whole file."""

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
        self._reading: Reading | None = None

    def set(self, **keys: Any) -> None:
        self.keys |= keys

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

    @property
    def reading(self) -> Reading:
        """Its values as `load` will read them under the keys so far. Kinds of number read alike, and so do dates."""
        kind = Type.DATE if self.is_date else Type.NUMBER if self.type is Type.COUNT else self.type
        keys: dict[str, Any] = {key: self.keys[key] for key in _READING if key in self.keys} | {"type": kind}
        if kind is Type.MONEY and not self.currency:
            keys["type"] = Type.NUMBER
        keys["role"] = "term" if self.role == "term" else None
        if self._reading is None or self._reading.keys != keys:
            column = Column(name="cells", limits=None, **keys)
            typed = read_column(column, self.texts, decimal_mark=self.mark, strict=False)
            self._reading = Reading(keys, typed, self._places)
        return self._reading

    @cached_property
    def _places(self) -> pl.Series:
        """Where each cell of the sample is among the texts."""
        return self.cells.cast(pl.Enum(self.texts)).to_physical()

    def unread(self, typed: pl.Series | None = None) -> list[str]:
        """The texts that say something, but have no value."""
        missing = (self.reading.typed if typed is None else typed).is_null()
        return [text for text in self.texts.filter(missing).head(1_000) if not is_blank(text)]

    def rows_with(self, code: float | str) -> Mask:
        """The rows that hold one of its codes for "no value"."""
        if isinstance(code, str):
            return (self.cells.str.strip_chars() == code).fill_null(False).to_numpy()
        uncoded = copy(self)
        uncoded.keys = self.keys | {"unknown": []}
        return uncoded.numbers == code

    @property
    def filled(self) -> Mask:
        return self.reading.filled

    @property
    def numbers(self) -> Floats:
        """The sample as floats: dates in days, grades by rank, and other words in their alphabetical order."""
        return self.reading.numbers if self.ranks is None else self.ranks

    @property
    def all_numbers(self) -> Floats:
        return self.reading.all_numbers

    @property
    def months(self) -> Floats:
        return self.reading.months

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
        keys = {text: word_key(text) for text in words}
        usual = {keys[text]: words[text] for text, _ in self._counts if text in words}
        return {text: usual.setdefault(keys[text], word) for text, word in words.items()}

    @cached_property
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

    def has_words(self, most: int) -> bool:
        """Whether it has from one to so many. Quick where it has far more."""
        return len(self.texts) <= 3 * most + 6 and 0 < len(self.words) <= most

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

    def add_flag(self, source: Field, code: float | str) -> None:
        """An input that reads the same heading again, and says whether it holds this code."""
        shown = code if isinstance(code, str) else f"{code:.12g}"
        flag = Field(self.free_name(f"{source.key} is {shown}"), source.cells, source.texts)
        flag.in_every_file = source.in_every_file
        inherited = {key: source.keys[key] for key in ("not_for",) if key in source.keys}
        headings = [source.name, *source.keys.get("headings", [])]
        flag.decide("One kind of no value, told from the others", type=Type.FLAG, true_for=[code], **inherited)
        flag.set(label=f"{label(source.name)} is {shown}", known=source.known, headings=headings)
        self.fields[flag.name] = flag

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

    def stored(self) -> list[Field]:
        return [field for field in self.fields.values() if field.is_stored]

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
