"""Calendar months, held as the date of their first day."""

from datetime import date, datetime

import numpy as np
import polars as pl

from loanforest.lending.errors import UserError


def shift(month: date, months: int) -> date:
    year, index = divmod(month.year * 12 + month.month - 1 + months, 12)
    return date(year, index + 1, 1)


def number(month: pl.Expr | str) -> pl.Expr:
    """Months since year 0, so that a difference is a count of months."""
    month = pl.col(month) if isinstance(month, str) else month
    return month.dt.year().cast(pl.Int32) * 12 + month.dt.month().cast(pl.Int32) - 1


def month_number(day: date) -> int:
    """The same count for one date."""
    return day.year * 12 + day.month - 1


def month_name(number: int) -> str:
    return f"{number // 12}-{number % 12 + 1:02d}"


def vintages(issued: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Each loan's vintage, numbered from 0, and their names: years or, over less than three, quarters."""
    length = 12 if issued.max() - issued.min() >= 36 else 3
    periods, vintage = np.unique(issued // length, return_inverse=True)
    return vintage, [str(each) if length == 12 else f"{each // 4} Q{each % 4 + 1}" for each in periods.tolist()]


def iso(month: date) -> str:
    return f"{month:%Y-%m}"


def parse(text: str) -> date:
    return date.fromisoformat(f"{text}-01")


def given(text: str | None) -> date | None:
    """A month as a user typed it."""
    try:
        return None if text is None else datetime.strptime(text.strip(), "%Y-%m").date()
    except ValueError:
        raise UserError(f"{text!r} is not a year and a month, such as 2011-06.") from None


def span(first: str, last: str) -> str:
    """Two "YYYY-MM" months in words: "January 2009 to December 2011"."""
    return " to ".join(f"{parse(month):%B %Y}" for month in dict.fromkeys((first, last)))
