"""A baseline hazard: the monthly chance of one way of ending, by term and age, for a loan that is still running."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy
from numpy.typing import NDArray

from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.cashflows.histories import PREPAID, Histories, Ints

MAX_TERMS = 16  # a book with more has them grouped
_SEASONED = 6  # defaults are rare in a loan's first months, which say little about the rest
_PRIOR_EVENTS = 5.0
_SMOOTHING = np.array([0.5, 1, 1, 1, 0.5])
_ROUNDS = 20


def typical_terms(term: Ints) -> Ints:
    """The book's terms or, where they are many, the median of each half-octave of them."""
    distinct = np.unique(term)
    if len(distinct) <= MAX_TERMS:
        return distinct
    band = np.round(2 * np.log2(term))
    return np.array([np.median(term[band == each]) for each in np.unique(band)], np.int32)


@dataclass(frozen=True)
class Baseline:
    terms: Ints  # ascending; a loan follows the nearest
    by_age: Floats  # term, age; for a loan of level 1. Every later age has the last column's hazard

    @classmethod
    def fit(cls, loans: Histories, ending: int, level: Floats | None = None, terms: Ints | None = None) -> Self:
        """Events over exposure at each age, smoothed, for each term. `level` is each loan's relative hazard.

        Where a term has few loans of an age it leans on the shape that all terms share. Where all have few, and beyond
        the oldest loan, the hazard goes on at the average of the seasoned months: a survival curve left flat would
        flatter long loans.
        """
        terms = typical_terms(loans.term) if terms is None else terms
        empty = cls(terms, np.zeros((len(terms), int(loans.months.max()) + len(_SMOOTHING))))
        cell, shape = empty.cells(loans, ending), empty.by_age.shape
        events = np.bincount(cell, loans.ending == ending, empty.by_age.size).reshape(shape)[:, 1:].astype(np.float64)
        leaving = np.bincount(cell, level, empty.by_age.size).reshape(shape)[:, 1:].astype(np.float64)
        if not events.any():
            return empty
        at_risk = leaving[:, ::-1].cumsum(axis=1)[:, ::-1]
        return cls(terms, np.pad(_smoothed(events, at_risk), ((0, 0), (1, 0))))

    def row(self, term: Ints) -> NDArray[np.intp]:
        """The row of `by_age` that each term follows."""
        return np.searchsorted((self.terms[:-1] + self.terms[1:]) / 2, term)

    def up_to(self, age: int) -> Floats:
        """`by_age` for exactly the ages from 0 to `age`."""
        return self.by_age.take(np.arange(age + 1), axis=1, mode="clip")

    def times(self, multipliers: Floats) -> Self:
        """With one multiplier for each age from 0."""
        return replace(self, by_age=self.up_to(len(multipliers) - 1) * multipliers)

    def cells(self, loans: Histories, ending: int) -> NDArray[np.intp]:
        return self.row(loans.term) * self.by_age.shape[1] + _months_at_risk(loans, ending)

    def exposure(self, loans: Histories, ending: int) -> Floats:
        """The number of events that a loan of level 1 would expect in the months for which each loan was watched."""
        cumulative = self.up_to(int(loans.months.max(initial=0))).cumsum(axis=1)
        return cumulative[self.row(loans.term), _months_at_risk(loans, ending)]


def _months_at_risk(loans: Histories, ending: int) -> Ints:
    """No loan can prepay in its last month."""
    return np.minimum(loans.months, loans.term - 1) if ending == PREPAID else loans.months


def _smoothed(events: Floats, at_risk: Floats) -> Floats:
    near_events, near_at_risk = (
        scipy.ndimage.convolve1d(counts, _SMOOTHING, axis=1, mode="constant") for counts in (events, at_risk)
    )
    first = _SEASONED if events[:, _SEASONED:].sum() >= _PRIOR_EVENTS else 0

    def to_fit_totals(hazard: Floats, start: int = 0) -> Floats:
        observed, expected = (counts[:, start:].sum(axis=1) for counts in (events, at_risk * hazard))
        return (observed + _PRIOR_EVENTS) / (expected + _PRIOR_EVENTS)

    # A factor for each term and one shape by age, fitted in turns. A factor also sets its term's tail, so it rests on
    # the seasoned months alone.
    factors = np.ones(len(events))
    for _ in range(_ROUNDS):
        usual = events[:, first:].sum() / (factors @ at_risk[:, first:]).sum()
        shape = (near_events.sum(axis=0) + _PRIOR_EVENTS) / (factors @ near_at_risk + _PRIOR_EVENTS / usual)
        factors = to_fit_totals(shape, first)
    each = (near_events + _PRIOR_EVENTS) / (near_at_risk + _PRIOR_EVENTS / np.outer(factors, shape))
    return each * to_fit_totals(each)[:, np.newaxis]
