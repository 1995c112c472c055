"""From a loan's monthly hazards to what it should return.

Each tree gives a loan its own level of default hazard, and so its own curve. The loan's curve is their mean. By the law
of total variance, the spread of its return is the risk within a tree's curve plus the disagreement between the trees.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loanforest.lending.cashflows import amortization
from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.cashflows.histories import Ints
from loanforest.lending.cashflows.returns import managed_return
from loanforest.lending.cashflows.scenarios import stress
from loanforest.lending.profile import Scenario
from loanforest.lending.tasks.survival.baseline import Baseline
from ml._kernels.compiling import cached

MAX_HAZARD = 0.45  # no monthly hazard is higher, so the two together stay below 1
_MONTHLY, _INSTALMENT, _PREPAY_LEVEL, _ROW, _KEPT, _RECOVERY = range(6)  # what the kernels know of a loan


class Projection(NamedTuple):
    """One entry a loan. All but `gross` are net of fees."""

    default_probability: Floats
    annual: Floats  # managed, so that short and long loans compare
    gross: Floats
    total: Floats  # the mean of all cash received, for each unit lent, less that unit
    curve_variance: Floats
    tree_variance: Floats
    level: Floats  # the trees' mean level of default hazard

    @property
    def total_sd(self) -> Floats:
        return np.sqrt(self.curve_variance + self.tree_variance)

    def of(self, rows: NDArray) -> "Projection":
        return Projection(*(figure[rows] for figure in self))


class Curves(NamedTuple):
    """The chance of each ending by month, and the total return that it brings. Each is loans by months."""

    default: Floats
    prepay: Floats  # running to the end of the term counts as paying off in its last month
    default_return: Floats
    prepay_return: Floats


@dataclass(frozen=True)
class Hazards:
    """Loans as the model sees them. A hazard is the loan's level times the figure for its term and age."""

    rate: Floats
    term: Ints
    default_levels: NDArray[np.float32]  # loans by trees; NaN where a tree has no say
    prepay_level: Floats
    default: Baseline
    prepay: Baseline  # by the same terms
    service_fee: float
    recovery_rate: float  # of the balance at default, after collection fees

    def __getitem__(self, rows: NDArray | slice) -> "Hazards":
        return replace(
            self,
            rate=self.rate[rows],
            term=self.term[rows],
            default_levels=self.default_levels[rows],
            prepay_level=self.prepay_level[rows],
        )

    def at_level(self, level: Floats) -> "Hazards":
        """The same loans with one level of default hazard each."""
        return replace(self, default_levels=level.astype(np.float32)[:, np.newaxis])

    @property
    def horizon(self) -> int:
        return int(self.term.max(initial=1))

    def early_hazard(self) -> Floats:
        """The mean monthly default hazard of the first year, by which loans of different terms compare."""
        months = np.minimum(self.term, 12)
        cumulative = self.default.up_to(12).cumsum(axis=1)[self.default.row(self.term), months]
        return self.default_levels.mean(axis=1) * cumulative / months

    def under(self, scenario: Scenario) -> "Hazards":
        """The same loans if the scenario begins as they are issued."""
        multipliers, recovery_rate = stress(scenario, self.horizon, self.recovery_rate)
        return replace(self, default=self.default.times(multipliers), recovery_rate=recovery_rate)

    def project(self) -> Projection:
        figures = np.empty((len(Projection._fields), len(self.rate)))
        _project(*self._arrays(), figures)
        return Projection(*figures)

    def curves(self) -> Curves:
        curves = np.zeros((len(self.rate), len(Curves._fields), self.horizon + 1))
        _all_curves(*self._arrays(), curves)
        return Curves(*curves.transpose(1, 0, 2))

    def _arrays(self) -> tuple[Floats, Ints, NDArray[np.float32], Floats]:
        term = np.maximum(self.term, 1).astype(np.int32)
        loans = np.empty((len(term), _RECOVERY + 1))
        loans[:, _MONTHLY] = amortization.monthly_rate(self.rate)
        loans[:, _INSTALMENT] = amortization.instalment(self.rate, term)
        loans[:, _PREPAY_LEVEL], loans[:, _ROW] = self.prepay_level, self.default.row(term)
        loans[:, _KEPT], loans[:, _RECOVERY] = 1 - self.service_fee, self.recovery_rate
        by_age = np.stack([self.default.up_to(self.horizon), self.prepay.up_to(self.horizon)], axis=1)
        return loans, term, np.ascontiguousarray(self.default_levels), by_age


@cached(nogil=True)
def _gather(levels: NDArray[np.float32], kept: NDArray[np.float32]) -> int:
    """Copy the levels of the trees that have a say, and count them."""
    count = 0
    for level in levels:
        kept[count] = level
        count += level == level
    return count


@cached(nogil=True, fastmath=True)
def _curves(
    loan: Floats, term: int, levels: NDArray[np.float32], by_age: Floats, curves: Floats, owed: Floats
) -> NDArray[np.float32]:
    """Fill one loan's `Curves` and scheduled balance, and give each tree's expected total return."""
    monthly, instalment, prepay_level = loan[_MONTHLY], loan[_INSTALMENT], loan[_PREPAY_LEVEL]
    hazards, kept, recovery = by_age[int(loan[_ROW])], loan[_KEPT], loan[_RECOVERY]
    running = np.ones(len(levels), np.float32)
    totals = np.zeros(len(levels), np.float32)
    owed[0] = 1.0
    for month in range(1, term + 1):
        owed[month] = max(owed[month - 1] * (1 + monthly) - instalment, 0.0)
        if_default = np.float32((month - 1) * instalment * kept + recovery * owed[month - 1] - 1)
        if_prepay = np.float32((month * instalment + owed[month]) * kept - 1)
        hazard = np.float32(hazards[0, month])
        prepaying = np.float32(1 if month == term else min(prepay_level * hazards[1, month], MAX_HAZARD))
        defaulted = prepaid = np.float32(0)
        for tree in range(len(levels)):
            default = running[tree] * min(levels[tree] * hazard, np.float32(MAX_HAZARD))
            prepay = min(running[tree] * prepaying, running[tree] - default)
            running[tree] -= default + prepay
            totals[tree] += default * if_default + prepay * if_prepay
            defaulted += default
            prepaid += prepay
        curves[0, month], curves[1, month] = defaulted / len(levels), prepaid / len(levels)
        curves[2, month], curves[3, month] = if_default, if_prepay
    return totals


@cached(nogil=True)
def _all_curves(loans: Floats, terms: Ints, levels: NDArray[np.float32], by_age: Floats, curves: Floats) -> None:
    kept, owed = np.empty(levels.shape[1], np.float32), np.empty(by_age.shape[2])
    for row in range(len(loans)):
        _curves(loans[row], terms[row], kept[: _gather(levels[row], kept)], by_age, curves[row], owed)


@cached(nogil=True)
def _project(loans: Floats, terms: Ints, levels: NDArray[np.float32], by_age: Floats, figures: Floats) -> None:
    kept, curves = np.empty(levels.shape[1], np.float32), np.empty((4, by_age.shape[2]))
    owed, gross, net, balance = np.zeros((4, by_age.shape[2]))
    for row in range(len(loans)):
        term, instalment = terms[row], loans[row, _INSTALMENT]
        known = kept[: _gather(levels[row], kept)]
        totals = _curves(loans[row], term, known, by_age, curves, owed)
        running, defaults, mean, square = 1.0, 0.0, 0.0, 0.0
        balance[0] = 1.0
        for month in range(1, term + 1):
            default, prepay = curves[0, month], curves[1, month]
            if_default, if_prepay = curves[2, month], curves[3, month]
            gross[month] = (running - default) * instalment + prepay * owed[month]
            net[month] = gross[month] * loans[row, _KEPT] + default * loans[row, _RECOVERY] * owed[month - 1]
            running -= default + prepay
            balance[month] = running * owed[month]
            defaults += default
            mean += default * if_default + prepay * if_prepay
            square += default * if_default**2 + prepay * if_prepay**2
        between = totals.var()
        figures[0, row] = defaults
        figures[1, row] = managed_return(net[: term + 1], balance[: term + 1])
        figures[2, row] = managed_return(gross[: term + 1], balance[: term + 1])
        figures[3, row] = mean
        figures[4, row] = max(square - mean**2 - between, 0.0)
        figures[5, row] = between
        figures[6, row] = known.mean()
