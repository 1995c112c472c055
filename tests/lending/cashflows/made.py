"""Loans made by hand, and slow versions of the formulas to check the fast ones against."""

from datetime import date

import numpy as np
import polars as pl

from loanforest.lending import months
from loanforest.lending.cashflows import inference
from loanforest.lending.cashflows.histories import DEFAULTED, PREPAID, Histories
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.profile import SNAPSHOT, Profile
from loanforest.lending.tasks.survival.baseline import Baseline
from loanforest.lending.tasks.survival.projection import Hazards

ISSUED = date(2010, 1, 1)


def cash_and_balance(rate, term, ending, month):
    """A loan of 1, month by month. `ending` is "paid" (in `month`) or "default" (in `month`, which goes unpaid)."""
    monthly = rate / 1200
    instalment = monthly / (1 - (1 + monthly) ** -term) if rate else 1 / term
    cash, balance, owed = np.zeros(481), np.zeros(481), 1.0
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


def lender(**settings):
    """Lending Club's columns, two more that it lacks, and other settings."""
    state = LENDING_CLUB.to_state()
    more = {role: {"role": role} for role in ("ended", "written_off")}
    return Profile.from_state(state | {"quirks": None, "columns": state["columns"] | more} | settings)


def frame(*rows):
    loans = pl.DataFrame(list(rows), infer_schema_length=None).cast({"last_payment": pl.Date})
    return loans.rename({"snapshot": SNAPSHOT}, strict=False)


def infer(*rows, profile=LENDING_CLUB):
    loans = frame(*rows)
    return inference.infer(profile, loans.filter(inference.exclusions(profile, loans).is_null()))


def hazards(levels, rate=12.0, term=36, default=0.005, prepay=0.01, service_fee=0.01, recovery_rate=0.075):
    """Loans with hazards that do not change with age. `levels` is loans by trees."""
    levels = np.asarray(levels, dtype=np.float32)
    count = len(levels)
    baselines = (Baseline(np.array([36]), np.array([[0, hazard]])) for hazard in (default, prepay))
    terms = np.full(count, term, dtype=np.int32)
    return Hazards(np.full(count, rate), terms, levels, np.ones(count), *baselines, service_fee, recovery_rate)


def drawn(count, default=0.006, prepay=0.015, term=36, profile=LENDING_CLUB, seed=1):
    """Loans at 12%, issued over four years, that ended by chance at these monthly hazards."""
    random = np.random.default_rng(seed)
    term, zeros = np.resize(term, count).astype(np.int32), np.zeros(count, np.int32)
    months = random.geometric(default + prepay, count)
    ending = np.where(random.random(count) < default / (default + prepay), DEFAULTED, PREPAID)
    ending[(months > term) | ((months == term) & (ending == PREPAID))] = 0
    issued = random.integers(0, 48, count, dtype=np.int32)
    months, ending = np.minimum(months, term).astype(np.int32), ending.astype(np.int32)
    return Histories(profile, issued, term, np.full(count, 12.0), months, ending, term, zeros, np.zeros(count))
