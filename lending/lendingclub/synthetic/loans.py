"""Invented loans: the grade follows the credit report, the rate the grade, and the outcome the risk behind both."""

from datetime import date
from typing import Any

import numpy as np
import polars as pl
from numpy.random import Generator

from loanforest.lending.cashflows import amortization
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.lendingclub.headers import LOAN_HEADER
from loanforest.lending.lendingclub.synthetic.applicants import draw, employment, pick, sometimes_blank, whereabouts
from loanforest.lending.readers.layouts import SYNTHETIC_MARK

SNAPSHOT = date(2019, 3, 1)
BUREAU_FIELDS_BEGIN = date(2012, 8, 1)
_PURPOSES = {
    "debt_consolidation": 55,
    "credit_card": 22,
    "home_improvement": 7,
    "other": 7,
    "major_purchase": 3,
    "small_business": 3,
    "car": 2,
    "medical": 1,
}
# Bureau fields that Loanforest does not read. They are filled so that the files are as heavy as the real ones.
_UNREAD = LOAN_HEADER[LOAN_HEADER.index("acc_now_delinq") : LOAN_HEADER.index("revol_bal_joint")]

Array = np.ndarray
Fields = dict[str, Any]


def _month_names(months: Array) -> pl.Series:
    """`Dec-2011` for months counted from January 1970."""
    return pl.Series(months.astype("datetime64[M]").astype("datetime64[D]")).dt.to_string("%b-%Y")


def _count(month: date) -> int:
    return int(np.datetime64(month, "M").astype(int))


def _borrowers(rng: Generator, size: int, month: date) -> Fields:
    people = draw(rng, size, approved=True)
    weak = np.clip((760 - people.score) / 100, 0.05, 1)
    income = np.round(rng.lognormal(11.0, 0.45, size) * (people.amount / 12_000) ** 0.3, -2)
    open_accounts = 2 + rng.poisson(4 + people.dti / 4)
    zip_codes, states = whereabouts(rng, size)
    records = rng.poisson(0.2 * weak)
    return {
        "loan_amnt": people.amount,
        "emp_length": employment(rng, size),
        "home_ownership": pick(rng, size, ["MORTGAGE", "RENT", "OWN"], [49, 40, 11]),
        "annual_inc": income,
        "verification_status": pick(rng, size, ["Not Verified", "Source Verified", "Verified"], [33, 39, 28]),
        "purpose": pick(rng, size, list(_PURPOSES), list(_PURPOSES.values())),
        "zip_code": zip_codes,
        "addr_state": states,
        "dti": people.dti,
        "delinq_2yrs": rng.poisson(0.45 * weak),
        "earliest_cr_line": _month_names(_count(month) - 36 - rng.gamma(3, 52, size).clip(0, 600).astype(int)),
        "fico_range_low": people.score // 5 * 5,
        "fico_range_high": people.score // 5 * 5 + 4,
        "inq_last_6mths": rng.poisson(0.7, size),
        "mths_since_last_delinq": sometimes_blank(rng, rng.integers(1, 84, size), 0.5),
        "mths_since_last_record": pl.Series(rng.integers(1, 120, size)).scatter(np.flatnonzero(records == 0), None),
        "open_acc": open_accounts,
        "pub_rec": records,
        "pub_rec_bankruptcies": rng.binomial(records, 0.6),
        "revol_bal": np.round(income * people.dti / 100 * rng.lognormal(0, 0.6, size)),
        "revol_util": np.round(np.clip(rng.normal(20 + 45 * weak, 20), 0, 110), 1),
        "total_acc": open_accounts + rng.poisson(12, size),
        "application_type": pick(rng, size, ["Individual", "Joint App"], [95, 5] if month.year > 2016 else [1, 0]),
    }


def _bureau(rng: Generator, size: int, borrowers: Fields) -> Fields:
    card_limit = np.round(borrowers["revol_bal"] / np.maximum(borrowers["revol_util"], 5) * 80, -2)
    balance = np.round(borrowers["annual_inc"] * rng.lognormal(0.2, 0.9, size))
    opened = rng.poisson(2, size)
    # About one in four is as wide as a sum of money, and the rest as narrow as a count.
    filler = {name: rng.integers(0, 9 if len(name) % 4 else 9000, size).astype(float) for name in _UNREAD}
    return filler | {
        "pub_rec_bankruptcies": borrowers["pub_rec_bankruptcies"],
        "mort_acc": rng.poisson(np.where(borrowers["home_ownership"] == "MORTGAGE", 2.5, 0.4)),
        "num_tl_op_past_12m": opened,
        "acc_open_past_24mths": opened + rng.poisson(2, size),
        "num_actv_rev_tl": rng.binomial(borrowers["open_acc"], 0.5),
        "mths_since_recent_inq": sometimes_blank(rng, rng.integers(0, 25, size), 0.1),
        "mo_sin_rcnt_tl": rng.geometric(0.12, size),
        "bc_util": np.round(np.clip(borrowers["revol_util"] + rng.normal(6, 10, size), 0, 120), 1),
        "bc_open_to_buy": np.round(card_limit * np.clip(1 - borrowers["revol_util"] / 100, 0, 1)),
        "total_bc_limit": card_limit,
        "total_rev_hi_lim": np.round(card_limit * 1.25, -2),
        "tot_cur_bal": balance,
        "tot_hi_cred_lim": np.round(balance * 1.1 + card_limit),
    }


def _payments(
    rng: Generator, month: date, amount: Array, term: Array, rate: Array, risk: Array, in_policy: Array
) -> Fields:
    size, age = len(amount), _count(SNAPSHOT) - _count(month)
    instalment = np.round(amortization.payment(amount, rate, term), 2)
    first_missed = np.ceil(rng.weibull(1.35, size) * 125 * np.exp(-risk / 1.35)).astype(int).clip(1)
    paid_off = np.minimum(np.ceil(rng.weibull(1.5, size) * 1.25 * term * np.exp(-0.1 * risk)).astype(int).clip(1), term)
    behind = (first_missed <= paid_off) & (first_missed <= age)
    repaid = ~behind & (paid_off <= age)
    charged_off = behind & (age - first_missed >= LENDING_CLUB.reporting_lag)
    paid = np.select([behind, repaid], [first_missed - 1, paid_off], age)

    balance = np.round(amount * amortization.balance(rate, term, paid), 2)
    prepaid = np.where(repaid, balance, 0)
    principal = np.round(amount - balance + prepaid, 2)
    interest = np.round(paid * instalment - (amount - balance), 2)
    recoveries = np.round(charged_off * (rng.random(size) < 0.7) * balance * rng.beta(2, 14, size), 2)
    late_fees = 15.0 * (rng.random(size) < np.where(behind, 0.2, 0.02))
    total = np.round(principal + interest + recoveries + late_fees, 2)
    outstanding = np.where(repaid | charged_off, 0, balance)
    status = np.select(
        [repaid, charged_off, behind & (age > first_missed), behind],
        ["Fully Paid", "Charged Off", "Late (31-120 days)", "In Grace Period"],
        "Current",
    )
    prefix = pl.Series(["Does not meet the credit policy. Status:", ""]).gather(in_policy.astype(int))
    return {
        "installment": instalment,
        "loan_status": prefix + pl.Series(status),
        **dict.fromkeys(("out_prncp", "out_prncp_inv"), outstanding),
        **dict.fromkeys(("total_pymnt", "total_pymnt_inv"), total),
        "total_rec_prncp": principal,
        "total_rec_int": interest,
        "total_rec_late_fee": late_fees,
        "recoveries": recoveries,
        "collection_recovery_fee": np.round(0.17 * recoveries, 4),
        "last_pymnt_d": _month_names(_count(month) + paid).scatter(np.flatnonzero(paid == 0), None),
        "last_pymnt_amnt": np.round((paid > 0) * instalment + prepaid, 2),
        "last_credit_pull_d": f"{SNAPSHOT:%b-%Y}",
        "last_fico_range_high": np.where(behind, 559.0, 714.0),
        "last_fico_range_low": np.where(behind, 555.0, 710.0),
    }


def loans(rng: Generator, size: int, month: date, first_id: int) -> pl.DataFrame:
    fields = _borrowers(rng, size, month)
    amount = fields["loan_amnt"]
    term = np.where((rng.random(size) < amount / 45_000) & (month >= date(2010, 5, 1)), 60, 36)
    business = (fields["purpose"] == "small_business").to_numpy()
    priced = (
        (715 - fields["fico_range_low"]) / 60
        + 0.18 * fields["inq_last_6mths"]
        + (fields["revol_util"] - 45) / 130
        + (fields["dti"] - 15) / 40
        + amount / 60_000
        + 0.7 * (term == 60)
    )
    step = np.clip(np.round(6.5 * np.exp(0.6 * priced) + rng.normal(0, 1.2, size)) - 1, 0, 34).astype(int)
    rate = np.round(5.6 + 0.62 * step + 0.8 * np.sin(_count(month) // 3 / 4), 2)
    # The grade misses part of the risk, which leaves a model something to find.
    risk = 0.55 * priced - 0.3 * (term == 60) - 0.5 * np.log(fields["annual_inc"] / 60_000) + 0.7 * business - 0.2
    in_policy = (rng.random(size) > 0.06) | (month.year > 2010)
    sub_grades = pl.Series(LENDING_CLUB.grades).gather(step)

    fields |= _bureau(rng, size, fields) if month >= BUREAU_FIELDS_BEGIN else {}
    fields |= _payments(rng, month, amount, term, rate, risk, in_policy)
    fields |= {
        "id": first_id + np.arange(size),
        **dict.fromkeys(("funded_amnt", "funded_amnt_inv"), amount),
        "term": pl.Series([" 36 months", " 60 months"]).gather((term == 60).astype(int)),
        "int_rate": rate,
        "grade": sub_grades.str.head(1),
        "sub_grade": sub_grades,
        "emp_title": pick(rng, size, ["Teacher", "Manager, sales", "Driver", None], [3, 1, 3, 1]),
        "issue_d": f"{month:%b-%Y}",
        "url": SYNTHETIC_MARK,
        "desc": pick(rng, size, [None, 'Two lines, with a comma\nand a "quotation".'], [97, 3]),
        "title": fields["purpose"],
        "policy_code": 1.0,
        "initial_list_status": "w",
        "disbursement_method": "Cash",
        **dict.fromkeys(("pymnt_plan", "hardship_flag", "debt_settlement_flag"), "N"),
    }
    return pl.DataFrame({name: fields.get(name) for name in LOAN_HEADER})
