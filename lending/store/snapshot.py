"""The month that a file describes. No file states it, so it is inferred from the rows."""

from datetime import date

import polars as pl

from loanforest.lending import months
from loanforest.lending.cashflows import amortization
from loanforest.lending.profile import Profile
from loanforest.lending.store.datasets import DATE_ROLES

_DATES = (*DATE_ROLES, "last_payment", "ended")
_FOR_AGE = ("issued", "status", "rate", "term", "total_payment")


def _month_reached(profile: Profile, rows: pl.DataFrame) -> date | None:
    """How far the loans have got, going by the number of instalments that each has paid."""
    rows = profile.by_role(rows, *_FOR_AGE, "funded_amount", "amount", "recoveries")
    received = pl.col("total_payment") - pl.col("recoveries").fill_null(0)
    rows = rows.select(*_FOR_AGE, lent=pl.coalesce("funded_amount", "amount"), received=received).drop_nulls()
    rows = rows.filter(pl.col("lent") > 0)
    instalments = pl.Series(amortization.payment(rows["lent"], rows["rate"], rows["term"]))
    rows = rows.with_columns(paid=(pl.col("received") / instalments).clip(0, pl.col("term")))
    month = months.number(pl.col("issued")) + pl.col("paid").round().cast(pl.Int32, strict=False)

    # The typical up-to-date loan has reached the very month. Loans that defaulted or ran their full term only bound it.
    reached = rows.filter(status="running").select(month.quantile(0.5, "lower")).item()
    if reached is None:
        timed = (pl.col("status") != "repaid") | (pl.col("paid") > pl.col("term") - 0.05)
        reached = rows.filter(timed).select(month.quantile(0.99, "lower")).item()
    return None if reached is None else months.parse(months.month_name(int(reached)))


def latest_month(profile: Profile, rows: pl.DataFrame) -> date | None:
    """The latest month that these rows know of, if they have dates."""
    filled = {
        role: column.name for role, column in profile.roles.items() if column.name in rows and rows[column.name].count()
    }
    dates = [rows[filled[role]].max() for role in _DATES if role in filled]
    if filled.keys() >= set(_FOR_AGE) and "last_payment" not in filled:
        dates.append(_month_reached(profile, rows))
    return max((day.replace(day=1) for day in dates if isinstance(day, date)), default=None)
