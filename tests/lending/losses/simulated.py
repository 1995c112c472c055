"""A book whose hazards are known, with its true expected defaults worked out month by month."""

import numpy as np
import polars as pl

PROFILE = """
currency = "EUR"
grades = ["A", "B", "C"]
recovery_rate = 0.3
[columns]
id = { role = "id" }
issued = { role = "issued" }
amount = { role = "amount" }
term = { role = "term" }
rate = { role = "rate" }
grade = { role = "grade" }
ended = { role = "ended" }
last_paid = { role = "last_payment" }
days = { role = "days_late" }
owed = { role = "outstanding" }
status = { role = "status", values = { running = ["on"], late = ["late"], repaid = ["paid"], defaulted = ["bad"] } }
"""
NOW = 2025 * 12 + 11


def owed(amount, rate, term, paid):
    growth = 1 + rate / 1200
    return amount * np.maximum(growth**term - growth**paid, 0) / (growth**term - 1)


def month(number):
    return pl.select(pl.date(pl.Series(number // 12), pl.Series(number % 12 + 1), 1)).to_series()


def simulate(size, seed=0, terms=(6, 12, 24, 36, 60, 120, 240, 360), economy=lambda month: 1):
    """The loans, and the principal of the running ones expected to default in 12 months and over their lives."""
    rng = np.random.default_rng(seed)
    issued, term, grade = NOW - rng.integers(120, size=size), rng.choice(terms, size), rng.integers(3, size=size)
    amount, rate = np.round(rng.lognormal(9, 0.5, size), -2), 5.0 + 3 * grade

    def hazards(age):
        default = np.array([0.002, 0.004, 0.009])[grade] * np.minimum(age, 4) / 4 * economy(issued + age)
        return default, np.where(age < term, 0.01, 1 - default)

    ending, last = np.zeros(size, int), NOW - issued
    for age in range(1, 121):
        (default, prepay), draw = hazards(age), rng.random(size)
        ends = (ending == 0) & (issued + age <= NOW) & (draw < default + prepay)
        ending[ends], last[ends] = np.where(draw < default, 1, 2)[ends], age
    running, expected = (ending == 0) * 1.0, []
    for ahead in range(1, max(terms) + 1):
        default, prepay = hazards(last + ahead)
        expected.append((running * default) @ owed(amount, rate, term, last + ahead - 1))
        running = running * (1 - default - prepay)
    loans = pl.DataFrame(
        {
            "id": np.arange(size),
            "issued": month(issued),
            "amount": amount,
            "term": term,
            "rate": rate,
            "grade": np.array(list("ABC"))[grade],
            "status": np.array(["on", "bad", "paid"])[ending],
            "ended": month(issued + last),
            "last_paid": month(issued + last - (ending == 1)),
        }
    )
    return loans.with_columns(ended=pl.when(pl.col("status") != "on").then("ended")), sum(expected[:12]), sum(expected)
