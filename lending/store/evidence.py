"""When two rows agree, and whether chance could explain it.

Rows are compared as *facts*: a frame with a column for each of the table's, named by its place so that no lender's
name can clash with ours, and with `id`, `month` and `ending`.
"""

from collections.abc import Iterable, Sequence
from math import prod

import numpy as np
import polars as pl
from numpy.typing import NDArray

from loanforest.lending.profile import Column, Type
from loanforest.lending.store.datasets import DATE_ROLES, Dataset

Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]
Keys = NDArray[np.uint64]
Pairs = tuple[Indices, Indices]

MAX_FALSE_SHARE = 0.02  # of the matches that chance may account for
MAX_P_VALUE = 0.001
# How often two different loans agree in a column. They stand in for the data where the rows are too few to show it.
_PRIORS = {Type.COUNT: 0.3, Type.CATEGORY: 0.5, Type.FLAG: 1.0, Type.MONTH: 0.5, Type.DATE: 0.1, Type.TEXT: 0.1}
_ROLE_PRIORS = {"score": 0.05, "issued": 1.0, "funded_amount": 1.0, "installment": 1.0, "grade_group": 1.0}
_NUMBER_PRIOR = 0.05
_PRIOR_ROWS = 10  # The priors weigh as much as this many rows.
# Where they make a match this rare they weigh more, so that a few equal rows in a small file do not outweigh them.
_RARE, _RARE_PRIOR_ROWS = 1e-5, 400
_MIN_PRIOR, _UNSEEN_TWINS = 1e-7, 3
_MIN_DISTINCT = 5  # Two months with the very same rows are copies, if they have this many different ones.


class Comparer:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.columns = {f"c{place}": column for place, column in enumerate(dataset.columns.values())}
        self.fixed = self.aliases(dataset.fixed)
        self.traits = self.aliases(dataset.traits)
        self.outcomes = self.aliases(dataset.outcomes)
        self.dates = self.aliases(map(dataset.name, DATE_ROLES))

    def aliases(self, names: Iterable[str | None]) -> list[str]:
        wanted = set(names)
        return [alias for alias, column in self.columns.items() if column.name in wanted]

    def facts(self) -> list[pl.Expr]:
        return [*self.facts_of(self.columns), self.dataset.role("id"), self.dataset.month, self.dataset.ending]

    def facts_of(self, aliases: Iterable[str]) -> list[pl.Expr]:
        return [_comparable(self.columns[alias]).alias(alias) for alias in aliases]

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
    """In how many of these columns each pair of rows differs. A gap agrees with any value."""
    counts = np.zeros(len(left), np.int16)
    for alias in aliases:
        if not left[alias].equals(right[alias]):
            counts += (left[alias] != right[alias]).fill_null(False).to_numpy()
    return counts


def row_keys(rows: pl.DataFrame, key: Sequence[str]) -> Keys:
    return rows[list(key)].hash_rows().to_numpy()


def agreeing_pairs(ours: pl.DataFrame, theirs: pl.DataFrame, keys: Sequence[Keys], checked: Sequence[str]) -> Pairs:
    """Pairs rows with equal keys one to one, so that three equal rows in one file and two in another make three.

    Rows that ended alike are paired first, and then those that are running with those that have ended. A pair is
    dropped if it ended differently, or differs in a `checked` column.
    """
    if not (checked or ours["ending"].count() or theirs["ending"].count()):
        return _pair(*keys)
    endings = [(rows["ending"].fill_null(-1).to_numpy() + 1).astype(np.uint64) for rows in (ours, theirs)]
    left, right = _pair(keys[0] + endings[0], keys[1] + endings[1])
    if len(left) < min(len(ours), len(theirs)) and (endings[0].any() or endings[1].any()):
        rest = [np.delete(np.arange(len(ending)), at) for ending, at in zip(endings, (left, right), strict=True)]
        rest = [at[np.argsort(ending[at] > 0, kind="stable")] for ending, at in zip(endings, rest, strict=True)]
        more = _pair(keys[0][rest[0]], keys[1][rest[1]])
        left, right = np.concatenate([left, rest[0][more[0]]]), np.concatenate([right, rest[1][more[1]]])
    checked = ["ending", *checked]
    agree = differences(ours[checked][left], theirs[checked][right], checked) == 0
    return left[agree], right[agree]


def _pair(left: Keys, right: Keys) -> Pairs:
    """The nth row with a key on the left goes with the nth on the right."""
    orders = _stable_order(left), _stable_order(right)
    left, right = left[orders[0]], right[orders[1]]
    partner = np.searchsorted(right, left) + np.arange(len(left)) - np.searchsorted(left, left)
    paired = np.flatnonzero(partner < len(right))
    paired = paired[right[partner[paired]] == left[paired]]
    return orders[0][paired], orders[1][partner[paired]]


def _stable_order(keys: Keys) -> Indices:
    """Several times as fast as a stable sort, since equal keys are few."""
    order = np.argsort(keys)
    is_tied = keys[order[1:]] == keys[order[:-1]]
    tied = np.flatnonzero(np.append(is_tied, False) | np.append(False, is_tied))
    order[tied] = order[tied][np.lexsort((order[tied], keys[order[tied]]))]
    return order


def trusted(ours: Keys, theirs: Keys, left: Indices, right: Indices, prior: float) -> Flags:
    """Which of the pairs chance cannot explain.

    A row of another loan would find a partner in the larger file about as often as that file's own rows have a twin
    in it (the Good-Turing estimate).
    """
    smaller, larger = sorted((ours, theirs), key=len)
    distinct, counts = np.unique(larger, return_counts=True, sorted=True)
    twins, matches = int(counts[counts > 1].sum()), len(left)
    imagined = _PRIOR_ROWS * min(1.0, len(larger) * prior)
    weight = len(larger) + _PRIOR_ROWS + _RARE_PRIOR_ROWS * _RARE / max(prior, _RARE)
    # However wide the rows are, a large file can have twins that it does not happen to show.
    unseen = min(len(larger) * _MIN_PRIOR, _UNSEEN_TWINS / len(larger))
    chance = (twins + imagined) / weight + unseen
    is_contained = matches == len(smaller) and max(chance, twins / len(larger)) ** matches <= MAX_P_VALUE
    is_copy = matches == len(larger) and len(distinct) >= _MIN_DISTINCT
    if is_contained or is_copy or len(smaller) * chance <= MAX_FALSE_SHARE * matches:
        return np.ones(matches, np.bool_)
    # Rows that are common, such as those with no credit history, must not discredit the ones that are unique.
    alone = [pl.Series(keys).is_unique().to_numpy() for keys in (ours, theirs)]
    unique = alone[0][left] & alone[1][right]
    chance = (2 * int((counts == 2).sum()) + imagined) / weight + unseen
    return unique & (len(smaller) * chance <= MAX_FALSE_SHARE * unique.sum())
