"""The month that a file describes. No file states it, so it is inferred from the rows."""

from datetime import date

import polars as pl

from loanforest.lending import months
from loanforest.lending.cashflows import amortization

_DATES = ("issued", "last_payment", "applied", "month")
_FOR_AGE = {"status", "total_payment", "rate", "term"}


def _month_reached(rows: pl.DataFrame) -> date | None:
    """How far the loans have got, going by the number of instalments that each has paid."""
    lent = pl.coalesce("funded_amount", "amount") if "funded_amount" in rows else pl.col("amount")
    received = pl.col("total_payment") - (pl.col("recoveries").fill_null(0) if "recoveries" in rows else 0)
    rows = rows.select("issued", "status", "rate", "term", lent=lent, received=received).drop_nulls()
    instalments = pl.Series(amortization.payment(rows["lent"], rows["rate"], rows["term"]))
    rows = rows.with_columns(paid=(pl.col("received") / instalments).clip(0, pl.col("term")))
    month = months.number(pl.col("issued")) + pl.col("paid").round().cast(pl.Int32, strict=False)

    # The typical up-to-date loan has reached the very month. Loans that defaulted or ran their full term only bound it.
    reached = rows.filter(status="current").select(month.quantile(0.5, "lower")).item()
    if reached is None:
        timed = (pl.col("status") != "paid") | (pl.col("paid") > pl.col("term") - 0.05)
        reached = rows.filter(timed).select(month.quantile(0.99, "lower")).item()
    return None if reached is None else months.parse(months.month_name(int(reached)))


def latest_month(rows: pl.DataFrame) -> date:
    """The latest month that these rows, of which there is at least one, know of."""
    dates = list(rows.select(pl.col(name).max() for name in _DATES if name in rows).row(0))
    if set(rows.columns) >= _FOR_AGE and not ("last_payment" in rows and rows["last_payment"].count()):
        dates.append(_month_reached(rows))
    return max(day for day in dates if day).replace(day=1)
