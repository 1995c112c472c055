"""Numbers as files and people write them: `$12,000`, `1.234,50 €`, ` 10.65%`, `3 years`, `660-664`, `about 12k`.

`parse_number` says what a text means. `parse_numbers` gives the same for a column, in bulk.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import polars as pl

from loanforest.lending.readers.currencies import stands_for
from loanforest.lending.readers.errors import BadValue, or_none
from loanforest.lending.readers.text import LOST, NOT_UTF8, folded, is_blank

EITHER_WAY = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
AMBIGUOUS = "could hold a decimal mark or a thousands separator. Write it without the separator."
HAS_UNIT = r"(?i)%|\d\+?[\s-]*[kmyaj]"  # a sign or a word by which a cell states its own unit
_NOT_A_NUMBER = "is not a number. Correct it or leave the cell empty."
_NOT_A_PERIOD = "is not a term in months or years, such as '36 months'. Correct it or leave the cell empty."
_MAX_LENGTH = 80
_MIN_BULK = 200  # for fewer cells, Python is quicker than polars

_LAKHS = r"[1-9]\d?(?:,\d\d)+,\d{3}"
_WRITTEN_WITH = {
    mark: re.compile(
        rf"(?:(?:\d+|[1-9]\d{{0,2}}(?:(?:\{group}\d{{3}})+|(?:[ '’\xa0\u202f]\d{{3}})+){lakhs})(?:\{mark}\d*)?"
        rf"|\{mark}\d+)(?:e[+-]?\d+)?"
    )
    for mark, group, lakhs in ((".", ",", f"|{_LAKHS}"), (",", ".", ""))
}
_PARTS = re.compile(
    r"(?P<sign>[-+]?) ?(?P<before>[^\W\d_]+\.|[^\d.,+-]*?) ?(?P<late_sign>[-+]?) ?"
    r"(?P<digits>[.,]?\d(?:[\d.,'’ ]*\d)?[.,]?(?:e[-+]?\d+)?)(?P<k> ?k\b)?[ -]?(?P<after>[^\d+-]*)"
)
_SHAPE = re.compile(r"([^\d.,+(-]*)-?[.,]?\d[\d.,'’\s]*?([^\d.,+-]*)")
_HEDGES = re.compile(r"^(?:about|around|roughly|approx\.?|~) ?|-?ish$")
_MONTHS_IN = {
    **dict.fromkeys(("m", "mo", "mos", "mth", "mths", "month", "months", "mois", "monate", "meses", "mesi"), 1),
    **dict.fromkeys(("y", "yr", "yrs", "year", "years", "an", "ans", "jahr", "jahre", "año", "años", "anni"), 12),
}
_BELOW = re.compile(r"(?:<=?|≤|under|less than|below|up to) ?(.+)")
_ABOVE = re.compile(r"(?:>=?|≥|over|more than|above) ?(.+)|(.+?) ?(?:\+|or more|and over)(\D*)")
_BETWEEN = re.compile(r"(\D*\d[\d.,'’ ]*?)([^\d.,]*?) ?(?:[-–—]|to) ?(?:<=? ?)?(\D*\d[\d.,'’ ]*)(\D*)")


@dataclass(frozen=True)
class Notation:
    """How a column writes its numbers. A cell that names a unit is converted to the column's `unit` and `scale`."""

    mark: str | None = "."  # settles the numbers that could be read either way, such as 12,000
    currency: str | None = None  # without one, any currency's mark is accepted
    ranges: str | None = None
    kind: str = "number"
    unit: str | None = None
    scale: float = 1
    hedges: bool = False  # "about 680"


def _parts(text: str) -> re.Match[str] | None:
    text = re.sub(rf"(?<=\d){LOST}(?=\d{{3}}|%)", " ", text)  # a no-break space in Latin-1
    text = re.sub(r"(?<=\d)[.,][-–](?=\D*$)", "", text.replace("−", "-"))  # 12.000,- has no cents
    # Accountants write a negative number as (100) or 100-.
    return _PARTS.fullmatch(re.sub(r"^([^\d(]*)\((.*)\)$|^(.*\d)-$", r"-\1\2\3", text))


def _marks(digits: str) -> list[str]:
    """The decimal marks under which these digits are a number."""
    return [mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(digits)]


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove to be in use."""
    found = (_parts(folded(text)) for text in texts if len(text) <= _MAX_LENGTH)
    return {marks[0] for parts in found if parts and len(marks := _marks(parts["digits"])) == 1}


def _factor(text: str, word: str, notation: Notation) -> float:
    """What a sign or word beside a number multiplies it by."""
    if notation.unit in ("months", "years"):
        if months := _MONTHS_IN.get(word.rstrip(".")):
            return months / _MONTHS_IN[notation.unit]
        raise BadValue(text, _NOT_A_PERIOD)
    if word == "%" and notation.kind != "money":
        return 0.01 if notation.unit == "fraction" else 1
    if notation.kind == "money" and not word.strip(LOST):  # € or £ in Latin-1
        return 1
    if notation.kind in ("money", "number") and stands_for(word.strip(LOST), notation.currency):
        return 1
    if notation.kind == "money" and stands_for(word, None):
        raise BadValue(text, f"is not in {notation.currency}. Convert it.", "currency")
    raise BadValue(text, NOT_UTF8 if LOST in word else _NOT_A_NUMBER)


def _single(text: str, part: str, notation: Notation) -> float:
    parts = _parts(part.strip())
    marks = _marks(parts["digits"]) if parts else []
    if not parts or not marks or (parts["sign"] and parts["late_sign"]):
        raise BadValue(text, _NOT_A_PERIOD if notation.unit in ("months", "years") else _NOT_A_NUMBER, "{}.unknown")
    if notation.mark not in marks and EITHER_WAY.fullmatch(parts["digits"]):
        raise BadValue(text, AMBIGUOUS, "decimal_mark")
    mark = notation.mark if notation.mark in marks else marks[0]
    value = float(re.sub(rf"[^\de+\-{mark}]", "", parts["digits"]).replace(",", "."))
    for word in filter(None, (parts["before"].strip(), parts["after"].strip())):
        value *= _factor(text, word, notation)
    value *= 1000 / notation.scale if parts["k"] else 1
    return -value if "-" in (parts["sign"], parts["late_sign"]) else value


def _bounds(text: str, bare: str, notation: Notation) -> tuple[float, float] | None:
    """An open range begins at 0, or ends where it begins."""
    read = partial(_single, text, notation=notation)
    if found := _BELOW.fullmatch(bare):
        low, high = min(read(found[1]), 0), read(found[1])
    elif found := _ABOVE.fullmatch(bare):
        low = high = read("".join(found.groups("")))
    elif found := _BETWEEN.fullmatch(bare):
        low, high = read(found[1] + (found[2].strip() or found[4])), read(found[3] + found[4])
    else:
        return None
    return (low, high) if low <= high else None


def parse_number(text: str, notation: Notation) -> float | None:
    if is_blank(text):
        return None
    if len(text.strip()) > _MAX_LENGTH:
        raise BadValue(text, _NOT_A_NUMBER)
    if LOST in text and notation.ranges:  # It may have been a dash.
        raise BadValue(text, NOT_UTF8)
    bare = _HEDGES.sub("", folded(text)) if notation.hedges else folded(text)
    try:
        return _single(text, bare, notation)
    except BadValue:
        if not (bounds := _bounds(text, bare, notation)):
            raise
    if not notation.ranges:
        raise BadValue(text, "is a range. Write one number.", "{}.ranges")
    return bounds[0] if notation.ranges == "low" else sum(bounds) / 2


def _cast(cells: pl.Series, mark: str | None) -> pl.Series:
    if mark != ".":
        cells = cells.str.replace_many({".": "?", ",": "." if mark else "?"})
    return cells.cast(pl.Float64, strict=False)


def _like_the_first(cells: pl.Series, notation: Notation) -> pl.Series:
    """The cells that differ from the first only in their digits, such as a column of `$1,200.50`. Others are null."""
    shapes = (_SHAPE.fullmatch(text.strip()) for text in cells.head(20) if text and len(text) <= _MAX_LENGTH)
    before, after = next((shape.groups() for shape in shapes if shape), ("", ""))
    factor = or_none(lambda text: _single(text, folded(text), notation))(f"{before}1{after}")
    if factor is None or notation.mark is None:
        return pl.Series(dtype=pl.Float64).clear(len(cells))
    cells = cells.str.strip_chars()
    digits = cells.str.strip_prefix(before) if before else cells
    digits = digits.str.strip_suffix(after) if after else digits
    values = _cast(digits, notation.mark)
    if values.null_count() - cells.null_count() > _MIN_BULK:
        grouped = digits.str.contains(f"^-?{_WRITTEN_WITH[notation.mark].pattern}$")
        ungrouped = _cast(digits.str.replace_all(rf"[^\de+\-{notation.mark}]", ""), notation.mark)
        values = ungrouped.zip_with(grouped, values)
    if factor != 1:  # A cell without the sign is in the column's own unit.
        signed = digits.str.len_bytes() + len((before + after).encode()) == cells.str.len_bytes()
        values = (values * factor).set(~signed.fill_null(True), None)
    return values


def parse_numbers(cells: pl.Series, notation: Notation, read: Callable[[str], float | None] | None = None) -> pl.Series:
    """Whatever cannot be cast in bulk goes to `read`, which is `parse_number` by default, once per distinct text."""
    read = read or partial(parse_number, notation=notation)
    head = cells.head(_MIN_BULK)
    values = _cast(head, notation.mark)
    if len(cells) <= _MIN_BULK:
        pairs = zip(values.to_list(), cells.to_list(), strict=True)
        return pl.Series([read(text) if value is None and text else value for value, text in pairs], dtype=pl.Float64)
    decorated = values.null_count() == len(head) > head.null_count()
    values = _like_the_first(cells, notation) if decorated else _cast(cells, notation.mark)
    if values.null_count() == cells.null_count():
        return values
    left = (values.is_null() & cells.is_not_null()).arg_true()
    if len(left) > _MIN_BULK:
        more = _like_the_first(cells.gather(left), notation)
        values, left = values.scatter(left, more), left.filter(more.is_null())
    if len(left):
        texts = cells.gather(left)
        distinct = texts.unique(maintain_order=True)
        values.scatter(left, texts.replace_strict(distinct, pl.Series(map(read, distinct), dtype=pl.Float64)))
    return values


def typed_number(value: object, kind: str = "number", currency: str | None = None, mark: str | None = None) -> float:
    """A number on a form or in an option. The ValueError tells the person what to enter.

    Stricter than a file, where other cells can show that `12,50` is no slip of the finger for `12,500`.
    """
    mark, group, names = (",", ".", ("point", "comma")) if mark == "," else (".", ",", ("comma", "point"))
    if isinstance(value, str):
        parts = _parts(_HEDGES.sub("", folded(value))) if len(value) <= _MAX_LENGTH else None
        digits = parts["digits"] if parts else ""
        lakhs = re.match(_LAKHS, digits) and currency not in ("INR", "PKR", "BDT", "NPR", "LKR")
        odd = not {mark, "."} & set(_marks(digits)) or "e" in digits or lakhs or (parts and "(" in value)
        value = (
            None
            if odd
            else or_none(partial(parse_number, notation=Notation(mark, currency, kind=kind, hedges=True)))(value)
        )
        if value and kind == "money" and parts and not parts["k"] and re.search(rf"\{mark}\d{{3}}$", digits):
            raise ValueError(f"Use a {names[0]} for thousands and a {names[1]} for decimals: 12{group}000{mark}50.")
    if isinstance(value, bool) or not isinstance(value, int | float):
        example = f"an amount in digits, such as 1{group}250" if kind == "money" else "one number, in digits"
        raise ValueError(f"Enter {example}.")
    return value
