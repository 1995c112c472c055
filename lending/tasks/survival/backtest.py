"""What each month's picks earned, beside simple strategies, and beside what they were shown to earn."""

from dataclasses import dataclass
from datetime import date
from typing import Literal, Self, TypedDict

import numpy as np
import polars as pl
from numpy.typing import NDArray

from loanforest.lending import months, store
from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.cashflows.histories import Histories
from loanforest.lending.cashflows.returns import Basket
from loanforest.lending.errors import NotEnoughData
from loanforest.lending.lendingclub import backtesting
from loanforest.lending.months import month_name, month_number
from loanforest.lending.profile import Profile
from loanforest.lending.reporting.reports import LeftOut
from loanforest.lending.tasks.survival import book, fitting, ranking, walk_forward
from loanforest.lending.tasks.survival.book import Book
from loanforest.lending.tasks.survival.walk_forward import MEMORY, STEP, Correction, Fold

SEASONING = 12  # a month's loans are tested once they have been watched this long, or for their whole term
PICKS, HIGHEST_RATES, EVERY_LOAN = "Picks", "Highest rates", "Every loan"


class Earned(TypedDict):
    """Annual managed returns, with 95% intervals."""

    name: str
    loans: int
    gross: float
    gross_interval: tuple[float, float]
    net: float
    net_interval: tuple[float, float]


class Vintage(TypedDict):
    name: str
    months_watched: int
    shown_net: float
    strategies: list[Earned]


class Backtest(TypedDict):
    synthetic: bool
    service_fee: float
    term: int | None  # None for all terms together
    first_month: str
    last_month: str
    months_watched: int
    matured: bool  # whether every loan was watched for its whole term
    left_out: list[LeftOut]
    strategies: list[Earned]  # the picks first
    forecast_gross: float  # for the picks, before the correction
    forecast_net: float
    shown_net: float
    vintages: list[Vintage]


@dataclass(frozen=True)
class Holdout:
    """The loans that the folds are tested on, each with the return that it would have been shown with."""

    book: Book
    figures: pl.DataFrame
    term: int | None
    left_out: list[LeftOut]  # the other loans of the same months

    @classmethod
    def of(cls, loans: Book, folds: list[Fold], start: int, term: int | None) -> Self:
        """`folds` must cover every loan within policy from `start` on."""
        figures = pl.concat(
            pl.DataFrame(
                {
                    "score": fold.score,
                    "gross": fold.gross,
                    "default_probability": fold.default_probability,
                    "hazard": fold.hazards.early_hazard(),
                    "shown": Correction.learn(folds, known_at=fold.month - 1).apply(fold.score),
                }
            ).filter(fold.loans.issued >= start)
            for fold in folds
            if fold.month + STEP > start
        )
        test = loans.between(start)
        in_policy, found = test.in_policy, test.histories
        wanted = in_policy & ((found.term == term) | (term is None))
        seasoning = min(SEASONING, found.watched[wanted].max(initial=0))
        tested = wanted & (found.watched >= np.minimum(seasoning, found.term))
        reasons = {
            "Outside the credit policy": ~in_policy,
            f"Of a term other than {term} months": in_policy & ~wanted,
            f"Watched for under {seasoning} months": wanted & ~tested,
        }
        left_out = [LeftOut(reason=reason, rows=int(rows.sum())) for reason, rows in reasons.items() if rows.any()]
        return cls(test[tested], figures.filter(tested[in_policy]), term, left_out)

    def best_by(self, values: Floats) -> NDArray[np.bool_]:
        return ranking.best_of_each_month(values, self.book.histories.issued)


def run(profile: Profile, start: date | None = None, term: int | Literal["all"] | None = None) -> Backtest:
    """Without a `term`, tests the loans that the survival report does."""
    loans, selection, _ = book.read(profile)
    possible = walk_forward.refit_months(loans)
    if not possible:
        raise NotEnoughData(
            f"Cannot backtest: it needs loans issued after {fitting.MIN_DEFAULTS} earlier defaults had become "
            f"known. The data has {len(loans):,} usable loans and {loans.defaults:,} defaults. Add data with "
            "`loanforest load FILE`."
        )
    first = default_start(profile, possible) if start is None else max(month_number(start), possible[0])
    if first >= possible[-1] + STEP or not len(test := loans.between(first)):
        last = month_name(int(loans.histories.issued[-1]))
        raise NotEnoughData(f"No loans from {month_name(first)} on can be tested. Give a --start of {last} or earlier.")
    if isinstance(term, int) and term not in test.histories.term:
        terms, counts = np.unique(test.histories.term, return_counts=True)
        common = ", ".join(map(str, np.sort(terms[np.argsort(-counts)[:8]])))
        raise NotEnoughData(f"No loan from {month_name(first)} on has a term of {term}. Give --term {common} or all.")
    folds = walk_forward.walk(loans, [month for month in possible if month >= first - MEMORY - 2 * STEP])
    result = summarise(Holdout.of(loans, folds, first, None if term == "all" else term or default_term(test)))
    result["left_out"] += selection.left_out
    return result


def default_start(profile: Profile, refit_months: list[int]) -> int:
    untouched = backtesting.FIRST_UNTOUCHED if profile.built_in else 0
    return next((month for month in refit_months if month >= untouched), refit_months[0])


def default_term(loans: Book) -> int | None:
    return backtesting.term(loans.histories.term[loans.in_policy]) if loans.profile.built_in else None


def summarise(holdout: Holdout) -> Backtest:
    loans, figures, grade = holdout.book.histories, holdout.figures, holdout.book.grade_group
    picks = holdout.best_by(figures["score"].to_numpy())
    if not picks.any():
        kind = f"{holdout.term}-month loans" if holdout.term else "loans"
        raise NotEnoughData(f"Too few {kind} were issued in each tested month to pick from. Load more loans.")
    simple = {PICKS: picks, HIGHEST_RATES: holdout.best_by(loans.rate), EVERY_LOAN: np.ones(len(loans), dtype=bool)}
    grades = {f"Grade {name}": grade.eq_missing(name).to_numpy() for name in loans.profile.group_names}

    def earned(strategies: dict[str, NDArray], among: NDArray | bool = True) -> list[Earned]:
        return [_earned(name, loans[rows & among]) for name, rows in strategies.items() if np.any(rows & among)]

    def mean(column: str, rows: NDArray) -> float:
        return float(figures[column].to_numpy()[rows].mean())

    vintage, names = months.vintages(loans.issued)
    vintages = [
        Vintage(
            name=name,
            months_watched=int(loans.watched[among].max()),
            shown_net=mean("shown", picks & among),
            strategies=earned(simple, among),
        )
        for number, name in enumerate(names)
        if np.any(picks & (among := vintage == number))
    ]
    return Backtest(
        synthetic=store.is_synthetic(),
        service_fee=loans.profile.service_fee,
        term=holdout.term,
        first_month=month_name(int(loans.issued.min())),
        last_month=month_name(int(loans.issued.max())),
        months_watched=int(loans.watched.max()),
        matured=bool(np.all(loans.watched == loans.term)),
        left_out=list(holdout.left_out),
        strategies=earned(simple | grades),
        forecast_gross=mean("gross", picks),
        forecast_net=mean("score", picks),
        shown_net=mean("shown", picks),
        vintages=vintages,
    )


def _earned(name: str, loans: Histories) -> Earned:
    basket = Basket.of(loans)
    return Earned(
        name=name,
        loans=len(loans),
        gross=basket.managed(),
        gross_interval=basket.interval(),
        net=basket.managed(net=True),
        net_interval=basket.interval(net=True),
    )
