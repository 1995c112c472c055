"""Numbers as people type them: "$12,000", "12k", "18%", "about 680"."""

import re
import unicodedata
from typing import Literal

Unit = Literal["dollars", "percent", ""]

_NUMBER = re.compile(r"(?P<digits>[-+]?(?:[1-9]\d{0,2}(?:[, ]\d{3})+|\d*)(?:\.(?P<decimals>\d*))?) ?(?P<k>k)?", re.A)
_HEDGES = re.compile(r"^(?:about|around|roughly|~)|-?ish$")
_SIGNS = {"dollars": re.compile(r"^(?:us ?)?\$|^usd|(?:\$|usd|dollars)$"), "percent": re.compile("%$")}


def number(value: object, unit: Unit = "") -> float:
    """Text that could mean two numbers is refused. The ValueError tells the person what to enter."""
    found = _parse(value, unit) if isinstance(value, str) else value
    if isinstance(found, bool) or not isinstance(found, int | float):
        example = "an amount in digits, such as 1,250" if unit == "dollars" else "one number, in digits"
        raise ValueError(f"Enter {example}.")
    return found


def _parse(text: str, unit: Unit) -> float | None:
    text = _HEDGES.sub("", unicodedata.normalize("NFKC", text).strip().lower()).strip()
    if unit:
        text = _SIGNS[unit].sub("", text).strip()
    match = _NUMBER.fullmatch(text)
    if not match or not any(map(str.isdigit, text)):
        return None
    if unit == "dollars" and len(match["decimals"] or "") == 3 and not match["k"]:
        raise ValueError("Use a comma for thousands and a point for cents, as in 12,000.50.")
    return float(re.sub("[, ]", "", match["digits"])) * (1000 if match["k"] else 1)
