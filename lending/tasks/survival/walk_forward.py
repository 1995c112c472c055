"""Refit every four months on what was known then, and forecast the loans of the next four.

How those forecasts have turned out is also what corrects the return that an investor is shown.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from loanforest.lending import progress
from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.cashflows.histories import DEFAULTED, Histories
from loanforest.lending.modelling.engines import Engine
from loanforest.lending.months import REPORTING_LAG
from loanforest.lending.tasks.survival import hazard_model, proportional_hazards, ranking
from loanforest.lending.tasks.survival.book import Book
from loanforest.lending.tasks.survival.projection import Risks

STEP = 4  # so refits fall in January, May and September
MEMORY = 48  # months of past forecasts that the correction looks back over
MOST_ROWS = 100_000  # a refit learns from a random sample of at most this many loans

_PRIOR_DEFAULTS = 10.0  # a short record moves the correction little
_TYPICAL_LOANS = 1_000
_STEEPEST_CUT = 0.9  # below 1, so that a better score always shows a better return


@dataclass(frozen=True)
class Period:
    """The loans within policy that one refit forecast, and what became of them."""

    month: int
    loans: Histories
    grade: pl.Series
    risks: Risks
    score: Floats
    gross: Floats
    default_probability: Floats
    picked: NDArray[np.bool_]  # the top of its month and term

    @classmethod
    def forecast(cls, month: int, known: Book, offered: Book, engine: Engine) -> Self:
        offered = offered[offered.in_policy]
        outlook, risks = hazard_model.fit(known.sample(MOST_ROWS), engine).forecaster.forecast(offered.listings)
        loans, score = offered.histories, outlook.annual.copy()
        picked = ranking.best_of_each_month(score, loans.issued * 100 + loans.term)
        figures = outlook.gross.copy(), outlook.default_probability.copy()
        return cls(month, loans, offered.listings["grade"], risks, score, *figures, picked)


@dataclass(frozen=True)
class Correction:
    """How much less than their scores past loans earned: a line through the average loan and the average pick."""

    average_score: float = 0.0
    average_shortfall: float = 0.0
    picks_score: float = 0.0
    picks_shortfall: float = 0.0

    @classmethod
    def learn(cls, periods: list[Period], known_at: int | None = None) -> Self:
        if known_at is not None:
            periods = [period for period in periods if period.month <= known_at]
        periods = [period for period in periods if period.month >= periods[-1].month - MEMORY]
        if not any(period.picked.any() for period in periods):
            return cls()
        everything = [np.ones(len(period.loans), dtype=bool) for period in periods]
        picks = [period.picked for period in periods]
        return cls(*_shortfall(periods, everything, known_at), *_shortfall(periods, picks, known_at))

    def apply(self, score: Floats) -> Floats:
        """The return to show. It is never above the score: good luck in the past is no promise."""
        run = max(self.picks_score - self.average_score, 1e-9)
        slope = np.clip((self.picks_shortfall - self.average_shortfall) / run, 0, _STEEPEST_CUT)
        return score - np.maximum(self.picks_shortfall + slope * (score - self.picks_score), 0)


def refit_months(book: Book) -> list[int]:
    """The months that begin with enough defaults known to learn from, and have loans to pick."""
    loans = book.histories
    failed = loans[loans.ending == DEFAULTED]
    known = np.sort(np.maximum(failed.issued + failed.months + REPORTING_LAG, failed.public))
    if len(known) < hazard_model.LEAST_DEFAULTS:
        return []
    months = np.unique(loans.issued[book.in_policy] // STEP) * STEP
    return months[months > known[hazard_model.LEAST_DEFAULTS - 1]].tolist()


def walk(book: Book, months: list[int], engine: Engine = "own") -> list[Period]:
    periods = []
    with progress.bar("Walking forward", len(months), "refits") as bar:
        for month in months:
            periods.append(Period.forecast(month, book.known_at(month - 1), book.between(month, month + STEP), engine))
            bar.update()
    return periods


def _shortfall(periods: list[Period], chosen: list[NDArray], known_at: int | None) -> tuple[float, float]:
    """The mean score of the chosen loans, and what it loses if they go on defaulting as they have so far.

    Defaults are set against those forecast for the same months, so loans that still run count for what they have shown.
    """
    happened = expected = _PRIOR_DEFAULTS
    for period, rows in zip(periods, chosen, strict=True):
        loans = period.loans if known_at is None else period.loans.known_at(known_at)
        happened += np.count_nonzero(loans.ending[rows] == DEFAULTED)
        expected += (
            period.risks.default_levels[rows, 0]
            @ proportional_hazards.exposure(period.risks.default_by_age, loans)[rows]
        )

    scores = np.concatenate([period.score[rows] for period, rows in zip(periods, chosen, strict=True)])
    losses = []
    for period, rows in zip(periods, chosen, strict=True):
        typical = period.risks[np.flatnonzero(rows)[:: 1 + len(scores) // _TYPICAL_LOANS]]
        as_seen = typical.at_level(typical.default_levels[:, 0] * happened / expected)
        losses.append(typical.outlook().annual - as_seen.outlook().annual)
    return float(scores.mean()), float(np.concatenate(losses).mean())
