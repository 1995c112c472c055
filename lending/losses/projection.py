"""Each running loan, month by month to the end of its term.

In a month a loan that is still running defaults on the balance that it began the month with; or else it pays its
instalment, and may prepay the rest. The balance follows the level-payment schedule over the months that are left.
"""

from typing import NamedTuple

import numpy as np

from loanforest.lending.cashflows import amortization
from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.cashflows.histories import Histories, Ints
from loanforest.lending.losses.book import Running
from loanforest.lending.losses.hazards import Hazard
from loanforest.lending.tasks.survival.projection import MAX_HAZARD
from ml._kernels.compiling import cached


class ByLoan(NamedTuple):
    chance_12m: Floats
    chance_lifetime: Floats
    default_12m: Floats  # principal expected to default
    default_lifetime: Floats
    discounted_12m: Floats  # the same, discounted at the loan's rate
    discounted_lifetime: Floats


class Projection(NamedTuple):
    by_loan: ByLoan
    exposure: Floats  # the balance expected at the start of each month from now; the next is at index 1
    cash: Floats  # instalments and prepayments
    defaults: Floats  # principal
    by_age: Floats  # principal expected to default, by group and age


def project(
    loans: Histories,
    running: Running,
    hazards: list[Hazard],
    at_once: Floats,
    stress: Floats | float = 1.0,
    group: Ints | None = None,
) -> Projection:
    """`at_once` is the chance that a loan's arrears end in default, and `stress` multiplies the default hazard."""
    default, prepay = hazards
    rate, term, horizon = loans.rate[running.row], loans.term[running.row], len(default.cycle) - 1
    group = np.zeros(len(running), np.int32) if group is None else group
    levels = default.level[running.row], prepay.level[running.row]
    instalment = amortization.payment(running.balance, rate, term - running.age)
    by_loan, by_month = np.zeros((6, len(running))), np.zeros((3, horizon + 1))
    by_age = np.zeros((group.max(initial=0) + 1, horizon + 1))
    _project(
        np.column_stack([running.balance, instalment, amortization.monthly_rate(rate), *levels, at_once]),
        np.column_stack([running.age, term, default.baseline.row(term), group]).astype(np.int32),
        np.stack([default.baseline.up_to(horizon), prepay.baseline.up_to(horizon)]),
        np.stack([default.cycle * stress, prepay.cycle]),
        by_loan,
        by_month,
        by_age,
    )
    return Projection(ByLoan(*by_loan), by_month[0], by_month[1], by_month[2], by_age)


@cached(nogil=True)
def _project(
    money: Floats, places: Ints, baseline: Floats, cycle: Floats, by_loan: Floats, by_month: Floats, by_age: Floats
) -> None:
    for loan in range(len(money)):
        owed, instalment, rate, default_level, prepay_level, at_once = money[loan]
        age, term, row, group = places[loan]
        running, discount, factor = 1.0, 1.0, 1 / (1 + rate)
        chance = principal = discounted = 0.0
        for month in range(1, term - age + 1):
            hazard = min(default_level * baseline[0, row, age + month] * cycle[0, month], MAX_HAZARD)
            defaulting = running * (hazard if month > 1 else at_once + (1 - at_once) * hazard)
            prepaying = running * min(prepay_level * baseline[1, row, age + month] * cycle[1, month], MAX_HAZARD)
            prepaying *= 1.0 if month > 1 else 1 - at_once
            discount *= factor
            chance += defaulting
            principal += defaulting * owed
            # A loan that has defaulted already is not discounted: its loss is here.
            discounted += defaulting * owed * (1.0 if at_once == 1 else discount)
            if month <= 12:
                by_loan[0, loan], by_loan[2, loan], by_loan[4, loan] = chance, principal, discounted
            by_month[0, month] += running * owed
            by_month[2, month] += defaulting * owed
            by_age[group, age + month] += defaulting * owed
            owed = max(owed * (1 + rate) - instalment, 0.0)
            by_month[1, month] += (running - defaulting) * instalment + prepaying * owed
            running -= defaulting + prepaying
        by_loan[1, loan], by_loan[3, loan], by_loan[5, loan] = chance, principal, discounted
