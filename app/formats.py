"""Values in words, for templates."""

import re
from typing import Any

from markupsafe import Markup, escape

from loanforest.lending import months
from loanforest.lending.reporting.charts import Format


def dollars(value: float, places: int = 0) -> str:
    return f"{'−' if round(value, places) < 0 else ''}${abs(value):,.{places}f}"


def brief_dollars(value: float) -> str:
    for unit, letter in ((1e9, "B"), (1e6, "M")):
        if value >= unit:
            return dollars(value / unit, 1) + letter
    return dollars(value)


def percent(fraction: float, places: int = 1) -> str:
    return signed(f"{fraction:z.{places}%}")


def signed(text: str) -> str:
    """Set a negative figure's hyphen as a minus sign."""
    return re.sub(r"(?<!\S)-(?=\d)", "−", text)


def chance(fraction: float) -> str:
    """Whole percents, and never a certainty."""
    return "<1%" if fraction < 0.005 else ">99%" if fraction >= 0.995 else f"{fraction:.0%}"


def integer(value: float) -> str:
    return f"{value:,.0f}"


def month(iso: str) -> str:
    return f"{months.parse(iso):%B %Y}"


def size(count: int) -> str:
    return f"{count / 2**20:.0f} MB" if count >= 2**20 else f"{count / 2**10:.0f} KB"


def prose(text: str) -> Markup:
    """Escape a message, and set its `commands` as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def cell(value: Any, kind: Format) -> str:
    """One of a chart's values."""
    if value is None or isinstance(value, str):
        return value or ""
    if kind == "percent":
        return percent(value)
    if kind == "dollars":
        return dollars(value, 0 if abs(value) >= 100 else 2)
    return integer(value) if kind == "integer" or abs(value) >= 1000 else f"{value:.4g}"
