"""A level-payment loan of 1: its instalment and what it still owes. Rates are annual, in percent."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

# Keeps the formulas defined for an interest-free loan. Through expm1 and log1p they stay exact this near to 0.
_MIN_RATE = 1e-30


def monthly_rate(rate: ArrayLike) -> Floats:
    return np.maximum(np.asarray(rate, dtype=np.float64), _MIN_RATE) / 1200


def _annuity(rate: ArrayLike, months: ArrayLike) -> Floats:
    """The present value of that many monthly payments of 1."""
    monthly = monthly_rate(rate)
    return -np.expm1(-np.asarray(months, dtype=np.float64) * np.log1p(monthly)) / monthly


def instalment(rate: ArrayLike, term: ArrayLike) -> Floats:
    return 1 / _annuity(rate, term)


def balance(rate: ArrayLike, term: ArrayLike, month: ArrayLike) -> Floats:
    """The principal owed after `month` instalments; 0 from the end of the term on."""
    return _annuity(rate, np.maximum(np.subtract(term, month, dtype=np.float64), 0)) / _annuity(rate, term)


def payment(amount: ArrayLike, rate: ArrayLike, term: ArrayLike) -> Floats:
    """The monthly payment on a loan of `amount`."""
    return np.asarray(amount, dtype=np.float64) * instalment(rate, term)
