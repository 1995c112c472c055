"""Which of Lending Club's loans a backtest judges by default, so that it compares with the portfolio study."""

from datetime import date

import numpy as np
from numpy.typing import NDArray

from loanforest.lending.months import month_number

# The model's settings were chosen on loans issued before this month, so a fair test begins no earlier.
FIRST_UNTOUCHED = month_number(date(2010, 9, 1))
STUDY_TERM = 36


def term(terms: NDArray) -> int | None:
    """The study's term or, where such loans are scarce, None for all terms."""
    return STUDY_TERM if np.count_nonzero(terms == STUDY_TERM) >= len(terms) / 4 else None
