"""One invented population of applicants. Loans are those it approves and rejections are the rest."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl
from numpy.random import Generator

from loanforest.lending.lendingclub.words import STATES
from loanforest.lending.readers.layouts import SYNTHETIC_MARK

_CODES = sorted(STATES.values())
_STATE_SHARES = np.array([8.0 if code in ("CA", "FL", "NY", "TX") else 1.0 for code in _CODES])
_EMPLOYMENT = ["< 1 year", "1 year", *(f"{years} years" for years in range(2, 10)), "10+ years", None]
_EMPLOYMENT_SHARES = np.array([9, 7, 9, 8, 6, 6, 5, 4, 4, 4, 32, 6])

# When the real rejections changed their ways.
EMPLOYMENT_DEFAULTED = date(2010, 5, 1)
VANTAGE_SCORES = date(2013, 11, 5)
SCORES_OFTEN_BLANK = date(2015, 1, 1)


@dataclass(frozen=True)
class Applicants:
    amount: np.ndarray
    score: np.ndarray
    dti: np.ndarray


def logistic(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x))


def pick(rng: Generator, size: int, values: list, shares: np.ndarray | list[float]) -> pl.Series:
    return pl.Series(values).gather(rng.choice(len(values), size, p=np.divide(shares, np.sum(shares))))


def sometimes_blank(rng: Generator, values: np.ndarray, share: float) -> pl.Series:
    return pl.Series(values).scatter(np.flatnonzero(rng.random(len(values)) < share), None)


def draw(rng: Generator, size: int, approved: bool) -> Applicants:
    """Applicants with this decision. Approval rises with the score, and falls with DTI and the amount."""
    kept = [np.empty((3, 0))]
    while (missing := size - sum(part.shape[1] for part in kept)) > 0:
        count = int(missing * (10 if approved else 1.2)) + 50
        amount = np.clip(rng.lognormal(9.3, 0.75, count), 1000, 40_000)
        step = np.where(rng.random(count) < 0.7, 1000, 25)
        amount = np.round(amount / step) * step
        score = np.clip(np.round(rng.normal(645, 62, count)), 350, 849)
        dti = np.round(rng.gamma(2.4, 9, count), 2)
        chance = logistic((score - 700) / 45 - (amount - 10_000) / 25_000) * logistic((31 - dti) / 2.5) * 0.8
        chance *= score >= 660
        kept.append(np.stack([amount, score, dti])[:, (rng.random(count) < chance) == approved])
    return Applicants(*np.concatenate(kept, axis=1)[:, :size])


def whereabouts(rng: Generator, size: int) -> tuple[pl.Series, pl.Series]:
    """ZIP codes and states."""
    state = rng.choice(len(_CODES), size, p=_STATE_SHARES / _STATE_SHARES.sum())
    prefix = pl.Series(10 + state * 19 + rng.integers(0, 19, size))
    return prefix.cast(pl.String).str.zfill(3) + "xx", pl.Series(_CODES).gather(state)


def employment(rng: Generator, size: int, share_defaulted: float = 0) -> pl.Series:
    shares = _EMPLOYMENT_SHARES / _EMPLOYMENT_SHARES.sum() * (1 - share_defaulted)
    shares[0] += share_defaulted
    return pick(rng, size, _EMPLOYMENT, shares)


def rejections(rng: Generator, size: int, month: date) -> pl.DataFrame:
    people = draw(rng, size, approved=False)
    days = np.datetime64(month) + np.sort(rng.integers(0, 28, size))
    vantage = np.clip(np.round(people.score * 1.1 - 70 + rng.normal(0, 25, size)), 300, 990)
    score = np.where(days >= np.datetime64(VANTAGE_SCORES), vantage, people.score)
    score[rng.random(size) < 0.03] = 0
    dti = np.select([(luck := rng.random(size)) < 0.03, luck < 0.035, luck < 0.07], [-1, 9999, 0], people.dti)
    zip_codes, states = whereabouts(rng, size)
    return pl.DataFrame(
        {
            "Amount Requested": people.amount,
            "Application Date": days,
            "Loan Title": SYNTHETIC_MARK,
            "Risk_Score": sometimes_blank(rng, score, 0.7 if month >= SCORES_OFTEN_BLANK else 0.01),
            "Debt-To-Income Ratio": pl.Series(dti).cast(pl.String) + "%",
            "Zip Code": zip_codes,
            "State": states,
            "Employment Length": employment(rng, size, 0.75 if month >= EMPLOYMENT_DEFAULTED else 0.1),
            "Policy Code": 0.0,
        }
    )
