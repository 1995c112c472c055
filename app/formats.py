"""Values in words, for templates."""

import re
from typing import Any

from markupsafe import Markup, escape

from loanforest.lending import months
from loanforest.lending.reporting.charts import Format
from loanforest.lending.reporting.money import money

_NEGATIVE_ZERO = re.compile(r"(?<![\w%])[-−](?=0(?:\.0+(?!\d)|%))")


def percent(fraction: float, places: int = 1) -> str:
    return signed(f"{fraction:z.{places}%}")


def signed(text: str) -> str:
    """Set a negative figure's hyphen as a minus sign. One that was rounded to zero loses it."""
    return re.sub(r"(?<![^\s(])-(?=\d)", "−", _NEGATIVE_ZERO.sub("", text))


def chance(fraction: float) -> str:
    """Whole percents, and never a certainty."""
    return "<1%" if fraction < 0.005 else ">99%" if fraction >= 0.995 else f"{fraction:.0%}"


def integer(value: float) -> str:
    return f"{value:z,.0f}"


def month(iso: str) -> str:
    return f"{months.parse(iso):%B %Y}"


def size(count: int) -> str:
    return f"{count / 2**20:.0f} MB" if count >= 2**20 else f"{count / 2**10:.0f} KB"


def prose(text: str) -> Markup:
    """Escape a message, and set its `commands` as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(_NEGATIVE_ZERO.sub("", text)))))


def cell(value: Any, kind: Format, currency: str | None = None) -> str:
    """One of a chart's values."""
    if value is None or isinstance(value, str):
        return value or ""
    if kind == "percent":
        return percent(value)
    if kind == "money":
        return money(value, currency, 0 if abs(value) >= 100 else 2)
    return integer(value) if kind == "integer" or abs(value) >= 1000 else f"{value:z.4g}"
