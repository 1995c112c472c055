"""Money in words, in the lender's currency."""

from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from babel import Locale
    from babel.numbers import NumberPattern

_GAP = "\N{NO-BREAK SPACE}"  # after a symbol that is letters


def money(value: float, currency: str | None, places: int | None = 0) -> str:
    """Such as "€1,250". With `places` of None, cents appear only where there are some."""
    if places is None:
        places = 0 if round(value, 2) == round(value) else 2
    return _format(round(float(value), places) + 0.0, currency, places)


@lru_cache(maxsize=256)
def brief_money(value: float, currency: str | None, least: float = 1e6) -> str:
    """Such as "$471.7M", from `least` on."""
    from babel.numbers import format_compact_currency, format_compact_decimal

    if abs(value) < least:
        return money(value, currency)
    if currency is None:
        return format_compact_decimal(value, locale="en", fraction_digits=1)
    return format_compact_currency(value, currency, locale="en", fraction_digits=1)


@lru_cache(maxsize=16)
def symbol(currency: str | None) -> str:
    from babel.numbers import get_currency_symbol

    return get_currency_symbol(currency, locale="en") if currency else ""


@lru_cache(maxsize=1024)  # a page repeats its round figures
def _format(value: float, currency: str | None, places: int) -> str:
    pattern, english = _pattern(places)
    sign = symbol(currency)
    return f"{'−' * (value < 0)}{sign}{_GAP * sign[-1:].isalpha()}{pattern.apply(abs(value), english)}"


@lru_cache(maxsize=8)
def _pattern(places: int) -> tuple["NumberPattern", "Locale"]:
    """Parsed once: `format_currency` would look up the locale, the pattern and the symbol for every figure."""
    from babel import Locale
    from babel.numbers import parse_pattern

    return parse_pattern("#,##0" + ("." + "0" * places if places else "")), Locale("en")
