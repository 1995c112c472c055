"""The signs and words that stand for a currency beside a number. Babel knows most of them."""

import re
import unicodedata
from contextlib import suppress
from functools import lru_cache

from loanforest.lending.readers.text import folded

# Which currency a mark most likely means, where that is not its code or its English sign.
_USUAL = {"$": "USD", "us$": "USD", "¥": "JPY", "円": "JPY", "元": "CNY", "fr": "CHF", "rs": "INR", "rp": "IDR"}
_USUAL |= {"zł": "PLN", "kč": "CZK", "ft": "HUF", "lei": "RON", "₽": "RUB", "руб": "RUB", "₴": "UAH", "грн": "UAH"}
_USUAL |= {"₺": "TRY", "tl": "TRY", "₦": "NGN", "฿": "THB", "ksh": "KES", "rm": "MYR", "r": "ZAR", "원": "KRW"}


def _bare(mark: str) -> str:
    return re.sub(r"[\s.]", "", folded(mark))


@lru_cache(maxsize=1)
def _currencies() -> dict[str, str]:
    from babel import Locale

    english = Locale("en")
    signs = {_bare(sign): str(code) for code, sign in english.currency_symbols.items()}
    return {code.lower(): code for code in map(str, english.currencies)} | signs | _USUAL


def currency_of(mark: str) -> str | None:
    """The code that a mark such as `€`, `R$` or `usd` most likely stands for."""
    return _currencies().get(_bare(mark))


@lru_cache(maxsize=16)
def _own_marks(currency: str) -> set[str]:
    """What the countries that use it write: `$` in Mexico, `kr` in Sweden, `euros`."""
    from babel import Locale, UnknownLocaleError, numbers
    from babel.core import get_global

    marks = {numbers.get_currency_name(currency, count, "en").split()[-1] for count in (1, 2)}
    for country in get_global("all_currencies").get(currency, ()):
        with suppress(UnknownLocaleError, ValueError):
            marks.add(numbers.get_currency_symbol(currency, Locale.parse(f"und_{country}")))
    return set(map(_bare, marks))


def stands_for(mark: str, currency: str | None) -> bool:
    """Whether the mark may mean this currency or, without one, any."""
    bare = _bare(mark)
    if currency is None:
        return bare == "kr" or any(unicodedata.category(c) == "Sc" for c in bare[-1:]) or bare in _currencies()
    return currency in (bare.upper(), _USUAL.get(bare)) or currency == currency_of(bare) or bare in _own_marks(currency)
