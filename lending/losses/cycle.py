"""The credit cycle: how far the coming months' hazard will lie from the book's long-run average.

In each calendar month, events over those expected is a noisy reading of a level that drifts and slowly reverts (a
first-order autoregression). How much it drifts is weighed from the readings, so a steady book keeps its long-run
average, and one whose defaults have lately risen or fallen starts from where they are now.
"""

import numpy as np
import scipy

from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.cashflows.histories import Histories
from loanforest.lending.tasks.survival.baseline import Baseline

PERSISTENCE = 0.97  # from one month to the next: half of a departure is left after two years
SPREADS = np.array([0, 0.05, 0.1, 0.2, 0.3, 0.5])  # the level's standard deviations that are weighed
MAX_MONTHS = 180
_LEAST_MULTIPLIER = 0.25


def readings(loans: Histories, ending: int, baseline: Baseline, level: Floats) -> tuple[Floats, Floats, Floats]:
    """Calendar months, with the events that happened in each and the number expected."""
    first, cohort = loans.issued.min(), loans.issued - loans.issued.min()
    hazard = baseline.up_to(int(loans.months.max()))
    at_risk_until = baseline.cells(loans, ending) % baseline.by_age.shape[1]
    shape = cohort.max() + 1, *hazard.shape
    cell = np.ravel_multi_index((cohort, baseline.row(loans.term), at_risk_until), shape)
    at_risk = np.bincount(cell, level, np.prod(shape)).reshape(shape)[..., ::-1].cumsum(axis=2)[..., ::-1]
    month = np.add.outer(np.arange(shape[0]), np.arange(shape[2]))
    expected = np.bincount(month.ravel(), (at_risk * hazard).sum(axis=1).ravel())
    happened = np.bincount(cohort + loans.months, loans.ending == ending, len(expected))
    seen = np.flatnonzero(expected > 0)[-MAX_MONTHS:]
    return first + seen, happened[seen], expected[seen]


def multipliers(months: Floats, happened: Floats, expected: Floats, ahead: Floats) -> Floats:
    """For each of the calendar months `ahead`: the Gaussian process's mean, over SPREADS by their likelihood."""
    if not happened.any():
        return np.ones(len(ahead))
    gap = happened / expected - 1
    alike, toward = (PERSISTENCE ** abs(np.subtract.outer(each, months)) for each in (months, ahead))
    paths, evidence = [], []
    for spread in SPREADS:
        # The 1 leaves the long-run average itself free.
        root = scipy.linalg.cho_factor(1 + spread**2 * alike + np.diag(1 / expected))
        weights = scipy.linalg.cho_solve(root, gap)
        paths.append((1 + spread**2 * toward) @ weights)
        evidence.append(-gap @ weights / 2 - np.log(np.diag(root[0])).sum())
    return np.maximum(1 + np.average(paths, axis=0, weights=np.exp(evidence - np.max(evidence))), _LEAST_MULTIPLIER)
