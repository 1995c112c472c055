"""A column's name and values in the lender's words and currency."""

import math
from typing import Any

from loanforest.lending.profile import Profile, Type
from loanforest.lending.reporting.money import money


def value_words(profile: Profile, name: str, value: Any) -> str:
    """Such as "€1,250 a month", "18%", "3 years" or "Home improvement"."""
    variable, column = profile.variable(name), profile.columns.get(name)
    if value is None or value != value:
        return "none on record" if column and column.blank_means_none else "unknown"
    if variable.type is Type.FLAG:
        return "Yes" if value else "No"
    if isinstance(value, str):
        return value[:1].upper() + value[1:].replace("_", " ")
    if variable.type is Type.MONEY:
        return money(value, profile.currency) + (f" a {column.per}" if column and column.per else "")
    if variable.type is Type.PERCENT:
        return f"{number_words(value)}%"
    if column and column.role == "term":
        return _count(value, "month") if value % 12 else _count(value / 12, "year")
    if column and column.unit in ("months", "years"):
        return _count(value, column.unit[:-1])
    return number_words(value)


def range_words(profile: Profile, name: str, low: float, high: float) -> str:
    return " to ".join(dict.fromkeys(value_words(profile, name, end) for end in (low, high)))


def number_words(value: float) -> str:
    """Whole from 100 on, and to about two digits below 10."""
    places = 0 if abs(value) >= 100 or not value else max(1, 1 - math.floor(math.log10(abs(value))))
    text = f"{value:z,.{min(places, 6)}f}".replace("-", "−")
    return text.rstrip("0").rstrip(".") if "." in text else text


def in_sentence(label: str) -> str:
    """A label without its capital, unless it begins with an abbreviation or is a name such as NumTrades."""
    first = label.partition(" ")[0]
    return label if first[1:] != first[1:].lower() else label[:1].lower() + label[1:]


def _count(value: float, unit: str) -> str:
    return f"{number_words(value)} {unit}{'' if value == 1 else 's'}"
