"""Calendar months, held as the date of their first day."""

from datetime import date

import polars as pl

REPORTING_LAG = 4  # months from a missed payment to the charge-off that makes the default known


def shift(month: date, months: int) -> date:
    year, index = divmod(month.year * 12 + month.month - 1 + months, 12)
    return date(year, index + 1, 1)


def number(month: pl.Expr) -> pl.Expr:
    """Months since year 0, so that a difference is a count of months."""
    return month.dt.year().cast(pl.Int32) * 12 + month.dt.month().cast(pl.Int32) - 1


def iso(month: date) -> str:
    return f"{month:%Y-%m}"


def parse(text: str) -> date:
    return date.fromisoformat(f"{text}-01")


def span(first: str, last: str) -> str:
    """Two "YYYY-MM" months in words: "January 2009 to December 2011"."""
    return " to ".join(f"{parse(month):%B %Y}" for month in dict.fromkeys((first, last)))
