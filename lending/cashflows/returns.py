"""What a basket of loans earned, with the same sum in each.

The managed return reinvests every payment at once in a like basket; the static return leaves it as cash. Gross counts
instalments and prepayments. Net takes off the service fee and adds late fees and recoveries less collection fees.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from loanforest.lending.cashflows import amortization
from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.cashflows.histories import CENSORED, DEFAULTED, PREPAID, Histories, Ints
from ml._kernels.compiling import cached

_OPENING, _PAID, _PAID_OFF, _EXTRAS, _CLOSING = range(5)
_RESAMPLES = 400


@cached(nogil=True, fastmath=True)
def managed_return(cash: Floats, balance: Floats) -> float:
    """The annual return from mean cash and performing balance in months 0 to T, where `balance[0]` is 1."""
    horizon = len(cash) - 1
    bought, backwards = np.empty(horizon + 1), cash[:0:-1].copy()  # so that each month's sum runs forwards in memory
    bought[0], worth = 1.0, balance[horizon]
    for month in range(1, horizon + 1):
        paying, total = backwards[horizon - month :], 0.0
        for earlier in range(month):
            total += bought[earlier] * paying[earlier]
        bought[month] = total
        worth += total * balance[horizon - month]
    return max(worth, 0.0) ** (12 / horizon) - 1


@dataclass(frozen=True)
class Basket:
    """Monthly sums over the loans on view in that month, kept in batches so that they can be resampled."""

    loans: Histories
    sums: Floats  # batch, kind of sum, month
    months: int  # the longest term, or the oldest age on view if that is less

    @classmethod
    def of(cls, loans: Histories, batches: int = 200) -> "Basket":
        months = int(loans.watched.max(initial=0))
        return cls(loans, _sums(loans, max(min(len(loans), batches), 1), months), months)

    def managed(self, *, net: bool = False, prepaid_twice: bool = False) -> float:
        """`prepaid_twice` is Lennon's convention: principal paid off early counts as cash and as balance that month."""
        return managed_return(*self._flows(self.sums.sum(axis=0), net, prepaid_twice))

    def static(self, *, net: bool = False) -> float:
        cash, balance = self._flows(self.sums.sum(axis=0), net)
        return float((cash.sum() + balance[-1]) ** (12 / self.months) - 1)

    def interval(self, *, net: bool = False) -> tuple[float, float]:
        """A 95% bootstrap interval for the managed return. It covers the luck of the loans, not of the years."""
        worse, better = (list(map(managed_return, *self._flows(sums, net))) for sums in self._resampled)
        return float(np.quantile(worse, 0.025)), float(np.quantile(better, 0.975))

    @cached_property
    def _resampled(self) -> list[Floats]:
        """Each resample with one more loan that defaults, and with one more that pays.

        Resampling alone cannot show a default that a few loans happened to escape. The added loan has an exponential
        weight, which is how Clopper and Pearson's bounds for a proportion arise.
        """
        counts, weights = _draws(len(self.sums))
        resampled = np.einsum("db,bkm->kdm", counts, self.sums)
        typical = self.loans[np.argpartition(self.loans.rate, len(self.loans) // 2)[[len(self.loans) // 2] * 2]]
        life = min(int(typical.term[0]), self.months)
        added = replace(
            typical,
            months=np.array([max(life // 3, 1), life], np.int32),
            ending=np.array([DEFAULTED, CENSORED], np.int32),
            extras=np.zeros(2),
        )
        return [resampled + one[:, np.newaxis] * weights[:, np.newaxis] for one in _sums(added, 2, self.months)]

    def _flows(self, sums: Floats, net: bool, prepaid_twice: bool = False) -> tuple[Floats, Floats]:
        """Chain each month's rates of payment and loss, as Kaplan-Meier does, so that running loans count fairly.

        When every loan has ended, this gives exactly the mean cash and the mean balance.
        """
        sums = np.ascontiguousarray(sums)
        rates = np.divide(sums, sums[_OPENING], out=np.zeros_like(sums), where=sums[_OPENING] > 0)
        rates[_CLOSING, sums[_OPENING] <= 0] = 1  # in month 0, or with no loan left on view, nothing changes
        balance = np.cumprod(rates[_CLOSING], axis=-1)
        opening = np.roll(balance, 1, axis=-1)
        paid = rates[_PAID] + rates[_PAID_OFF]
        cash = opening * (paid * (1 - self.loans.profile.service_fee) + rates[_EXTRAS] if net else paid)
        return cash, balance + opening * rates[_PAID_OFF] * prepaid_twice


@lru_cache(maxsize=4)
def _draws(batches: int) -> tuple[Floats, Floats]:
    """How often each resample holds each batch, and the weight of its added loan."""
    random = np.random.default_rng(0)
    counts = random.multinomial(batches, np.full(batches, 1 / batches), _RESAMPLES).astype(np.float64)
    return counts, -np.log((random.permutation(_RESAMPLES) + 0.5) / _RESAMPLES)


def _sums(loans: Histories, batches: int, months: int) -> Floats:
    sums = np.zeros((batches, 5, max(months, loans.months.max(initial=0)) + 1))
    monthly, instalment = amortization.monthly_rate(loans.rate), amortization.instalment(loans.rate, loans.term)
    _add_up(monthly, instalment, loans.months, loans.ending, loans.extras, sums)
    return sums[..., : months + 1]


@cached(nogil=True)
def _add_up(monthly: Floats, instalment: Floats, months: Ints, ending: Ints, extras: Floats, sums: Floats) -> None:
    for loan in range(len(months)):
        batch = sums[loan % len(sums)]
        owed = 1.0
        for month in range(1, months[loan] + 1):
            last = month == months[loan]
            batch[_OPENING, month] += owed
            if last:
                batch[_EXTRAS, month] += extras[loan]
            if last and ending[loan] == DEFAULTED:
                break
            owed = max(owed * (1 + monthly[loan]) - instalment[loan], 0.0)
            batch[_PAID, month] += instalment[loan]
            batch[_PAID_OFF if last and ending[loan] == PREPAID else _CLOSING, month] += owed
