"""Refit every four months on what was known then, and forecast the loans of the next four.

How those forecasts have turned out is also what corrects the return that an investor is shown.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from loanforest.lending import progress
from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.cashflows.histories import DEFAULTED, Histories
from loanforest.lending.modelling.engines import Engine
from loanforest.lending.tasks.survival import fitting, ranking
from loanforest.lending.tasks.survival.book import Book
from loanforest.lending.tasks.survival.projection import Hazards

STEP = 4  # so refits fall in January, May and September
MEMORY = 48  # months of past forecasts that the correction looks back over
MAX_ROWS = 100_000  # a refit learns from a random sample of at most this many loans

_PRIOR_DEFAULTS = 10.0  # a short record moves the correction little
_TYPICAL_LOANS = 1_000
_MAX_SLOPE = 0.9  # below 1, so that a better score always shows a better return


@dataclass(frozen=True)
class Fold:
    """The loans within policy that one refit forecast, and what became of them."""

    month: int
    loans: Histories
    hazards: Hazards
    score: Floats
    gross: Floats
    default_probability: Floats
    picked: NDArray[np.bool_]  # the top of its month and term

    @classmethod
    def forecast(cls, month: int, known: Book, offered: Book, engine: Engine) -> Self:
        offered = offered[offered.in_policy]
        projection, hazards = fitting.fit(known.sample(MAX_ROWS), engine).model.predict(offered.listings)
        loans, score = offered.histories, projection.annual.copy()
        picked = ranking.best_of_each_month(score, loans.issued * 100 + hazards.default.row(loans.term))
        figures = projection.gross.copy(), projection.default_probability.copy()
        return cls(month, loans, hazards, score, *figures, picked)


@dataclass(frozen=True)
class Correction:
    """How much less than their scores past loans earned: a line through the average loan and the average pick."""

    average_score: float = 0.0
    average_shortfall: float = 0.0
    picks_score: float = 0.0
    picks_shortfall: float = 0.0

    @classmethod
    def learn(cls, folds: list[Fold], known_at: int | None = None) -> Self:
        if known_at is not None:
            folds = [fold for fold in folds if fold.month <= known_at]
        folds = [fold for fold in folds if fold.month >= folds[-1].month - MEMORY]
        if not any(fold.picked.any() for fold in folds):
            return cls()
        everything = [np.ones(len(fold.loans), dtype=bool) for fold in folds]
        picks = [fold.picked for fold in folds]
        return cls(*_shortfall(folds, everything, known_at), *_shortfall(folds, picks, known_at))

    def apply(self, score: Floats) -> Floats:
        """The return to show. It is never above the score: good luck in the past is no promise."""
        run = max(self.picks_score - self.average_score, 1e-9)
        slope = np.clip((self.picks_shortfall - self.average_shortfall) / run, 0, _MAX_SLOPE)
        return score - np.maximum(self.picks_shortfall + slope * (score - self.picks_score), 0)


def refit_months(book: Book) -> list[int]:
    """The months that begin with enough defaults known to learn from, and have loans to pick."""
    loans = book.histories
    failed = loans[loans.ending == DEFAULTED]
    known = np.sort(np.maximum(failed.issued + failed.months + book.profile.reporting_lag, failed.public))
    if len(known) < fitting.MIN_DEFAULTS:
        return []
    months = np.unique(loans.issued[book.in_policy] // STEP) * STEP
    return months[months > known[fitting.MIN_DEFAULTS - 1]].tolist()


def walk(book: Book, months: list[int], engine: Engine = "own") -> list[Fold]:
    folds = []
    with progress.bar("Walking forward", len(months), "refits") as bar:
        for month in months:
            folds.append(Fold.forecast(month, book.known_at(month - 1), book.between(month, month + STEP), engine))
            bar.update()
    return folds


def _shortfall(folds: list[Fold], chosen: list[NDArray], known_at: int | None) -> tuple[float, float]:
    """The mean score of the chosen loans, and what it loses if they go on defaulting as they have so far.

    Defaults are set against those forecast for the same months, so loans that still run count for what they have shown.
    """
    happened = expected = _PRIOR_DEFAULTS
    for fold, rows in zip(folds, chosen, strict=True):
        loans = fold.loans if known_at is None else fold.loans.known_at(known_at)
        happened += np.count_nonzero(loans.ending[rows] == DEFAULTED)
        expected += fold.hazards.default_levels[rows, 0] @ fold.hazards.default.exposure(loans, DEFAULTED)[rows]

    scores = np.concatenate([fold.score[rows] for fold, rows in zip(folds, chosen, strict=True)])
    losses = []
    for fold, rows in zip(folds, chosen, strict=True):
        typical = fold.hazards[np.flatnonzero(rows)[:: 1 + len(scores) // _TYPICAL_LOANS]]
        as_seen = typical.at_level(typical.default_levels[:, 0] * happened / expected)
        losses.append(typical.project().annual - as_seen.project().annual)
    return float(scores.mean()), float(np.concatenate(losses).mean())
