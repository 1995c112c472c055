"""When two rows agree, and whether chance could explain it.

Rows are compared as *facts*: a frame with a column for each of the table's, named by its place so that no lender's
name can clash with ours, and with `id`, `month` and `ending`.
"""

from collections.abc import Iterable
from math import prod

import numpy as np
import polars as pl
from numpy.typing import NDArray

from loanforest.lending.profile import Column, Type
from loanforest.lending.store.datasets import ENDINGS, Dataset

Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

MAX_FALSE_SHARE = 0.02  # of the matches that chance may account for
MAX_P_VALUE = 0.001
# How often two different loans agree in a column. They stand in for the data where the rows are too few to show it.
_PRIORS = {Type.COUNT: 0.3, Type.CATEGORY: 0.5, Type.FLAG: 1.0, Type.MONTH: 0.5, Type.DATE: 0.1, Type.TEXT: 0.1}
_ROLE_PRIORS = {"score": 0.05, "issued": 1.0, "funded_amount": 1.0, "installment": 1.0, "grade_group": 1.0}
_NUMBER_PRIOR = 0.05


class Comparer:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.columns = {f"c{place}": column for place, column in enumerate(dataset.columns.values())}
        self.fixed = self.aliases(dataset.fixed)
        self.traits = self.aliases(dataset.traits)
        self.outcomes = self.aliases(dataset.outcomes)
        self.date = self.aliases([dataset.date])

    def aliases(self, names: Iterable[str | None]) -> list[str]:
        wanted = set(names)
        return [alias for alias, column in self.columns.items() if column.name in wanted]

    def facts(self) -> list[pl.Expr]:
        status = self.dataset.name("status")
        words = self.dataset.columns[status].values if status else {}
        endings = {word: place for place, ending in enumerate(ENDINGS) for word in words.get(ending, ())}
        ending = pl.col(status).replace_strict(endings, default=None, return_dtype=pl.Int8) if status else None
        return [
            *(_comparable(column).alias(alias) for alias, column in self.columns.items()),
            self.dataset.role("id"),
            self.dataset.month,
            (ending if ending is not None and endings else pl.repeat(None, pl.len(), dtype=pl.Int8)).alias("ending"),
        ]

    def prior(self, facts: pl.DataFrame, aliases: Iterable[str]) -> float:
        """The chance that two different loans agree in these columns, going by their types and how full they are."""
        return prod(_prior(self.columns[alias]) ** (facts[alias].count() / len(facts)) for alias in aliases)


def _comparable(column: Column) -> pl.Expr:
    """Exports round: money to whole units, and other numbers after six digits or so."""
    value = pl.col(column.name)
    if column.type is Type.MONEY:
        return value.round()
    return value.cast(pl.Float32) if column.dtype == pl.Float64 else value


def _prior(column: Column) -> float:
    return _ROLE_PRIORS.get(column.role or "") or _PRIORS.get(column.type, _NUMBER_PRIOR)


def differences(left: pl.DataFrame, right: pl.DataFrame, aliases: Iterable[str]) -> NDArray[np.int16]:
    """In how many of these columns each pair of rows differs. A gap differs from nothing."""
    counts = np.zeros(len(left), np.int16)
    for alias in aliases:
        if (differs := left[alias] != right[alias]).any():
            counts += differs.fill_null(False).to_numpy()
    return counts


def beyond_chance(matches: int, trials: int, chance: float) -> bool:
    """Whether so many of `trials` rows found a match that we can trust them, if one row does so by `chance`."""
    if not matches:
        return False
    return trials * chance <= MAX_FALSE_SHARE * matches or (matches == trials and chance**matches <= MAX_P_VALUE)
