"""What time does to a hazard that no input shows: an age-period-cohort model.

A vintage's underwriting stays with it for life, while the economy moves every running loan at once and then reverts.
Each effect is a first-order autoregression on the log scale. How much each varies is weighed from the book's own
events, so a steady book keeps its long-run average. The age effect undoes what the baseline took from the other two:
in a young book, the only old loans are those of the first vintages.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
import scipy

from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.cashflows.histories import Histories, Ints
from loanforest.lending.tasks.survival.baseline import Baseline

PERSISTENCE = 0.97  # from one month to the next: half of a departure is left after two years
SPREADS = (0, 0.1, 0.2, 0.4)  # the standard deviations that are weighed
STEP = 3  # months that share an effect
_NEWTON_STEPS = 5
_MIN_REPORTED = 0.2


class Effects(NamedTuple):
    """Multipliers on the hazard."""

    age: Floats
    cohort: Floats
    period: Floats


def fit(
    loans: Histories,
    ending: int,
    baseline: Baseline,
    level: Floats,
    wanted: tuple[Ints, Ints, Ints],
    known_at: int | None = None,
) -> Effects:
    """The effects at the `wanted` ages, months of issue and calendar months.

    `known_at` is for a look back, which cannot see arrears: without it, endings that had not yet come out would pass
    for a fall in the hazard.
    """
    places, happened, expected = _cells(loans, ending, baseline, level)
    if known_at is not None and happened.any():
        expected *= share_reported(loans[loans.ending == ending], known_at).take(known_at - places[2], mode="clip")
    if not happened.any():
        return Effects(*(np.ones(len(each)) for each in wanted))
    steps, numbers = zip(*(np.unique(place // STEP, return_inverse=True) for place in places), strict=True)
    design = scipy.sparse.hstack(
        [scipy.sparse.eye_array(len(s), format="csr")[n] for s, n in zip(steps, numbers, strict=True)]
    ).tocsr()
    alike = [_correlation(each * STEP, each) for each in steps]

    def variances(cohort: float, period: float) -> tuple[float, float, float]:
        return cohort + period, cohort, period

    def prior(scales: tuple[float, ...]) -> Floats:
        # The constant leaves the long-run average itself free. It is carried by the age effect.
        return scipy.linalg.block_diag(1 + scales[0] * alike[0], scales[1] * alike[1], scales[2] * alike[2])

    def slopes(effects: Floats) -> tuple[Floats, Floats]:
        mean = expected * np.exp(design @ effects)
        return design.T @ (happened - mean), (design.T @ (design * mean[:, np.newaxis])).toarray()

    effects, identity = np.zeros(design.shape[1]), np.eye(design.shape[1])
    gradient, curvature = slopes(effects)
    candidates, evidence = [variances(*pair) for pair in product(np.square(SPREADS), repeat=2)], []
    for covariance in map(prior, candidates):  # Laplace's approximation to each one's marginal likelihood
        factors = scipy.linalg.lu_factor(identity + curvature @ covariance)
        gain = gradient @ covariance @ scipy.linalg.lu_solve(factors, gradient) / 2
        evidence.append(gain - np.log(abs(np.diag(factors[0]))).sum() / 2)
    evidence[0] += np.log(max(len(evidence) - 1, 1))  # beforehand, a steady book is as likely as all the others
    scales = tuple(np.average(candidates, axis=0, weights=np.exp(evidence - np.max(evidence))))
    covariance, weights = prior(scales), effects
    for _ in range(_NEWTON_STEPS):
        gradient, curvature = slopes(effects)
        step = np.linalg.solve(identity + curvature @ covariance, gradient + curvature @ effects) - weights
        weights = weights + step / max(1, abs(design @ (covariance @ step)).max() / 2)
        effects = covariance @ weights
    parts = np.split(weights, np.cumsum([len(each) for each in steps])[:-1])
    found = [
        scale * _correlation(at, seen) @ part
        for scale, at, seen, part in zip(scales, wanted, steps, parts, strict=True)
    ]
    return Effects(np.exp(found[0] + parts[0].sum()), np.exp(found[1]), np.exp(found[2]))


def share_reported(ended: Histories, month: int) -> Floats:
    """By months since an ending, the share that have come out. A chain ladder: recent ones show only short delays."""
    since = month - ended.issued - ended.months
    delay = np.clip(ended.public - ended.issued - ended.months, 0, since)
    size = since.max() + 2
    came_out = np.bincount(delay, minlength=size)
    # Of those old enough to show each delay, the number that had come out within it.
    within = came_out.cumsum() - np.r_[0, np.bincount(since, minlength=size).cumsum()[:-1]]
    kept = 1 - came_out / np.maximum(within, 1)
    return np.maximum(np.r_[kept[:0:-1].cumprod()[::-1], 1], _MIN_REPORTED)


def _correlation(months: Ints, steps: Ints) -> Floats:
    return PERSISTENCE ** (STEP * abs(np.subtract.outer(months // STEP, steps)))


def _cells(loans: Histories, ending: int, baseline: Baseline, level: Floats) -> tuple[list[np.ndarray], Floats, Floats]:
    """For each month of issue and age that had loans at risk: where it lies, its events, and the number expected."""
    first, hazard = loans.issued.min(), baseline.by_age
    shape = loans.issued.max() - first + 1, *hazard.shape
    cell = (loans.issued - first) * hazard.size + baseline.cells(loans, ending)
    leaving, happened = (
        np.bincount(cell, each, np.prod(shape)).reshape(shape) for each in (level, loans.ending == ending)
    )
    expected = (leaving[..., ::-1].cumsum(axis=2)[..., ::-1] * hazard).sum(axis=1)
    cohort, age = np.nonzero(expected > 0)
    return [age, first + cohort, first + cohort + age], happened.sum(axis=1)[cohort, age], expected[cohort, age]
