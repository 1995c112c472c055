"""How many loans end each way in each month, allowing for those that have not been watched that long."""

import numpy as np
from numpy.typing import NDArray

from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.cashflows.histories import CENSORED, DEFAULTED, PREPAID, Histories


def incidence(loans: Histories) -> Floats:
    """The Aalen-Johansen chance of defaulting (row 0) and of prepaying (row 1) in each month from 1 on."""
    matured = (loans.ending == CENSORED) & (loans.months == loans.term)  # no longer at risk, unlike the censored
    return competing_incidence(loans, loans.ending == DEFAULTED, loans.ending == PREPAID, matured)[:2]


def competing_incidence(loans: Histories, *endings: NDArray[np.bool_]) -> Floats:
    """A row for each kind of ending. Loans with none of them are censored."""
    size = loans.watched.max() + 1
    at_risk = np.bincount(loans.months, minlength=size)[::-1].cumsum()[::-1]
    hazards = np.array([np.bincount(loans.months, ended, size) for ended in endings]) / np.maximum(at_risk, 1)
    return hazards[:, 1:] * np.cumprod(1 - hazards.sum(axis=0))[:-1]
