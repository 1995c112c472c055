"""A column of numbers, from the unit that the profile declares to that of a typed frame. NaN is unknown here.

A column's size never chooses its unit. It can only raise a doubt, which ends in a refusal unless something proves
which unit is meant.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from loanforest.lending.profile import Column, Profile, Type
from loanforest.lending.readers.errors import or_none, refuse_first
from loanforest.lending.readers.numbers import AMBIGUOUS, EITHER_WAY, HAS_UNIT, Notation, parse_number, parse_numbers
from loanforest.lending.readers.words import with_codes

_LARGEST = {Type.COUNT: 2**31 - 1, Type.MONEY: 1e15, Type.PERCENT: 1e12, Type.NUMBER: 1e30}


def unit_factor(column: Column) -> float:
    """From the declared unit to the typed one."""
    years = column.role == "term" and column.unit == "years"
    return column.scale * (100 if column.unit == "fraction" else 12 if years else 1)


def notation_of(profile: Profile, column: Column, mark: str | None, hedges: bool) -> Notation:
    unit = column.unit or ("months" if column.role == "term" else None)
    return Notation(mark, profile.currency, column.ranges, column.type, unit, column.scale, hedges)


def _codes(column: Column, notation: Notation) -> dict[float, float]:
    """The `aliases` and `unknown` codes that are numbers. `with_codes` takes those that are words."""
    codes = {}
    for code, meaning in (*column.aliases.items(), *((code, "") for code in column.unknown)):
        with suppress(ValueError):
            number = float(code)
            codes[number] = math.nan if (value := parse_number(meaning, notation)) is None else value
    return codes


def read_numbers(column: Column, cells: pl.Series, notation: Notation, strict: bool = True) -> np.ndarray:
    if cells.dtype in (pl.String, pl.Date):
        read = with_codes(column, partial(parse_number, notation=notation))
        cells = parse_numbers(cells.cast(pl.String), notation, read if strict else or_none(read))
    values = written = (cells.cast(pl.Float64) if cells.dtype != pl.Float64 else cells).to_numpy()
    for code, meaning in _codes(column, notation).items():
        values = np.where(written == code, meaning, values)
    return values if unit_factor(column) == 1 else values * unit_factor(column)


def number_reader(column: Column, notation: Notation) -> Callable[[Any], float | None]:
    """`read_numbers` for one value."""
    read = with_codes(column, partial(parse_number, notation=notation))
    codes, factor = _codes(column, notation), unit_factor(column)

    def number(value: Any) -> float | None:
        value = value if type(value) in (int, float) else read(str(value))
        value = codes.get(value, value)
        return None if value is None or value != value else value * factor

    return number


def without_codes(column: Column, values: np.ndarray) -> np.ndarray:
    """For values just converted from another unit, where the code -1 was written -0.01."""
    codes = [code * unit_factor(column) for code in column.unknown if not isinstance(code, str)]
    return np.where(np.isin(values.round(6), codes), math.nan, values)


def is_bare(cells: pl.Series) -> np.ndarray:
    """Which cells do not state their own unit."""
    if cells.dtype != pl.String:
        return np.ones(len(cells), bool)
    return ~cells.str.contains(HAS_UNIT).fill_null(False).to_numpy()


def outside_limits(column: Column, values: np.ndarray) -> np.ndarray:
    low, high = _limits(column)
    return (values < low) | (values > high)


def _limits(column: Column) -> tuple[float, float]:
    low, high = column.limits or (-math.inf, math.inf)
    return max(low, -_LARGEST[column.type]), min(high, _LARGEST[column.type])


def checked(column: Column, cells: pl.Series, values: np.ndarray, decimals: int | None, strict: bool) -> pl.Series:
    if (outside := outside_limits(column, values)).any():
        if strict:
            low, high = (f"{limit:,.15g}" for limit in _limits(column))
            unit = " percent" if column.type is Type.PERCENT else " months" if column.role == "term" else ""
            refuse_first(cells, outside, f"is not between {low} and {high}{unit}. Correct it.", "{}.limits or .unknown")
        values = np.where(outside, math.nan, values)
    typed = pl.Series(values if decimals is None else values.round(decimals), nan_to_null=True)
    return typed.cast(column.dtype) if column.type is Type.COUNT else typed


def refuse_lost_thousands(column: Column, cells: pl.Series, values: np.ndarray) -> None:
    """Nobody borrows or earns 12.500, whatever the other cells say of the decimal mark. A twelfth may be 833.333."""
    if cells.dtype == pl.String and (small := (values < 1000) & (values >= 1)).any():
        cells = cells.filter(pl.Series(small))
        ending = r"0\D*$" if column.role == "income" else ""
        if (doubtful := cells.str.contains(rf"^\D*{EITHER_WAY.pattern}[^\dkK]*$") & cells.str.contains(ending)).any():
            refuse_first(cells, doubtful, AMBIGUOUS, "decimal_mark")


@dataclass(frozen=True)
class OtherUnit:
    """The unit that a column could be mistaken in, and the typed values that would suggest it."""

    factor: float
    low: float
    high: float
    reason: str
    share: float = 0.8  # of the values, since real columns have outliers

    def covers(self, values: np.ndarray) -> np.ndarray:
        return (values > 0) & (values >= self.low) & (values <= self.high)

    def suggested_by(self, values: np.ndarray) -> bool:
        return 0 < self.share * len(values) <= int(self.covers(values).sum())


def other_unit(column: Column) -> OtherUnit | None:
    low, high = column.typical or (2, 100)
    sign = "could be a percentage or a fraction, like most of its column. Write a percent sign, as in 0.5% or 50%."
    if column.unit == "fraction":
        return OtherUnit(0.01, max(3 * high, 10 * low, 150), math.inf, sign)
    if column.type is Type.PERCENT and (column.typical or not column.unit):
        return OtherUnit(100, 0, min(0.99 * low, high / 10, 1.5), sign)
    if column.typical and column.role == "term":
        word = "could be months or years, like the rest of its column. Write the unit, as in '3 months' or '3 years'."
        if column.unit == "years":
            return OtherUnit(1 / 12, max(high + 1, 12 * low), math.inf, word, share=1)
        return OtherUnit(12, 0, min(low - 1, high / 12), word, share=1)
    if column.typical and column.type is Type.MONEY:
        far = "is far from this column's usual size, like most of the others. Write it"
        if column.scale > 1:
            return OtherUnit(
                1 / column.scale, 30 * high, math.inf, f"{far} in units of {column.scale:,.0f}, or as 98k."
            )
        return OtherUnit(1000, 0, low / 30, f"{far} in whole units of the currency, or as 98k.")
    return None
