"""One field of a row. Each kind checks a value and gives its JSON Schema, side by side so that the two agree.

A value is written as in the lender's files: in the same units, with the same codes for "no value".
"""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic_core import CoreSchema, core_schema

from loanforest.app.fields import Number
from loanforest.lending.lendingclub import api as lendingclub
from loanforest.lending.profile import Column, Profile, Type
from loanforest.lending.readers import unit_factor, value_reader
from loanforest.lending.readers.errors import BadValue

MAX_TEXT = 100
MAX_LISTED = 12  # values that an error spells out, and that close a category without `choices`
_DIGIT = re.compile(r"[0-9]")
_FLAGS = (True, False, 0, 1, "0", "1", "true", "false", "True", "False", "yes", "no", "Yes", "No", "Y", "N")


class Cell:
    """Any short text. Use it as `Annotated[Any, Cell(...)]`."""

    def __init__(self, profile: Profile, column: Column, required: bool) -> None:
        self.profile, self.column, self.required = profile, column, required
        self.convert, self._is_count = value_reader(profile, column), column.type is Type.COUNT
        # Besides what its kind allows: the profile's own words and, unless it is required, ways to say "unknown".
        blanks = [] if required else [None, "", *_both_ways(column.unknown)]
        self.words = _distinct([*_both_ways(tuple(column.aliases)), *blanks])

    def check(self, value: Any) -> Any:
        if not isinstance(value, str | int | float) or isinstance(value, bool) or len(str(value)) > MAX_TEXT:
            raise ValueError(f"Send text of up to {MAX_TEXT} characters.")
        return self.convert(value)

    def schema(self) -> dict[str, Any]:
        return {"type": ["string", "number"], "maxLength": MAX_TEXT}

    def unit(self) -> str:
        return ""

    def read(self, value: Any) -> Any:
        try:
            if value is None or value == "":
                found = None
            elif type(value) is not bool and value in self.words:
                found = self.convert(value)
            else:
                found = self.check(value)
        except BadValue as error:
            raise ValueError(f"This {error.reason.partition('. ')[0].rstrip('.')}.") from None
        if found is None and self.required:
            raise ValueError("This is needed.")
        return round(found) if self._is_count and found is not None else found

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(self.read)

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: Any) -> dict[str, Any]:
        found = self.schema()
        if "enum" in found:
            found = {"enum": _distinct([*found["enum"], *self.words])}
        elif self.words:
            found = {"anyOf": [found, {"enum": self.words}]}
        codes = (
            [] if self.required else [f"{code:g}" if isinstance(code, float) else code for code in self.column.unknown]
        )
        about = [
            f"{self.column.label}{self.unit()}.",
            self.column.help,
            f"These mean unknown: {', '.join(codes)}." if codes else "",
            "Null means none on record." * self.column.blank_means_none,
        ]
        return {**found, "title": self.column.label, "description": " ".join(filter(None, about))}


class NumberCell(Cell):
    def __init__(self, profile: Profile, column: Column, required: bool) -> None:
        super().__init__(profile, column, required)
        self.factor, self.typed = unit_factor(column), Number.of(column)
        low, high = (float(f"{end / self.factor:.15g}") for end in (self.typed.low, self.typed.high))
        self.sent = replace(self.typed, low=low, high=high, kind=column.type if self.factor == 1 else "number")
        if column.role == "rate" and low > 0:  # the lower limit is there to catch fractions, not interest-free loans
            self.words += [0, "0"]
        self.codes = [code for code in column.unknown if isinstance(code, float)]

    def check(self, value: Any) -> Any:
        if type(value) in (int, float):
            self.sent.within(value, self.profile)
            return self.convert(value)
        if not isinstance(value, str) or len(value) > MAX_TEXT or not _DIGIT.search(value):
            self.sent.parse(None, self.profile)  # says what to send
        found = self.convert(value)
        if found is not None and not self.typed.low <= found <= self.typed.high:
            raise ValueError(self.sent.complaint(self.profile))
        return found

    def schema(self) -> dict[str, Any]:
        refused = {"not": {"enum": self.codes}} if self.required and self.codes else {}
        return {**self.sent.json_schema(), "maxLength": MAX_TEXT, **refused}

    def unit(self) -> str:
        column = self.column
        if column.type is Type.MONEY:
            name = self.profile.currency or "money"
            unit = name if column.scale == 1 else f"units of {column.scale:,g} {name}"
            return f", in {unit}" + (f" a {column.per}" if column.per else "")
        if column.type is Type.PERCENT:
            return ", as a fraction" if column.unit == "fraction" else ", in percent"
        unit = column.unit or ("months" if column.role == "term" else "")
        return unit and f", in {unit}"


class ListedCell(Cell):
    """One of a few values."""

    def __init__(self, profile: Profile, column: Column, required: bool, allowed: tuple[Any, ...]) -> None:
        super().__init__(profile, column, required)
        self.allowed = allowed
        self.spellings = list(_FLAGS) if column.type is Type.FLAG else _both_ways(allowed)
        self._known = {_key(value): self.convert(value) for value in self.spellings}

    def check(self, value: Any) -> Any:
        with suppress(KeyError, TypeError):
            return self._known[_key(value)]
        shown = ", ".join(f"{each:g}" if isinstance(each, float) else str(each) for each in self.allowed[:MAX_LISTED])
        raise ValueError(
            f"Send one of {shown}{', or another that /api/v1/openapi.json lists' * (len(self.allowed) > MAX_LISTED)}."
        )

    def schema(self) -> dict[str, Any]:
        return {"enum": self.spellings}

    def unit(self) -> str:
        return f", in {self.column.unit or 'months'}" if self.column.role == "term" else ""


class DateCell(Cell):
    def check(self, value: Any) -> Any:
        if self._counts_days and type(value) in (int, float):
            return self.convert(value)
        if not isinstance(value, str) or len(value) > MAX_TEXT or not _DIGIT.search(value):
            raise ValueError("Send a date such as 2024-03-31, or a month such as 2024-03.")
        return self.convert(value)

    def schema(self) -> dict[str, Any]:
        return {
            "type": ["string", "number"] if self._counts_days else "string",
            "pattern": "[0-9]",
            "maxLength": MAX_TEXT,
        }

    def unit(self) -> str:
        return f", as {self.column.date_format}" if self._counts_days else ", as YYYY-MM or YYYY-MM-DD"

    @property
    def _counts_days(self) -> bool:
        return (self.column.date_format or "").startswith("days")


def cell_for(profile: Profile, column: Column, required: bool, seen: list[str]) -> Cell:
    """`seen` holds the categories that the model learned from."""
    allowed: tuple[Any, ...] = column.choices
    if column.is_date:
        return DateCell(profile, column, required)
    if column.is_number:
        if not allowed:
            return NumberCell(profile, column, required)
        allowed = tuple(float(f"{float(choice) / unit_factor(column):.15g}") for choice in allowed)
    elif column.type is Type.FLAG:
        allowed = ("true", "false")
    elif column.role in ("grade", "grade_group"):
        allowed = profile.grades if column.role == "grade" else profile.group_names
    elif profile.built_in:
        allowed = () if column.name in lendingclub.ANY_TEXT else lendingclub.SPELLINGS.get(column.name, tuple(seen))
    elif allowed or len(seen) <= MAX_LISTED:  # a longer list has a tail that training may have missed
        allowed = tuple(dict.fromkeys((*map(_text, allowed), *sorted(seen))))
    return ListedCell(profile, column, required, allowed) if allowed else Cell(profile, column, required)


def _text(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:.15g}"


def _both_ways(values: tuple[float | str, ...]) -> list[Any]:
    """A code may be sent as a JSON number or as text."""
    texts = [_text(value) for value in values]
    numbers = [float(text) for text in texts if re.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?", text)]
    return [*(int(number) if number.is_integer() else number for number in numbers), *texts]


def _key(value: Any) -> tuple[bool, Any]:
    """In Python, though not in JSON, true equals 1."""
    return isinstance(value, bool), value


def _distinct(values: list[Any]) -> list[Any]:
    return list({_key(value): value for value in values}.values())
