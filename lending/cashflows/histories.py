"""When and how each loan ended, as far as that was known at a date.

A default is on record only `reporting_lag` months after the missed payment, so every loan is censored that long before
the date: any later, and prepayments would be counted while the defaults beside them were not.
"""

from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from loanforest.lending.cashflows import amortization
from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.profile import Profile

Ints = NDArray[np.int32]

CENSORED, DEFAULTED, PREPAID = 0, 1, 2  # a loan that ran its full term is censored at its term


@dataclass(frozen=True)
class Histories:
    """One entry a loan. Calendar months are numbered as by `month_number`; the others are ages."""

    profile: Profile
    issued: Ints
    term: Ints
    rate: Floats  # 0 where the book gives none
    months: Ints  # the month of the ending (for a default, the first one unpaid), or the last month watched
    ending: Ints
    watched: Ints  # how long the loan would have been watched had it not ended; at most its term
    public: Ints  # the calendar month by which the ending had become known
    extras: Floats  # late fees and recoveries less collection fees, for each unit lent

    def __len__(self) -> int:
        return len(self.issued)

    def __getitem__(self, rows: NDArray | slice) -> "Histories":
        return Histories(self.profile, *(getattr(self, name)[rows] for name in _ARRAYS))

    @staticmethod
    def join(parts: "list[Histories]") -> "Histories":
        return Histories(parts[0].profile, *(np.concatenate([getattr(p, name) for p in parts]) for name in _ARRAYS))

    def known_at(self, month: int) -> "Histories":
        """The same loans as seen at that month's end. Those too young to say anything have 0 `months`."""
        watched = np.clip(month - self.profile.reporting_lag - self.issued, 0, self.watched).astype(np.int32)
        seen = (self.ending != CENSORED) & (self.months <= watched) & (self.public <= month)
        known = replace(
            self,
            months=np.where(seen, self.months, watched),
            ending=np.where(seen, self.ending, CENSORED),
            watched=watched,
            public=np.where(seen, self.public, 0),
        )
        # A book does not say when its fees and recoveries arrived.
        return replace(known, extras=self.profile.recovery_rate * known.defaulted_balance())

    def defaulted_balance(self) -> Floats:
        """The scheduled balance at default, for each unit lent; 0 for a loan that was not seen to default."""
        owed, failed = np.zeros(len(self)), np.flatnonzero(self.ending == DEFAULTED)
        owed[failed] = amortization.balance(self.rate[failed], self.term[failed], self.months[failed] - 1)
        return owed


_ARRAYS = [field.name for field in fields(Histories)][1:]
