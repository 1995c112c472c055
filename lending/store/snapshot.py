"""The month that a file describes. No file states it, so it is inferred from the rows."""

from datetime import date

import polars as pl

from lending import amortization, months

_DATES = ("issued", "last_payment", "applied", "month")
_FOR_AGE = {"status", "total_payment", "rate", "term"}


def _month_reached(rows: pl.DataFrame) -> date | None:
    """Where the typical up-to-date loan has got to, going by the number of instalments that it has paid."""
    lent = pl.coalesce("funded_amount", "amount") if "funded_amount" in rows else pl.col("amount")
    current = rows.filter(status="current").select("issued", "total_payment", "rate", "term", lent=lent).drop_nulls()
    instalments = pl.Series(amortization.payment(current["lent"], current["rate"], current["term"]))
    paid = (pl.col("total_payment") / instalments).round().clip(0, pl.col("term")).cast(pl.Int32, strict=False)
    reached = current.select((months.number(pl.col("issued")) + paid).quantile(0.5, "lower")).item()
    return None if reached is None else months.shift(date(1, 1, 1), int(reached) - 12)


def latest_month(rows: pl.DataFrame) -> date:
    """The latest month that these rows, of which there is at least one, know of."""
    dates = list(rows.select(pl.col(name).max() for name in _DATES if name in rows).row(0))
    if set(rows.columns) >= _FOR_AGE and not ("last_payment" in rows and rows["last_payment"].count()):
        dates.append(_month_reached(rows))
    return max(day for day in dates if day).replace(day=1)
