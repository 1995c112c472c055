"""Each column's type, and how the file writes it: marks, ranges, dates, day counts and codes for "no value".

The readers are the judge. A column gets a type only if they can read all its texts under it.
"""

import re
from collections import Counter
from collections.abc import Collection
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from loanforest.lending.drafting import evidence
from loanforest.lending.drafting.book import Book, Field
from loanforest.lending.drafting.evidence import quantile, share
from loanforest.lending.drafting.vocabulary import phrase
from loanforest.lending.profile import Column, Type, Use
from loanforest.lending.readers import read_column
from loanforest.lending.readers.currencies import currency_of
from loanforest.lending.readers.dates import TIME_OF_DAY, date_orders
from loanforest.lending.readers.numbers import decimal_marks
from loanforest.lending.readers.text import BLANKS, is_blank, word_key
from loanforest.lending.readers.words import MAX_LENGTH, YES_NO

MAX_ODD = 12  # texts that may be listed as "no value" in a column of numbers or dates
_DATE = (
    r"^\s*(\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}|\d{4}[-/M]\d\d?$|\d\d?[-/]\d{4}$"
    r"|(\d\d?\W{0,2})?\pL{3,10}\W{0,2}\d{2,4}|\pL{3,10}\W+\d\d?\W+\d{4}|\d{2,4}\W\pL{3,10}\.?$)"
)
_NUMBER = (
    r"^\s*[-+−(<>≤≥]?\s*(\pL{0,3}\p{Sc}|[A-Z]{3}\s|(?i:kr|rs|fr|rp)\.?|(?i:under|over|less than|more than|up to)\s)?"
    r"\s*[-+=]?\s*[.,]?\d"
)
_EPOCHS = (date(1899, 12, 30), date(1970, 1, 1), date(1960, 1, 1))  # spreadsheets; R and Unix; SAS and Stata
_UNIX = date(1970, 1, 1)


def find_formats(book: Book) -> None:
    _decimal_mark(book)
    for field in book.fields.values():
        if all(map(is_blank, field.texts)):
            field.leave_out("Empty", use=Use.IGNORED)
        elif not (_as_flag(field) or _as_date(field) or _as_number(field) or _as_worded_term(field)):
            field.retype(Type.CATEGORY if field.words and max(map(len, field.words)) <= MAX_LENGTH else Type.TEXT)
    _date_order(book)
    _day_counts(book)
    for field in book.fields.values():
        if field.is_number:
            _no_value_codes(field)
            _kind_of_number(field)


def _reads(field: Field, placeholders: Collection[str] = (), **keys: object) -> bool:
    """Keep these keys if the readers take every text, but for a few rare or wordy ones that then mean "no value"."""
    before = dict(field.keys)
    field.set(**keys)
    odd = [text for text in field.unread() if text not in placeholders]
    if len(odd) <= MAX_ODD:
        mistyped = field.cells.is_in([text for text in odd if re.search(r"\d", text)]).sum()
        if mistyped <= max(1, 0.01 * len(field.cells)) and field.cells.is_in(odd).sum() <= 3 * field.filled.sum():
            if odd or placeholders:
                field.set(unknown=sorted({text.strip() for text in (*odd, *placeholders)}))
            return True
    field.keys = before
    return False


def _matching(field: Field, pattern: str) -> pl.Series:
    return field.texts.filter(field.texts.str.contains(pattern))


def _mostly(field: Field, pattern: str) -> bool:
    texts = field.texts.gather_every(len(field.texts) // 200 + 1)
    others = texts.filter(~texts.str.contains(pattern))
    return len(texts) - len(others) > len(others) - others.str.to_lowercase().is_in(BLANKS).sum()


def _decimal_mark(book: Book) -> None:
    marked = {field: _matching(field, r"^\D{0,4}\d[\d\s']*[.,][\d.,]+\D{0,4}$") for field in book.fields.values()}
    marked = {field: texts.gather_every(len(texts) // 50 + 1) for field, texts in marked.items() if len(texts)}
    proved = {field: decimal_marks(texts) for field, texts in marked.items() if _mostly(field, _NUMBER)}
    marks = set().union(*proved.values())
    if not marks:  # all are like 12.500, which in money is twelve and a half thousand
        money = (
            marked[field] for field in proved if field.heading.means("money") and not field.heading.has("thousand")
        )
        marks = {"," if "." in text else "." for texts in money for text in texts if re.search(r"[.,]\d{3}\D*$", text)}
    if len(marks) == 1:
        book.state("decimal_mark", min(marks))
    for field in book.fields.values():
        field.mark = book.keys.get("decimal_mark")


def _as_flag(field: Field) -> bool:
    if not field.has_words(2) or [word.lower() for word in field.words] in (["f"], ["t"]):
        return False
    if list(field.words) == ["0"] and field.heading.means("rate", "roles"):
        return False  # the loans are interest-free
    return all(word_key(word) in YES_NO for word in field.words) and _reads(field, type=Type.FLAG)


def _as_date(field: Field) -> bool:
    digits = field.heading.means("dated") or field.heading.means("calendar")
    if not (_mostly(field, _DATE) or (digits and _mostly(field, r"^\s*(19|20)\d\d[01]\d([0-3]\d)?(\.0)?\s*$"))):
        return False
    if field.cells.head(100).str.contains(":").any():  # each time of day would be a text of its own
        field.cells = field.cells.str.replace(TIME_OF_DAY, "")
        field.texts = field.texts.str.replace(TIME_OF_DAY, "").unique().sort()
    orders = date_orders(field.texts)
    keys = {"date_format": min(orders)} if len(orders) == 1 else {}
    open_order = not orders and _mostly(field, r"^\s*\d\d?[-/.]\d\d?[-/.]\d")
    placeholders = _matching(field, r"^0$|\b(9999|0000|0001|1899|1900)\b|^(9999|1900|0000)").to_list()[:MAX_ODD]
    return _reads(field, placeholders, type=Type.DATE, **(keys or ({"date_format": "day first"} if open_order else {})))


def _date_order(book: Book) -> None:
    """A column in which no day is above 12 is written as the others are, or holds the first of each month."""
    dates = {field: date_orders(field.texts) for field in book.fields.values() if "date_format" in field.keys}
    proved = set().union(*dates.values())
    for field in (field for field, orders in dates.items() if not orders):
        first, second = (field.texts.str.extract(r"(\d+)\D(\d+)", part).n_unique() for part in (1, 2))
        if len(proved) == 1:
            field.set(date_format=min(proved))
        elif (first == 1) != (second == 1):
            field.set(date_format="day first" if first == 1 else "month first")
            book.check(
                field, f"no day is above 12, so it is read as one day of each month, {field.keys['date_format']}"
            )
        else:
            dollars = any(other.currency == "USD" for other in book.fields.values())
            field.set(date_format="month first" if dollars else "day first")
            book.check(field, f"no day is above 12, so nothing proves that it is {field.keys['date_format']}")


def _as_number(field: Field) -> bool:
    bare = not field.texts.cast(pl.Float64, strict=False).has_nulls()
    if not (bare or _mostly(field, _NUMBER)) or _mostly(field, r"^(0\d+|\d{13,})$"):
        return False
    decorated = [] if bare else _matching(field, r"[^\d.,\s+-]").head(2_000).to_list()
    marks = Counter(mark for text in decorated for mark in re.findall(r"[^\d\s.,'<>=()+\-–−]+", text))
    field.currency = next(filter(None, (currency_of(mark) for mark, _ in marks.most_common(5))), field.currency)
    keys: dict[str, Any] = {"type": Type.MONEY if field.currency else Type.NUMBER}
    periods = {word for mark in marks for word in phrase(mark).words if word in ("month", "year")}
    if "%" in marks:
        keys = {"type": Type.PERCENT, "unit": "percent"}
    elif periods:
        keys["unit"] = "months" if "month" in periods else "years"
    if _reads(field, **keys) and not any(re.search(r"\d", text) for text in field.keys.get("unknown", ())):
        return True
    exact = field.keys
    field.keys = {"type": Type.TEXT} | {key: exact[key] for key in exact if key == "headings"}
    ranges = "low" if field.heading.has("score") or periods else "middle"
    if not _reads(field, **keys, ranges=ranges) or field.keys.get("unknown") == exact.get("unknown", ...):
        field.keys = exact
    return field.is_number


def _as_worded_term(field: Field) -> bool:
    """Such as `term_36` or "5 jaar"."""
    numbers = {word: re.findall(r"\d+", word) for word in field.words}
    if not (numbers and field.heading.means("term", "roles") and all(len(found) == 1 for found in numbers.values())):
        return False
    months = {word: str(int(found[0]) * (12 if phrase(word).has("year") else 1)) for word, found in numbers.items()}
    by_day = any(phrase(word).has("day", "week") for word in numbers)
    return not by_day and _reads(field, type=Type.COUNT, unit="months", aliases=months)


def _day_counts(book: Book) -> None:
    """Dates as days since some day. Which day shows in a column of years, in the calendar's end, or in the weekends."""
    plain = [f for f in book.fields.values() if f.type is Type.NUMBER and len(f.texts) > 1 and "ranges" not in f.keys]
    plain = [field for field in plain if quantile(field.numbers, 0.01) > 3_000 and field.highest < 80_000]
    named = [field for field in plain if field.heading.means("dated") or field.heading.means("applied", "roles")]
    named = [
        field for field in named if field.heading.has("date") or not field.heading.has("day")
    ]  # not an age in days
    if not named:
        return
    first = max(named, key=lambda field: (not field.heading.has("birth"), field.filled.sum()))
    days = first.numbers
    years = [f.numbers for f in book.fields.values() if f.is_number and f.heading.has("year") and f.highest > 1950]

    def misfit(epoch: date) -> tuple[bool, bool, float]:
        since_1970 = days + (epoch - _UNIX).days
        possible = quantile(since_1970) > 3_650 and quantile(since_1970, 0.99) <= (date.today() - _UNIX).days
        as_stated = any(abs(quantile(1970 + since_1970 / 365.25 - year)) < 2 for year in years)
        return not possible, not as_stated, round(share((since_1970[first.filled] + 3) % 7 >= 5), 1)

    epoch = min(_EPOCHS, key=misfit)
    # A number with no meaningful heading that never lies before that date, and moves with it, is a date too.
    unnamed = [field for field in plain if field not in named and field.whole and not field.heading.means("money")]
    later = [f for f in unnamed if share(f.numbers[f.filled] >= days[f.filled]) > 0.98 and len(f.texts) > 30]
    for field in [*named, *later]:
        _reads(field, type=Type.DATE, date_format=f"days since {epoch}")
    if sum(misfit(each) == misfit(epoch) for each in _EPOCHS) > 1:
        book.check(first, f"it is read as days since {epoch}, though days since {_EPOCHS[-1]} would fit too")


def _no_value_codes(field: Field) -> None:
    """A few negative numbers in what cannot be negative, or a run of nines far above the rest."""
    if "ranges" in field.keys or "unit" in field.keys:
        return
    values = np.unique(field.all_numbers)
    negative, codes = values[values < 0], []
    if 0 < len(negative) <= 5 and len(values) >= len(negative) + 3 and (negative % 1 == 0).all():
        apart = negative.max() < -2 or (len(negative) == 1 and (field.heading.means("count") or len(values) > 15))
        nines = all(value >= -9 or re.fullmatch(r"-9+[0-9]", str(int(value))) for value in negative)
        if (apart or negative.min() <= -9) and (nines or len(values) > 30) and not field.heading.means("signed"):
            codes = negative.tolist()
    for count in (3, 2, 1):
        top, rest = values[-count:], values[:-count]
        if len(rest) >= 2 and _stands_apart(field, top, rest[-1]):
            codes += top.tolist()
            break
    if field.heading.has("score") and len(values) > 5 and values[values >= 0][0] == 0 and values[values > 0][0] >= 100:
        codes.append(0.0)
    if codes:
        field.set(unknown=[*field.keys.get("unknown", []), *sorted(codes)])


def _stands_apart(field: Field, top: evidence.Floats, below: float) -> bool:
    nines = all(re.fullmatch(r"9+[6-9]|8{4,}", f"{value:.12g}") for value in top)
    if nines and (top[0] > 2 * below or (field.heading.has("score") and top[0] > 1.1 * below)):
        return True
    return bool(len(top) == 1 and top[0] > max(1e4, 100 * abs(below)) and share(field.numbers == top[0]) > 0.01)


def _kind_of_number(field: Field) -> None:
    heading = field.heading
    if field.type is not Type.NUMBER:
        return
    if heading.means("percent") and quantile(field.numbers) <= 500:
        field.set(type=Type.PERCENT)
    elif field.whole and heading.means("coded") and field.words and not {"ranges", "unit"} & set(field.keys):
        if not heading.has("id") or len(field.words) <= 30:
            unknown = [f"{code:.12g}" if isinstance(code, float) else code for code in field.keys.get("unknown", [])]
            field.retype(Type.CATEGORY, **({"unknown": unknown} if unknown else {}))
            field.reason = "Its numbers are codes, not quantities"
    elif heading.means("ratio"):
        return
    elif heading.means("money") and field.highest > 50:
        field.set(type=Type.MONEY)
    elif (
        field.whole
        and np.abs(field.all_numbers).max(initial=0) < 1e6
        and (heading.means("count") or len(field.texts) <= 30)
    ):
        field.set(type=Type.COUNT)


def widen_flags(book: Book) -> None:
    """A count or an amount that happens to be 0 or 1 throughout this file may be 2 in the next."""
    for field in book.undecided():
        heading = field.heading
        if (
            field.type is Type.FLAG
            and set(field.words) <= {"0", "1"}
            and (heading.means("count") or heading.means("money"))
        ):
            field.set(type=Type.FLAG if {"flag", "ind", "indicator", "is", "has"} & set(heading.tokens) else Type.COUNT)


def allow_for_odd_cells(book: Book) -> None:
    """With its role and the book's currency, a column takes less: no negative amount, no date of issue in 1900."""
    for field in book.fields.values():
        if not field.is_stored or not (field.role or field.currency) or not (field.is_date or field.is_number):
            continue
        column, currency = Column(name="cells", **field.keys), book.keys.get("currency")
        refused = field.unread(read_column(column, field.texts, currency, field.mark, strict=False))
        odd = sorted({text.strip() for text in refused} - set(field.unread()))
        if len(odd) > MAX_ODD:
            book.check(field, f"`load` will refuse cells such as {odd[0]!r}. Correct them, or this column's keys")
        elif odd:
            field.set(unknown=[*field.keys.get("unknown", []), *odd])
            book.check(field, f"{', '.join(map(repr, odd))} cannot be right, and is read as no value")
