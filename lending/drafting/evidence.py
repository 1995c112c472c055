"""What the cells show: how well a column tells the answer, and whether one column follows from another.

Columns are arrays of floats with NaN for unknown. An answer is 1, 0, or NaN where a row has none.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

MIN_ROWS = 20  # fewer rows are evidence of nothing
_FOLDS = 5
_ENOUGH = 3_000  # rows for a correlation, or of each answer for an AUC


def known(*columns: Floats) -> Mask:
    return ~np.isnan(np.max(columns, axis=0))


def share(mask: Mask) -> float:
    return float(mask.mean()) if len(mask) else np.nan


def quantile(values: Floats, level: float = 0.5) -> float:
    values = values[np.isfinite(values)]
    return float(np.quantile(values, level)) if len(values) else np.nan


def ratio(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom > 0, bottom, np.nan)


def _thinned(rows: Mask, enough: int = _ENOUGH) -> NDArray[np.intp]:
    return np.flatnonzero(rows)[:: rows.sum() // enough + 1]


def _ranks(values: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """Mid-ranks from 0 to 1, and each value's place among the distinct ones."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ((np.cumsum(counts) - counts / 2) / len(values))[codes], codes


def _auc_of_ranks(ranks: Floats, answer: Floats) -> float:
    return 0.5 + float(ranks[answer == 1].mean() - ranks[answer == 0].mean())


def auc(values: Floats, answer: Floats) -> tuple[float, float]:
    """The AUC of the values as they are, and by how many standard errors it lies above chance."""
    rows = known(values, answer)
    ones, zeros = (answer[rows] == 1).sum(), (answer[rows] == 0).sum()
    if not ones or not zeros:
        return 0.5, 0.0
    area = _auc_of_ranks(_ranks(values[rows])[0], answer[rows])
    return area, (area - 0.5) / float(np.sqrt((ones + zeros + 1) / (12 * ones * zeros)))


def separation(values: Floats, answer: Floats, ordered: bool = True) -> float:
    """The AUC that this column gives alone, or 0.5 if that could be chance.

    Each row is predicted by the mean answer of other folds' rows with its value, shrunk to that of its quantile bin. So
    the pattern may have any shape, and being empty is a value like any other.
    """
    used = np.concatenate([_thinned(answer == 1), _thinned(answer == 0)])
    values, answer = np.nan_to_num(values[used], nan=-np.inf), answer[used]
    rarer = int(min(answer.sum(), len(answer) - answer.sum()))
    if rarer < 3:
        return 0.5
    ranks, codes = _ranks(values)
    bins = np.where(values == -np.inf, 0, 1 + (ranks * np.clip(rarer // 5, 4, 32)).astype(int))
    fold = np.arange(len(answer)) % _FOLDS
    predicted = np.full(len(answer), answer.mean())
    for groups, prior_rows in ((bins, 1), (codes, 5)) if ordered else ((codes, 2),):
        cell = groups * _FOLDS + fold
        ones = np.bincount(groups, answer)[groups] - np.bincount(cell, answer)[cell]
        rows = np.bincount(groups)[groups] - np.bincount(cell)[cell]
        predicted = (ones + prior_rows * predicted) / (rows + prior_rows)
    area = _auc_of_ranks(_ranks(predicted)[0], answer)
    if ordered:
        area = max(area, 0.5 + abs(_auc_of_ranks(ranks, answer) - 0.5))
    error = np.sqrt((len(answer) + 1) / (12 * rarer * (len(answer) - rarer)))
    return area if area - 0.5 > 3.3 * error else 0.5


def correlation(first: Floats, second: Floats) -> float:
    """Spearman's, or 0 where there is too little to go by."""
    rows = _thinned(known(first, second))
    if len(rows) < MIN_ROWS:
        return 0.0
    a, b = (_ranks(values[rows])[0] - 0.5 for values in (first, second))
    spread = np.sqrt((a * a).sum() * (b * b).sum())
    return float((a * b).sum() / spread) if spread > 1e-9 else 0.0


def follows_from(values: Floats, source: Floats) -> bool:
    """Whether `values` is a function of `source`: sorted by it, they change a tenth as often as by chance, or less."""
    # Shuffled, as the file's own order proves nothing.
    rows = np.random.default_rng(0).permutation(_thinned(known(values, source), 3 * _ENOUGH))
    if len(rows) < MIN_ROWS:
        return False
    by_chance = np.count_nonzero(np.diff(values[rows]))
    in_order = np.count_nonzero(np.diff(values[rows[np.argsort(source[rows], kind="stable")]]))
    return bool(by_chance >= 2 * MIN_ROWS and in_order <= 0.1 * by_chance)


def agree(first: Floats, second: Floats, tolerance: float = 0.1) -> float:
    """The share of rows in which two positive quantities are the same, within a relative tolerance."""
    ratios = ratio(first, second)
    ratios = ratios[known(ratios)]
    return share(np.abs(ratios - 1) <= tolerance) if len(ratios) else 0.0
