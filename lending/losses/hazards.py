"""The chance that a running loan defaults or prepays in each month to come.

Each hazard is the product of three parts: a baseline by term and age, the loan's own level, and the effects of its
vintage and of the economy. The first two are the survival task's proportional hazards model, fitted afresh on the book
as it stands.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.cashflows.histories import DEFAULTED, PREPAID, Histories
from loanforest.lending.losses import book, calendar_effects
from loanforest.lending.modelling.features import Encoder
from loanforest.lending.tasks.survival.baseline import Baseline, typical_terms
from loanforest.lending.tasks.survival.proportional_hazards import ProportionalHazard, Scaler
from ml._kernels.threads import count_threads, run_all

MIN_DEFAULTS = 10
MAX_ROWS = 100_000  # that the weights are fitted on; the baseline and the calendar effects use every loan
PENALTY = 10.0  # lighter than for ranking loans: when the mix of borrowers moves, shrinkage biases the book's total
ENDINGS = (DEFAULTED, PREPAID)


@dataclass(frozen=True)
class Hazard:
    baseline: Baseline
    level: Floats  # of every loan
    cycle: Floats  # by months from now; the next month is at index 1

    @classmethod
    def fit(cls, known: Histories, ending: int, level: Floats, month: int, looks_back: bool) -> Self:
        watched = known.months > 0
        loans = known[watched]
        baseline = Baseline.fit(loans, ending, level[watched], typical_terms(known.term))
        first, ahead = known.issued.min(), np.arange(known.term.max() + 1)
        wanted = ahead, np.arange(first, known.issued.max() + 1), month + ahead
        age, cohort, period = calendar_effects.fit(
            loans, ending, baseline, level[watched], wanted, month if looks_back else None
        )
        return cls(baseline.times(age), level * cohort[known.issued - first], period)


@dataclass(frozen=True)
class Covariates:
    """The inputs of a random sample of the loans that had been issued, and the way to the others'."""

    encoder: Encoder
    scaler: Scaler
    rows: np.ndarray
    scaled: Floats

    @classmethod
    def of(cls, loans: pl.DataFrame, known: Histories, month: int) -> Self:
        rows = np.flatnonzero(known.issued <= month)
        rows = np.sort(np.random.default_rng(0).permutation(rows)[:MAX_ROWS])
        encoder = Encoder.fit(known.profile, sample := loans[rows], book.inputs(known.profile))
        scaler = Scaler.fit(matrix := encoder.transform(sample))
        return cls(encoder, scaler, rows, scaler.transform(matrix))

    def weights(self, sampled: Histories) -> list[ProportionalHazard]:
        """For default, which keeps to the profile's directions, and for prepayment."""
        watched = sampled.months > 0
        scaled, loans = self.scaled[watched], sampled[watched]

        def fit(ending: int) -> ProportionalHazard:
            signs = self.encoder.directions * (ending == DEFAULTED)
            return ProportionalHazard.fit(scaled, loans, ending, signs, penalty=PENALTY)

        return run_all(fit, ENDINGS, count_threads(None))

    def fit(self, loans: pl.DataFrame, known: Histories, month: int, looks_back: bool) -> list[Hazard]:
        fitted = self.weights(known[self.rows])

        def levels(part: pl.DataFrame) -> Floats:
            scaled = self.scaler.transform(self.encoder.transform(part))
            return np.array([each.level(scaled) for each in fitted])

        every = np.hstack(run_all(levels, list(loans.iter_slices(50_000)), count_threads(None)))
        return [
            Hazard.fit(known, ending, level, month, looks_back) for ending, level in zip(ENDINGS, every, strict=True)
        ]

    def fit_on_sample(self, sampled: Histories, month: int) -> list[Hazard]:
        pairs = zip(ENDINGS, self.weights(sampled), strict=True)
        return [Hazard.fit(sampled, ending, each.level(self.scaled), month, looks_back=True) for ending, each in pairs]
