"""What to expect of listings unlike any that the model has seen, where no test of it is possible.

Rates and borrowers drift, and a model's picks lose most of their lead when they do. The haircut is an assumption, and
docs/portfolios.md gives what it was sized to.
"""

from datetime import date
from functools import reduce
from operator import or_

import numpy as np
import polars as pl

from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.modelling.applicability import DATE_ROLES, Domain

EDGE_KEPT = 1 / 3
DECLINE = 0.01


def causes(domain: Domain, listings: pl.DataFrame) -> pl.DataFrame:
    """A column for each way in which a listing can be unlike the training data, named in words.

    A listing without a date is of today.
    """
    profile = domain.profile
    month = _month(domain, listings).fill_null(date.today().replace(day=1))
    dated = listings.select(*profile.names("amount", "rate", "term"), month.alias(profile.roles["issued"].name))
    return dated.select(test.fill_null(False).alias(words) for test, words in domain.beyond(dated.columns))


def applies(domain: Domain, listings: pl.DataFrame) -> pl.Series:
    return reduce(or_, causes(domain, listings))


def has_undated(domain: Domain, listings: pl.DataFrame) -> bool:
    return listings.select(_month(domain, listings).has_nulls()).item()


def apply(expected: Floats, average: float) -> Floats:
    """Most of a loan's edge over the average loan goes, and every loan earns a little less."""
    return np.minimum(expected, average + EDGE_KEPT * (expected - average)) - DECLINE


def _month(domain: Domain, listings: pl.DataFrame) -> pl.Expr:
    return pl.coalesce(domain.profile.role(role, listings.columns) for role in DATE_ROLES)
