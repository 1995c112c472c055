"""A level-payment loan of $1: its instalment and what it still owes. Rates are annual, in percent."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

LONGEST_TERM = 60
_LEAST_RATE = 1e-4  # keeps the annuity formulas defined for an interest-free loan


def monthly_rate(rate: ArrayLike) -> Floats:
    return np.maximum(np.asarray(rate, dtype=np.float64), _LEAST_RATE) / 1200


def instalment(rate: ArrayLike, term: ArrayLike) -> Floats:
    monthly = monthly_rate(rate)
    return monthly / (1 - (1 + monthly) ** -np.asarray(term, dtype=np.float64))


def balance(rate: ArrayLike, term: ArrayLike, month: ArrayLike) -> Floats:
    """The principal owed after `month` instalments; 0 from the end of the term on."""
    growth = 1 + monthly_rate(rate)
    at_term = growth ** np.asarray(term, dtype=np.float64)
    return np.maximum((at_term - growth ** np.asarray(month, dtype=np.float64)) / (at_term - 1), 0)


def payment(amount: ArrayLike, rate: ArrayLike, term: ArrayLike) -> Floats:
    """The monthly payment on a loan of `amount`."""
    return np.asarray(amount, dtype=np.float64) * instalment(rate, term)
