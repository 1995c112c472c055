"""Money in words, in the lender's currency."""

from functools import lru_cache


def money(value: float, currency: str | None, places: int | None = 0) -> str:
    """Such as "€1,250". With `places` of None, cents appear only where there are some."""
    if places is None:
        places = 0 if round(value, 2) == round(value) else 2
    return _format(round(float(value), places) + 0.0, currency, places).replace("-", "−")


@lru_cache(maxsize=256)
def brief_money(value: float, currency: str | None, least: float = 1e6) -> str:
    """Such as "$471.7M", from `least` on."""
    from babel.numbers import format_compact_currency, format_compact_decimal

    if abs(value) < least:
        return money(value, currency)
    if currency is None:
        return format_compact_decimal(value, locale="en", fraction_digits=1)
    return format_compact_currency(value, currency, locale="en", fraction_digits=1)


def symbol(currency: str | None) -> str:
    from babel.numbers import get_currency_symbol

    return get_currency_symbol(currency, locale="en") if currency else ""


@lru_cache(maxsize=1024)  # a page repeats its round figures
def _format(value: float, currency: str | None, places: int) -> str:
    from babel.numbers import format_currency, format_decimal

    digits = "#,##0" + ("." + "0" * places if places else "")
    if currency is None:
        return format_decimal(value, digits, locale="en")
    gap = "\N{NO-BREAK SPACE}" * symbol(currency)[-1].isalpha()
    return format_currency(value, currency, f"¤{gap}{digits}", locale="en", currency_digits=False)
