"""A seeded, made-up lender's book in euros, for trying the product without a download.

It is one file of applications under the lender's own headings, with what real books have: declined and withdrawn rows,
grades, four terms, running and late loans, a code for "no value", a protected trait, and a leak (`reminders_sent`).
Every row is marked as synthetic, and so is every report made from it.
"""

from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from loanforest.lending.readers.layouts import SYNTHETIC_MARK

BOOK_FILE = "synthetic_book.csv"
FIRST_MONTH, MONTHS = date(2018, 1, 1), 96  # the book is a snapshot taken in its last month
RATES = {"R1": 4.9, "R2": 6.9, "R3": 8.9, "R4": 11.9, "R5": 14.9}
_PURPOSES = {"Car": -0.2, "Home improvement": -0.1, "Furniture": 0.0, "Travel": 0.2, "Debt consolidation": 0.35}
_HOUSING = {"Owner": -0.25, "Tenant": 0.1, "With family": 0.2}
_MONTHS_TO_WRITE_OFF = 3


def write_book(folder: Path, applications: int = 12_000, seed: int = 0) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / BOOK_FILE
    make_book(applications, seed).write_csv(path)
    return path


def make_book(applications: int = 12_000, seed: int = 0) -> pl.DataFrame:
    """About two thirds of the applications become loans."""
    rng = np.random.default_rng([seed, 2])
    month = np.sort(rng.integers(0, MONTHS, applications))
    asked, risk = _applicants(rng, applications)
    seen = risk + rng.normal(0, 0.25, applications)  # the underwriter's view
    approved = rng.random(applications) < 1 / (1 + np.exp(2.2 * (seen - 0.6)))
    decision = np.where(rng.random(applications) < 0.03, "Withdrawn", np.where(approved, "Approved", "Declined"))
    grade = np.digitize(seen, [-1.0, -0.5, 0.0, 0.5])
    rate = np.array(list(RATES.values()))[grade]
    loans = _lives(rng, asked["principal_eur"].to_numpy(), asked["term_months"].to_numpy(), rate, risk, month)
    loans = loans.insert_column(0, pl.Series("risk_class", list(RATES)).gather(grade))
    day = rng.integers(0, 20, applications)
    columns = {
        "application_no": np.arange(applications) + (seed + 1) * 10**7,
        "applied_on": _dates(month, day),
        **asked.to_dict(),
        "decision": decision,
        "paid_out_on": _dates(month, day + 5),
        **loans.to_dict(),
    }
    lent = pl.when(pl.col("decision") == "Approved").then(pl.col("paid_out_on", *loans.columns))
    return pl.DataFrame(columns).with_columns(lent, remark=pl.lit(SYNTHETIC_MARK))


def _dates(months: np.ndarray, days: np.ndarray | int = 14) -> pl.Series:
    return pl.Series((np.datetime64(FIRST_MONTH, "M") + months).astype("datetime64[D]") + days)


def _applicants(rng: np.random.Generator, size: int) -> tuple[pl.DataFrame, np.ndarray]:
    """What they say of themselves, and the logarithm of their relative risk."""
    standing = rng.normal(size=size)
    income = np.round(np.exp(7.85 + 0.12 * standing + rng.normal(0, 0.33, size)), -1)
    amount = np.clip(np.round(income * np.exp(rng.normal(1.0, 0.65, size)), -2), 1_000, 50_000)
    debt = np.round(income * rng.beta(2, 9, size), -1)
    score = np.clip(np.round(640 + 70 * standing + rng.normal(0, 25, size)), 300, 900)
    overdrafts = rng.poisson(np.exp(-0.7 - 0.6 * standing))
    employed = np.minimum(rng.exponential(7, size), 40).astype(int)
    term = rng.choice([12, 24, 36, 48], size, p=[0.15, 0.3, 0.35, 0.2])
    purpose, housing = rng.integers(0, len(_PURPOSES), size), rng.integers(0, len(_HOUSING), size)
    risk = (
        (640 - score) / 110
        + 0.35 * (np.log(amount / income) - 1)
        + 2.5 * (debt / income - 0.18)
        + 0.15 * (np.minimum(overdrafts, 4) - 0.6)
        - 0.03 * (np.minimum(employed, 10) - 5)
        + np.array(list(_PURPOSES.values()))[purpose]
        + np.array(list(_HOUSING.values()))[housing]
    )
    columns = {
        "principal_eur": amount.astype(int),
        "term_months": term,
        "purpose": np.array(list(_PURPOSES))[purpose],
        "net_monthly_income": income.astype(int),
        "monthly_debt_payments": debt.astype(int),
        "housing": np.array(list(_HOUSING))[housing],
        "years_employed": employed,
        "bureau_score": score.astype(int),
        "overdrafts_90d": np.where(rng.random(size) < 0.04, -1, overdrafts),
        "sex": rng.choice(["F", "M"], size),
    }
    return pl.DataFrame(columns), risk


def _lives(
    rng: np.random.Generator,
    amount: np.ndarray,
    term: np.ndarray,
    rate: np.ndarray,
    risk: np.ndarray,
    month: np.ndarray,
) -> pl.DataFrame:
    """Each loan at the snapshot. It stops paying or prepays in a month drawn at a steady hazard, or runs its term."""
    size, age, interest = len(amount), MONTHS - 1 - month, rate / 1200
    missed = rng.geometric(np.minimum(0.007 * np.exp(risk), 0.5))
    prepaid = np.minimum(rng.geometric(0.012, size), term)
    stopped = missed <= np.minimum(prepaid, age)
    repaid = ~stopped & (prepaid <= age)
    written_off = stopped & (missed + _MONTHS_TO_WRITE_OFF <= age)
    late = stopped & ~written_off
    paid = np.where(stopped, missed - 1, np.minimum(prepaid, age))

    instalment = amount * interest / (1 - (1 + interest) ** -term)
    balance = np.maximum(amount * (1 + interest) ** paid - instalment * ((1 + interest) ** paid - 1) / interest, 0)
    recovered = written_off * balance * rng.beta(1.5, 5, size) * np.minimum((age - missed) / 18, 1)
    states = np.select([written_off, late, repaid], ["Written off", "In arrears", "Repaid"], "Active")
    closed = _dates(month + np.where(repaid, paid, missed + _MONTHS_TO_WRITE_OFF))
    return pl.select(
        interest_rate=pl.Series(rate),
        instalment_eur=pl.Series(instalment.round(2)),
        contract_state=pl.Series(states),
        days_in_arrears=pl.Series(np.where(late, 30 * (age - missed) + rng.integers(5, 30, size), 0)),
        closed_on=pl.when(pl.Series(repaid | written_off)).then(closed),
        last_payment_on=pl.when(pl.Series(paid > 0)).then(_dates(month + paid)),
        principal_repaid=pl.Series(np.where(repaid, amount, amount - balance).round(2)),
        interest_paid=pl.Series(np.maximum(instalment * paid - (amount - balance), 0).round(2)),
        recovered=pl.Series(np.maximum(recovered, 0).round(2)),
        principal_outstanding=pl.Series(np.where(repaid | written_off, 0, balance).round(2)),
        reminders_sent=pl.Series(rng.poisson(0.2, size) + stopped * rng.integers(2, 7, size)),
    )
