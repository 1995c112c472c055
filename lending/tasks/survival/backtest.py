"""What each month's picks earned, beside simple strategies, and beside what they were shown to earn."""

from dataclasses import dataclass
from datetime import date
from typing import Self, TypedDict

import numpy as np
import polars as pl
from numpy.typing import NDArray

from loanforest.lending import store
from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.cashflows.histories import Histories
from loanforest.lending.cashflows.returns import Basket
from loanforest.lending.errors import NotEnoughData
from loanforest.lending.months import month_name, month_number
from loanforest.lending.tasks.survival import book, hazard_model, ranking, walk_forward
from loanforest.lending.tasks.survival.walk_forward import MEMORY, STEP, Correction, Period
from loanforest.models.columns import GRADES

# The model's settings were chosen on loans issued before this month, so a fair test begins no earlier.
FIRST_UNTOUCHED = month_number(date(2010, 9, 1))
SEASONING = 12  # a month's loans are judged once they have been watched this long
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
    term: int | None  # None for both terms together
    first_month: str
    last_month: str
    months_watched: int
    strategies: list[Earned]  # the picks first
    forecast_gross: float  # for the picks, before the correction
    forecast_net: float
    shown_net: float
    vintages: list[Vintage]


@dataclass(frozen=True)
class Tested:
    """The loans of several periods together, each with the return that it would have been shown with."""

    loans: Histories
    figures: pl.DataFrame

    @classmethod
    def of(cls, periods: list[Period], start: int, term: int | None) -> Self:
        judged = [period for period in periods if period.month + STEP > start]
        figures = pl.concat(
            pl.DataFrame(
                {
                    "grade": period.grade,
                    "score": period.score,
                    "gross": period.gross,
                    "default_probability": period.default_probability,
                    "shown": Correction.learn(periods, known_at=period.month - 1).apply(period.score),
                }
            )
            for period in judged
        )
        loans = Histories.join([period.loans for period in judged])
        wanted = (loans.issued >= start) & ((loans.term == term) | (term is None))
        wanted &= loans.watched >= min(SEASONING, loans.watched[wanted].max(initial=0))
        return cls(loans[wanted], figures.filter(wanted))

    def best_by(self, values: Floats) -> NDArray[np.bool_]:
        return ranking.best_of_each_month(values, self.loans.issued)


def run(start: date | None = None, term: int | None = 36) -> Backtest:
    loans, _, _ = book.read()
    possible = walk_forward.refit_months(loans)
    if not possible:
        raise NotEnoughData(
            f"Cannot backtest: it needs loans issued after {hazard_model.LEAST_DEFAULTS} earlier defaults had become "
            f"known, which takes a year or more of loans. The data has {len(loans):,} usable loans and "
            f"{loans.defaults:,} defaults. Add data with `loanforest load FILE`."
        )
    first = default_start(possible) if start is None else max(month_number(start), possible[0])
    if first >= possible[-1] + STEP:
        last = month_name(int(loans.histories.issued[-1]))
        raise NotEnoughData(f"No loans from {month_name(first)} on can be judged. Give a --start of {last} or earlier.")
    periods = walk_forward.walk(loans, [month for month in possible if month >= first - MEMORY - 2 * STEP])
    return summarise(Tested.of(periods, first, term), term)


def default_start(refit_months: list[int]) -> int:
    return next((month for month in refit_months if month >= FIRST_UNTOUCHED), refit_months[0])


def summarise(tested: Tested, term: int | None) -> Backtest:
    loans, figures = tested.loans, tested.figures
    picks = tested.best_by(figures["score"].to_numpy())
    if not picks.any():
        kind = f"{term}-month loans" if term else "loans"
        raise NotEnoughData(f"Too few {kind} were issued in the tested months to pick from. Load more loans.")
    simple = {PICKS: picks, HIGHEST_RATES: tested.best_by(loans.rate), EVERY_LOAN: np.ones(len(loans), dtype=bool)}
    grades = {f"Grade {grade}": figures["grade"].eq_missing(grade).to_numpy() for grade in GRADES}

    def earned(strategies: dict[str, NDArray], among: NDArray | bool = True) -> list[Earned]:
        return [_earned(name, loans[rows & among]) for name, rows in strategies.items() if np.any(rows & among)]

    def mean(column: str, rows: NDArray) -> float:
        return float(figures[column].to_numpy()[rows].mean())

    first, last = int(loans.issued.min()), int(loans.issued.max())
    length = 12 if last - first >= 36 else 3
    vintages = []
    for number in np.unique(loans.issued[picks] // length).tolist():
        among = loans.issued // length == number
        vintages.append(
            Vintage(
                name=str(number) if length == 12 else f"{number // 4} Q{number % 4 + 1}",
                months_watched=int(loans.watched[among].max()),
                shown_net=mean("shown", picks & among),
                strategies=earned(simple, among),
            )
        )
    return Backtest(
        synthetic=store.is_synthetic(),
        term=term,
        first_month=month_name(first),
        last_month=month_name(last),
        months_watched=int(loans.watched.max()),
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
