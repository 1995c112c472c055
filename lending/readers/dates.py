"""Dates as files write them: `Dec-2011`, `Dec-11`, `11-Dec`, ISO, `12-20-1999 16:00:00`, `20.12.1999`."""

import re
from collections.abc import Iterable
from datetime import date, timedelta
from enum import Enum

import polars as pl

from loanforest.lending.readers.cells import is_blank
from loanforest.lending.readers.errors import BadValue, refuse_first
from loanforest.lending.readers.layouts import folded


class Order(Enum):
    MONTH_FIRST = "month first"
    DAY_FIRST = "day first"


# A spreadsheet writes month names in its owner's language: English, then German, French, Spanish and their kin.
_MONTH_NAMES = (
    "jan ene gen jän",
    "feb fév fev",
    "mar mär mrz mrt",
    "apr avr abr",
    "may mai mei mag maj",
    "jun juin giu",
    "jul juil lug",
    "aug aoû aou ago",
    "sep set",
    "oct okt ott out",
    "nov",
    "dec dez déc dic",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
TIME_OF_DAY = r"[T ]+[0-9]{1,2}:[0-9]{2}.*$"
LOST_YEARS = "A spreadsheet may have replaced the years: use the original file."
_PARTS = re.compile(r"([0-9]{1,8})(?:st|nd|rd|th)?|([^\W\d_]+)")
_NUMERIC = re.compile(r"([0-9]{1,2})([-/.]) ?([0-9]{1,2})\2 ?(?:[0-9]{2}|[0-9]{4})")
_SPREADSHEET_EPOCH = date(1899, 12, 30)


def date_orders(texts: Iterable[str], months_only: bool) -> set[Order]:
    """The orders of day and month that one column's cells prove to be in use."""
    found = [match for text in texts if (match := _NUMERIC.fullmatch(text.strip()))]
    firsts, seconds = {int(match[1]) for match in found}, {int(match[3]) for match in found}
    orders = set()
    # A spreadsheet turns `Dec-2011` into the first of that month, so a part that is always 1 is the day.
    if max(firsts, default=0) > 12 or (months_only and firsts == {1} and len(seconds) > 1):
        orders.add(Order.DAY_FIRST)
    if max(seconds, default=0) > 12 or (months_only and seconds == {1} and len(firsts) > 1):
        orders.add(Order.MONTH_FIRST)
    return orders


def _year(digits: str) -> int:
    """A short year is the latest one that is not in the future: `Jan-62` is 1962."""
    if len(digits) > 2:
        return int(digits)
    this_year = date.today().year
    return this_year - (this_year - int(digits)) % 100


def _with_month_name(name: str, numbers: list[str]) -> date:
    month = _MONTHS.get(name[:4]) or _MONTHS[name[:3]]
    if len(numbers) == 1:
        return date(_year(numbers[0]), month, 1)
    day, year = numbers if len(numbers[0]) <= 2 else reversed(numbers)
    return date(_year(year), month, int(day))


def _all_digits(text: str, numbers: list[str], order: Order | None) -> date:
    match [len(number) for number in numbers]:
        case [5]:
            return _SPREADSHEET_EPOCH + timedelta(days=int(numbers[0]))
        case [6 | 8]:
            return date(int(numbers[0][:4]), int(numbers[0][4:6]), int(numbers[0][6:] or 1))
        case [4, _] | [4, _, _]:
            year, month, day = [*map(int, numbers), 1][:3]
            return date(year, month, day)
        case [_, 4]:
            return date(int(numbers[1]), int(numbers[0]), 1)
    first, second, last = numbers
    if order is None and "." in text:
        order = Order.DAY_FIRST
    if order is None and int(first) != int(second) and max(int(first), int(second)) <= 12:
        raise BadValue(text, "could have the day or the month first. Write dates as YYYY-MM-DD.")
    day_first = order is Order.DAY_FIRST or (order is None and int(first) > 12)
    return date(_year(last), *map(int, (second, first) if day_first else (first, second)))


def parse_date(text: str, order: Order | None) -> date | None:
    """`text` has no time of day. `order` settles dates such as `01/02/2011`."""
    if is_blank(text):
        return None
    parts = _PARTS.findall(re.sub(r"^([0-9]{5,8})[.,][0-9]+$", r"\1", folded(text)))  # A fraction is the time.
    numbers = [number for number, _ in parts if number]
    words = [word for _, word in parts if word and word != "m"]  # Statistics offices write 2011M12.
    try:
        day = _with_month_name(words[-1], numbers) if words else _all_digits(text, numbers, order)
    except (KeyError, IndexError, ValueError) as error:
        hint = f" with the {order.value}, as elsewhere in the file" if order and not words else ""
        raise BadValue(text, f"is not a date{hint}. Write it as Dec-2011 or 2011-12-31.") from error
    if not 1900 <= day.year <= date.today().year + 1:
        raise BadValue(text, f"reads as a date in the year {day.year}. Correct it or leave the cell empty.")
    return day


def refuse_years_as_days(cells: pl.Series, issued: pl.Series) -> None:
    """Lending Club's files run from 2007 to 2020. A spreadsheet may take `Dec-11` for 11 December of this year."""
    mistaken = (issued.dt.year() > 2020) & issued.dt.day().is_between(7, 20)
    if mistaken.any() and mistaken.all():
        refuse_first(cells, mistaken, f"looks like a month and year taken for a day and month. {LOST_YEARS}")
