"""Dates as files write them: `Dec-2011`, `Dec-11`, `11-Dec`, ISO, `12-20-1999 16:00:00`, `20.12.1999`."""

import re
from collections.abc import Iterable
from datetime import date, timedelta

from loanforest.lending.readers.errors import BadValue
from loanforest.lending.readers.text import folded, is_blank

DAY_FIRST, MONTH_FIRST = "day first", "month first"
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
_FILLERS = ("m", "de", "年", "月", "日", "년", "월", "일")  # 2011M12, 1 de mayo de 2011, 2011年12月
_PARTS = re.compile(r"([0-9]{1,8})(?:st|nd|rd|th)?|([^\W\d_]+)")
_NUMERIC = re.compile(r"([0-9]{1,2})([-/.]) ?([0-9]{1,2})\2 ?([0-9]{2}|[0-9]{4})")
_SPREADSHEET_EPOCH = date(1899, 12, 30)


def date_orders(texts: Iterable[str]) -> set[str]:
    """The orders of day and month that these cells prove to be in use."""
    found = [_NUMERIC.fullmatch(re.sub(TIME_OF_DAY, "", text.strip())) for text in texts]
    dates = {(int(match[1]), int(match[3]), int(match[4])) for match in found if match}
    firsts, seconds, years = ({parts[place] for parts in dates} for place in range(3))
    # A spreadsheet turns `Dec-2011` into the first of that month. Read the other way, a column of such dates has a
    # lender that works only in the first twelve days of January, year after year.
    yearly = len(years) > 1 and len(firsts | seconds) >= 5
    orders = {DAY_FIRST: (firsts, seconds), MONTH_FIRST: (seconds, firsts)}
    return {
        order
        for order, (days, months) in orders.items()
        if max(days, default=0) > 12 or (yearly and days == {1} and max(months) <= 12)
    }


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


def _all_digits(text: str, numbers: list[str], order: str | None) -> date:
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
        order = DAY_FIRST
    if order is None and int(first) != int(second) and max(int(first), int(second)) <= 12:
        raise BadValue(text, "could have the day or the month first. Write dates as YYYY-MM-DD.", "{}.date_format")
    day_first = order == DAY_FIRST or (order is None and int(first) > 12)
    return date(_year(last), *map(int, (second, first) if day_first else (first, second)))


def parse_date(text: str, date_format: str | None = None) -> date | None:
    """`date_format` is the profile's. It settles dates such as `01/02/2011`, and counts of days."""
    if is_blank(text):
        return None
    bare = folded(re.sub(TIME_OF_DAY, "", text))
    epoch = (date_format or "").partition("days since ")[2]
    order = None if epoch else date_format
    parts = _PARTS.findall(re.sub(r"^([0-9]{5,8})[.,][0-9]+$", r"\1", bare))  # A fraction is the time.
    numbers = [number for number, _ in parts if number]
    words = [word for _, word in parts if word and word not in _FILLERS]
    try:
        if epoch and (count := re.fullmatch(r"(-?[0-9]{1,6})(?:[.,][0-9]*)?", bare)):
            day = date.fromisoformat(epoch) + timedelta(days=int(count[1]))
        else:
            day = _with_month_name(words[-1], numbers) if words else _all_digits(text, numbers, order)
    except (KeyError, IndexError, ValueError, OverflowError) as error:
        hint = f" with the {order}" if order and not words else ""
        raise BadValue(text, f"is not a date{hint}. Write it as 2011-12-31 or Dec-2011.", "{}.date_format") from error
    return day
