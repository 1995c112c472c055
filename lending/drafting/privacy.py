"""Columns that are never inputs, whatever they predict: protected traits, personal details, ids and bookkeeping."""

import numpy as np

from loanforest.lending.drafting import evidence
from loanforest.lending.drafting.book import Book, Field
from loanforest.lending.drafting.evidence import quantile
from loanforest.lending.drafting.vocabulary import phrase
from loanforest.lending.profile import Type, Use
from loanforest.lending.readers.text import plain

MAX_CATEGORIES = 300
_SPLITS = {"train", "training", "test", "valid", "validation", "holdout", "dev", "oot"}
_RACES = {"white", "black", "asian", "hispanic", "caucasian", "african", "latino"}
_RELIGIONS = {"christian", "muslim", "hindu", "jewish", "buddhist", "catholic", "protestant"}


def protect(book: Book) -> None:
    """Mark protected traits and places, by their headings or by the words that they hold."""
    for field in book.undecided():
        if field.role:
            continue
        if trait := _trait(field):
            quantity = (trait == "age" and "ranges" not in field.keys) or field.type is Type.PERCENT
            if field.type is Type.FLAG or (field.is_number and not quantity and 0 < len(field.words) <= 30):
                field.retype(Type.CATEGORY)
            elif field.is_date:
                field.retype(Type.MONTH)
            field.leave_out(f"A protected trait: {trait}", use=Use.PROTECTED)
        elif place := _place(field):
            if place == "postcode" or (not field.is_number and not field.words):
                field.retype(Type.TEXT)
            elif field.type in (Type.COUNT, Type.FLAG) and field.words:
                field.retype(Type.CATEGORY)
            field.leave_out(f"A {place}, which stands in for protected traits", use=Use.PROTECTED)


def _place(field: Field) -> str | None:
    codes = (
        field.type is Type.CATEGORY
        and len(field.words) >= 12
        and all(len(word) == 2 and word.isalpha() and word.isupper() for word in field.words)
    )
    if codes or (field.heading.has("state") and field.type is Type.CATEGORY and len(field.words) >= 12):
        return "place"
    return None if field.heading.has("value", "price") else field.heading.first_of("places")


def _trait(field: Field) -> str | None:
    if trait := field.heading.first_of("traits"):
        return trait
    if field.heading.has("age") and field.is_number:
        adult = quantile(field.numbers, 0) >= 17 and 25 <= quantile(field.numbers) <= 65 and field.highest <= 110
        return "age" if adult else None
    if field.type is not Type.CATEGORY or len(field.words) > 12:
        return None
    said = [phrase(word) for word in field.words]
    tokens = {token for each in said for token in each.tokens}
    found = {
        "sex": {"male", "female"} <= {word for each in said for word in each.words}
        or {"m", "f"} <= tokens <= {"m", "f", "x", "u", "d", "o"},
        "marital status": any(each.has("married") for each in said),
        "race or ethnicity": len(tokens & _RACES) >= 3,
        "religion": len(tokens & _RELIGIONS) >= 2,
    }
    return next((trait for trait, seen in found.items() if seen), None)


def screen(book: Book) -> None:
    """Ignore what describes no applicant, or names one."""
    for field in book.undecided():
        if not field.role and (reason := _useless(book, field)):
            field.leave_out(reason, use=Use.IGNORED)
            if field.heading.means("currency") and len(field.words) > 1:
                book.check(field, "the book is in several currencies. Convert its amounts to one before loading it")


def _useless(book: Book, field: Field) -> str | None:
    heading, distinct, rows = field.heading, field.cells.drop_nulls().n_unique(), int(field.filled.sum())
    varied = distinct > 30 or distinct > 0.5 * rows
    if field.has_words(1) and (field.filled[book.loans].all() or "0" in field.words) and not field.is_date:
        return "The same in every row"
    if heading.means("currency"):
        return "The currency"
    if heading.means("sampling") or (field.has_words(4) and set(map(plain, field.words)) <= _SPLITS):
        return "It says how the file was sampled, and nothing about the applicant"
    if heading.means("row_number") and field.whole and distinct > 0.9 * rows:
        return "A row number"
    if field.is_date:
        return None
    if heading.means("dated") and field.type is Type.NUMBER and quantile(field.numbers) > 1e8:
        return "A time stamp. To use it, write it as YYYY-MM-DD"
    if heading.means("personal") and varied and not (field.is_number and quantile(field.numbers, 0.9) < 1000):
        return "A name, an address or the like, which is not stored"
    if field.type in (Type.TEXT, Type.CATEGORY):
        if field.cells.head(200).str.contains(r"\S@\S+\.\w").any():
            return "An address, which is not stored"
        many = distinct > MAX_CATEGORIES or (distinct > 0.5 * rows and rows >= evidence.MIN_ROWS)
        if field.type is Type.TEXT or many or (varied and (heading.means("free_text") or heading.has("id"))):
            return "An id" if heading.means("identifier") else "Free text or an id, which is not stored"
    elif field.type is Type.COUNT or field.whole:
        if heading.means("identifier") and varied and (heading.has("id") or quantile(field.numbers) > 1000):
            return "An id"
        if _is_serial(field, distinct, rows):
            return "An id in disguise: a different number for each row"
    return None


def _is_serial(field: Field, distinct: int, rows: int) -> bool:
    if rows < evidence.MIN_ROWS or distinct < 0.98 * rows or field.type is Type.MONEY:
        return False
    low, high = quantile(field.numbers, 0), field.highest
    in_order = abs(evidence.correlation(field.numbers, np.arange(len(field.numbers), dtype=float))) > 0.99
    return in_order or high - low < 5 * rows or (low >= 1e7 and len(str(int(low))) == len(str(int(high))))
