"""The range of a portfolio's return when defaults are not independent.

Every loan's fortune is part its own and part the economy's (a one-factor Gaussian copula), so bad years come to all
loans at once and no number of loans removes them. A draw's return is its profit over the balance that was at work,
compounded to a year: close to the managed return, and below zero exactly when less came back than went in.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri
from typing_extensions import TypedDict  # pydantic refuses the standard one before Python 3.12

from loanforest.lending.cashflows import amortization
from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.profile import Scenario
from loanforest.lending.tasks.survival.projection import Hazards
from ml._kernels.compiling import cached

CORRELATION = 0.04  # an assumption: a few years of loans hold too few business cycles to estimate it from

_DRAWS = 4_000
_MAX_LOANS = 100
_SCALES = 0.01, 100.0
_FORTUNES = 1024  # equally likely steps, from the earliest default up
_PAYOFFS, _STRIDE = 128, 79  # near the golden ratio, so that any run of fortunes gets a fair mix of payoff months
_ECONOMY = ndtri((np.arange(_DRAWS) + 0.5) / _DRAWS)  # evenly spread, so that the tails are always reached
_CUBIC = np.linalg.qr(np.vander(_ECONOMY, 4))[0]  # projecting on these columns fits a cubic in the economy


class Spread(TypedDict):
    """Annual net returns. Nine draws in ten lie between `low` and `high`."""

    mean: float
    low: float
    high: float
    loss_probability: float


class Outcomes(NamedTuple):
    # Of all draws pooled, as of any basket. Annualised one by one, a single loan's early defaults would count for more.
    mean: float
    draws: Floats

    def spread(self) -> Spread:
        low, high = np.quantile(self.draws, [0.05, 0.95]).tolist()
        return Spread(mean=self.mean, low=low, high=high, loss_probability=float(np.mean(self.draws < 0)))


def stand_ins(loans: int) -> NDArray[np.intp]:
    """The loans to simulate: all of a small portfolio, and an even spread of a large one."""
    count = min(loans, _MAX_LOANS)
    return ((np.arange(count) + 0.5) * loans / count).astype(np.intp)


def simulate(hazards: Hazards, invested: Floats, expected: float, recession: Scenario) -> dict[str, Outcomes]:
    """Draws of the annual net return, with default hazards scaled so that the portfolio earns `expected`.

    `invested` is the sum in every loan, and `hazards` describes their `stand_ins`. Those share the whole portfolio's
    economy but have more luck of their own, so that part of each draw is shrunk to fit.
    """
    stakes = invested[stand_ins(len(invested))]
    own_luck = np.linalg.norm(invested / invested.sum()) / np.linalg.norm(stakes / stakes.sum())
    owed = amortization.balance(hazards.rate[:, None], hazards.term[:, None], np.arange(hazards.horizon))
    at_work = (
        np.pad(owed.cumsum(axis=1), ((0, 0), (1, 0))) * stakes[:, None]
    )  # balance times months, by month of ending
    usual = _scaled_to(hazards, stakes, at_work, expected)
    stressed = usual.under(recession)
    decline = _pooled(usual, stakes, at_work) - _pooled(stressed, stakes, at_work)

    def draw(hazards: Hazards, correlation: float) -> Floats:
        curves = hazards.curves()
        yields = _monthly_yields(
            curves.default.cumsum(axis=1),
            curves.prepay.cumsum(axis=1),
            curves.default_return * stakes[:, None],
            curves.prepay_return * stakes[:, None],
            at_work,
            _fortunes(_MAX_LOANS, correlation),
        )
        shared = _CUBIC @ (yields @ _CUBIC)
        return _annual(shared + own_luck * (yields - shared))

    return {
        "independent": Outcomes(expected, draw(usual, 0.0)),
        "correlated": Outcomes(expected, draw(usual, CORRELATION)),
        "recession": Outcomes(max(expected - decline, -1.0), draw(stressed, CORRELATION)),
    }


@lru_cache(maxsize=2)
def _fortunes(loans: int, correlation: float) -> NDArray[np.uint16]:
    """Each loan's fortune in each draw. They depend on no portfolio, so all portfolios meet the same luck."""
    own = np.random.default_rng(0).permuted(np.tile(_ECONOMY, (loans, 1)), axis=1)
    return (ndtr(np.sqrt(correlation) * _ECONOMY + np.sqrt(1 - correlation) * own) * _FORTUNES).astype(np.uint16)


def _annual(monthly: Floats) -> Floats:
    return (1 + monthly) ** 12 - 1


def _pooled(hazards: Hazards, stakes: Floats, at_work: Floats) -> float:
    curves = hazards.curves()
    profit = stakes @ (curves.default * curves.default_return + curves.prepay * curves.prepay_return).sum(axis=1)
    return float(_annual(profit / np.vdot(curves.default + curves.prepay, at_work)))


def _scaled_to(hazards: Hazards, stakes: Floats, at_work: Floats, expected: float) -> Hazards:
    def scaled(log_scale: float) -> Hazards:
        return hazards.at_level(hazards.default_levels[:, 0] * np.exp(log_scale))

    def excess(log_scale: float) -> float:
        return _pooled(scaled(log_scale), stakes, at_work) - expected

    try:
        return scaled(scipy.optimize.brentq(excess, *np.log(_SCALES), xtol=0.002))
    except ValueError:  # no scale gives that return
        return hazards


@cached(nogil=True)
def _monthly_yields(
    defaulted_by: Floats,
    prepaid_by: Floats,
    default_profit: Floats,
    prepay_profit: Floats,
    at_work: Floats,
    fortunes: NDArray[np.uint16],
) -> Floats:
    """Tabulate what each fortune brings a loan, so that a draw is one look-up."""
    totals, outcomes = np.zeros((fortunes.shape[1], 2)), np.empty((_FORTUNES, 2))
    for loan in range(len(defaulted_by)):
        payoffs = np.searchsorted(prepaid_by[loan], (np.arange(_PAYOFFS) + 0.5) / _PAYOFFS * prepaid_by[loan, -1])
        month, horizon = 0, defaulted_by.shape[1] - 1
        for fortune in range(_FORTUNES):
            while month <= horizon and defaulted_by[loan, month] * _FORTUNES < fortune + 0.5:
                month += 1
            if month <= horizon:
                outcomes[fortune, 0], outcomes[fortune, 1] = default_profit[loan, month], at_work[loan, month]
            else:
                payoff = payoffs[fortune * _STRIDE % _PAYOFFS]
                outcomes[fortune, 0], outcomes[fortune, 1] = prepay_profit[loan, payoff], at_work[loan, payoff]
        for draw, fortune in enumerate(fortunes[loan]):
            totals[draw, 0] += outcomes[fortune, 0]
            totals[draw, 1] += outcomes[fortune, 1]
    return totals[:, 0] / totals[:, 1]
