"""The model's own past errors, and the range that they call for.

At earlier dates the model is fitted again on what was known then, and its forecast for the next twelve months is set
beside what is known now. A range from the luck of the loans alone would be far too narrow: the economy moves them all.
"""

import math

import numpy as np

from loanforest.lending import months
from loanforest.lending.cashflows.histories import DEFAULTED, Histories
from loanforest.lending.losses import book
from loanforest.lending.losses.hazards import Covariates
from loanforest.lending.losses.projection import project
from loanforest.lending.losses.schemas import Check

STEP, MAX_CHECKS = 6, 6
MIN_DEFAULTS = 30  # to fit on and to judge by; with fewer, an error is mostly luck
# Until the book has a record, a year's forecast is assumed to be off by about this much, with the weight of two checks.
PRIOR_ERROR, PRIOR_CHECKS = 0.2, 2
Z = 1.645  # nine times in ten


def past(covariates: Covariates, known: Histories, lent: np.ndarray, month: int) -> list[Check]:
    """Oldest first. On a large book they are made on the sample, and scaled up to the whole."""
    scale = lent[known.issued <= month].sum() / lent[covariates.rows].sum()
    loans, lent = known[covariates.rows], lent[covariates.rows]
    found = []
    for back in range(MAX_CHECKS):
        date = month - loans.profile.reporting_lag - 12 - STEP * back
        then = loans.known_at(date)
        if np.count_nonzero(then.ending == DEFAULTED) < MIN_DEFAULTS:
            break
        running = book.running_at(loans, lent, date)
        # A loan that was lost from view within the year would count as one that did not default.
        followed = loans.watched[running.row] >= np.minimum(running.age + 12, loans.term[running.row])
        running = running[(running.days_late == 0) & followed]
        forecast = project(loans, running, covariates.fit_on_sample(then, date), np.zeros(len(running))).by_loan
        happened = book.what_followed(loans, running, date)[:12].sum()
        if happened and forecast.chance_12m.sum() >= MIN_DEFAULTS:
            expected = forecast.default_12m.sum()
            figures = float(scale * expected), float(scale * happened), float(expected / happened - 1)
            found.append(
                Check(month=months.month_name(date), forecast=figures[0], happened=figures[1], error=figures[2])
            )
    return found[::-1]


def model_error(checks: list[Check], defaults_known: int) -> float:
    """How far the range must reach either way, as a logarithm. It is never short of the worst past error."""
    errors = np.log1p([check["error"] for check in checks])
    variance = (PRIOR_CHECKS * PRIOR_ERROR**2 + errors @ errors) / (PRIOR_CHECKS + len(errors)) + 1 / defaults_known
    return max(Z * math.sqrt(variance), abs(errors).max(initial=0))


def around(expected: np.ndarray, chance: np.ndarray, reach: float) -> tuple[float, float]:
    """The range of a sum of loans' expected amounts: the model's error, and the luck of which loans default."""
    total, possible = float(expected.sum()), chance > 0
    if not total:
        return 0.0, 0.0
    luck = (expected[possible] ** 2 * (1 / chance[possible] - 1)).sum() / total**2
    width = math.sqrt(reach**2 + Z**2 * math.log1p(max(luck, 0)))
    return total * math.exp(-width), min(total * math.exp(width), float((expected[possible] / chance[possible]).sum()))
