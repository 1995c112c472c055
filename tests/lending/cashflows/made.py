"""Loans made by hand, and slow versions of the formulas to check the fast ones against."""

from datetime import date

import numpy as np
import polars as pl

from loanforest.lending import months
from loanforest.lending.cashflows import histories
from loanforest.lending.cashflows.histories import DEFAULTED, PREPAID, Histories
from loanforest.lending.tasks.survival.projection import Risks

ISSUED = date(2010, 1, 1)


def cash_and_balance(rate, term, ending, month):
    """One $1 loan, month by month. `ending` is "paid" (in `month`) or "default" (in `month`, which goes unpaid)."""
    monthly = rate / 1200
    instalment = monthly / (1 - (1 + monthly) ** -term)
    cash, balance, owed = np.zeros(61), np.zeros(61), 1.0
    balance[0] = 1
    for age in range(1, month + 1):
        if age == month:
            cash[age] = owed * (1 + monthly) if ending == "paid" else 0
        else:
            owed = owed * (1 + monthly) - instalment
            cash[age], balance[age] = instalment, owed
    return cash, balance


def slow_managed(cash, balance, horizon):
    bought = [1.0]
    for t in range(1, horizon + 1):
        bought.append(sum(bought[j] * cash[t - j] for j in range(t)))
    return sum(bought[t] * balance[horizon - t] for t in range(horizon + 1)) ** (12 / horizon) - 1


def loan(status="paid", month=36, rate=12.0, term=36, issued=ISSUED, **changes):
    """A row as the files give it. A running loan has paid `month` instalments."""
    repaid, last = status == "paid", month - (status in ("charged_off", "default"))
    cash, _ = cash_and_balance(rate, term, "paid" if repaid else "default", month if repaid else last + 1)
    received = 1000 * cash.sum()
    row = {"issued": issued, "amount": 1000.0, "term": term, "rate": rate, "status": status}
    totals = {"principal_received": received / 2, "interest_received": received / 2}
    return row | totals | {"last_payment": months.shift(issued, last)} | changes


def infer(*rows):
    return histories.infer(histories.usable(pl.DataFrame(list(rows), infer_schema_length=None)))


def risks(levels, rate=12.0, term=36, default=0.005, prepay=0.01):
    """Loans with hazards that do not change with age. `levels` is loans by trees."""
    levels = np.asarray(levels, dtype=np.float32)
    count = len(levels)
    return Risks(
        rate=np.full(count, rate),
        term=np.full(count, term, dtype=np.int32),
        default_levels=levels,
        prepay_level=np.ones(count),
        default_by_age=np.tile(np.r_[0, np.full(60, default)], (2, 1)),
        prepay_by_age=np.tile(np.r_[0, np.full(60, prepay)], (2, 1)),
    )


def drawn(count, default=0.006, prepay=0.015):
    """36-month loans at 12%, issued over four years, that ended by chance at these monthly hazards."""
    random = np.random.default_rng(1)
    months = random.geometric(default + prepay, count)
    ending = np.where(months > 36, 0, np.where(random.random(count) < default / (default + prepay), DEFAULTED, PREPAID))
    term, zeros = np.full(count, 36, np.int32), np.zeros(count, np.int32)
    issued = random.integers(0, 48, count, dtype=np.int32)
    months, ending = np.minimum(months, 36).astype(np.int32), ending.astype(np.int32)
    return Histories(issued, term, np.full(count, 12.0), months, ending, term, zeros, np.zeros(count))
