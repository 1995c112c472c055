"""Columns of words, dates and text. A distinct word or date is read once, however many batches hold it."""

from collections.abc import Callable, Iterable
from datetime import date
from typing import Any

import polars as pl

from loanforest.lending.profile import Column, Profile, Type
from loanforest.lending.readers.dates import parse_date
from loanforest.lending.readers.errors import BadValue, refuse_first, shown
from loanforest.lending.readers.text import LOST, NOT_UTF8, category, is_blank, word_key

MAX_LENGTH = 200
_MAX_PADDED_BYTES = 1000
_TOO_LONG = "is too long for this column. Correct it or leave the cell empty."
Read = Callable[[str], Any]
YES_NO = {
    **dict.fromkeys(("1", "yes", "y", "t", "ja", "oui", "si", "sí", "sim", "wahr", "vrai", "verdadero"), True),
    **dict.fromkeys(("0", "no", "n", "f", "nein", "nee", "non", "não", "falsch", "faux", "falso"), False),
}


def _among(words: Iterable[str], otherwise: Read) -> Read:
    """Spelled as listed. A listed word is never a blank: `None` may be a kind of collateral."""
    exact = {word.strip(): word for word in words}
    loose = {word_key(word): word for word in reversed(exact.values())}

    def read(text: str) -> Any:
        if LOST in text:
            raise BadValue(text, NOT_UTF8)
        return exact.get(text.strip()) or loose.get(word_key(text)) or (None if is_blank(text) else otherwise(text))

    return read


def _only(words: Iterable[str], what: str, key: str) -> Read:
    words = list(words)
    listed = ", ".join(map(shown, words[:12])) + ", ..." * (len(words) > 12)

    def refuse(text: str) -> None:
        raise BadValue(text, f"is not a {what} ({listed}). Correct it.", key)

    return _among(words, refuse)


def _flag(text: str) -> bool | None:
    if (found := YES_NO.get(word_key(text))) is None and not is_blank(text):
        raise BadValue(text, "is not yes or no. Correct it or leave the cell empty.", "{}.aliases")
    return found


def date_reader(column: Column, date_format: str | None) -> Read:
    # A date with a role has passed. Another, such as a maturity, may lie far ahead.
    first, last = (1950, date.today().year + 1) if column.role else (1900, date.today().year + 100)

    def read(text: str) -> date | None:
        day = parse_date(text, date_format)
        if day and not first <= day.year <= last:
            reason = f"reads as a date in the year {day.year}. Correct it or leave the cell empty."
            raise BadValue(text, reason, "{}.date_format" if text.strip().isdigit() else "{}.unknown")
        return day.replace(day=1) if day and column.type is Type.MONTH else day

    return read


def listed_reader(profile: Profile, column: Column) -> Read:
    """For a flag or a category."""
    if column.true_for:
        codes = {word_key(str(code)) for code in column.true_for}
        return lambda text: word_key(text) in codes
    if column.type is Type.FLAG:
        return _flag
    if column.values:
        return _only((word for words in column.values.values() for word in words), f"known {column.role}", "{}.values")
    if column.role == "grade" and profile.grades:
        return _only(
            profile.grades, column.label.lower() if column.label.endswith("grade") else "known grade", "grades"
        )
    if column.role == "grade_group" and profile.grade_groups:
        return _only(profile.grade_groups, "known grade", "grade_groups")
    return _among((choice if isinstance(choice, str) else category(str(choice)) for choice in column.choices), category)


def with_codes(column: Column, read: Read) -> Read:
    """The same, but for the column's `unknown` codes and `aliases`."""
    codes = {word_key(text): meaning for text, meaning in column.aliases.items()}
    codes |= {word_key(str(code)): "" for code in column.unknown}

    def decoded(text: str) -> Any:
        if len(text) > MAX_LENGTH and len(text.strip()) > MAX_LENGTH:
            raise BadValue(text, _TOO_LONG)
        return read(codes.get(word_key(text), text) if codes else text)

    return decoded


class Lookup:
    def __init__(self, read: Read, dtype: pl.DataType) -> None:
        self._read, self._dtype = read, dtype
        self._known: tuple[pl.Enum, pl.Series] | None = None

    def __call__(self, cells: pl.Series) -> pl.Series:
        if len(cells) <= 100:
            return self._values(cells)
        if cells.dtype != pl.String:
            distinct = cells.drop_nulls().unique(maintain_order=True)
            return cells.replace_strict(distinct, self._values(distinct), default=None, return_dtype=self._dtype)
        texts, values = self._known or (pl.Enum([]), pl.Series(dtype=self._dtype))
        codes = cells.cast(texts, strict=False)
        if codes.null_count() > cells.null_count():
            new = cells.filter(codes.is_null()).drop_nulls().unique(maintain_order=True)
            texts, values = (
                pl.Enum(pl.concat([texts.categories, new])),
                pl.concat([values, self._values(new)], rechunk=True),
            )
            self._known, codes = (texts, values), cells.cast(texts)
        return values.gather(codes.to_physical())

    def _values(self, cells: pl.Series) -> pl.Series:
        found: dict[object, object] = {None: None}
        for cell in (each := cells.to_list()):
            try:
                found[cell] = found[cell] if cell in found else self._read(str(cell))
            except BadValue as error:
                raise BadValue(cell, error.reason, error.key) from None
        return pl.Series([found[cell] for cell in each], dtype=self._dtype)


def read_texts(column: Column, cells: pl.Series) -> pl.Series:
    """Free text and ids, which are too varied for a `Lookup`."""
    if not column.unknown and cells.cast(pl.UInt64, strict=False).null_count() == cells.null_count():
        return cells.str.strip_chars()
    texts = cells.str.strip_chars().str.replace_all("\0", "", literal=True)
    if column.role == "id":
        if (overlong := texts.str.len_chars() > MAX_LENGTH).any():
            refuse_first(cells, overlong, _TOO_LONG)
        # A spreadsheet or pandas may have taken it for a number.
        texts = texts.str.replace(r"^(\d+)[.,]0{1,2}$", "$1")
        if (grouped := texts.str.contains(r"^\d{1,3}([.,' \u00a0\u202f’]\d{3})+$")).any():
            texts = texts.str.replace_all(r"\D", "").zip_with(grouped, texts)
        if (rounded := texts.str.contains(r"^\d[.,]\d+[eE]\+\d+$")).any():
            refuse_first(
                cells, rounded, "is an id that a spreadsheet has rounded. Export ids as text, or leave them out."
            )
    blanks = [text for text in texts.filter(texts.str.len_chars() <= 4).unique().drop_nulls() if is_blank(text)]
    blanks += [code if isinstance(code, str) else f"{code:.15g}" for code in column.unknown]
    return texts.set(texts.is_in(blanks).fill_null(False), None) if blanks else texts


def refuse_overlong(column: Column, cells: pl.Series) -> None:
    """Padding is read past, but it stays in memory. Only free text may be of any length."""
    is_free = column.type is Type.TEXT and column.role is None
    if cells.dtype == pl.String and not is_free and (overlong := cells.str.len_bytes() > _MAX_PADDED_BYTES).any():
        refuse_first(cells, overlong, _TOO_LONG)
