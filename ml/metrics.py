"""Harrell's concordance index in O(n log n)."""

from typing import Any

import numpy as np

from ml._kernels.compiling import kernel


def concordance_index(event: Any, time: Any, risk: Any) -> float:
    """The share of comparable pairs in which the row that failed first has the higher risk. Tied risks count half.

    A pair is comparable if one row's event (`event == 1`) came while the other was still at risk. A competing event
    counts as censoring. NaN if no pair is comparable.
    """
    failed, time, risk = np.asarray(event) == 1, np.asarray(time, np.float64), np.asarray(risk, np.float64)
    if failed.ndim != 1 or not failed.shape == time.shape == risk.shape:
        raise ValueError(f"event, time and risk must be equally long, but are {failed.shape, time.shape, risk.shape}.")
    if np.isnan(time).any() or np.isnan(risk).any():
        raise ValueError("time and risk must not contain NaN.")
    order = np.lexsort((failed, -time))
    distinct, ranks = np.unique(risk, return_inverse=True)
    agreeing, pairs = _count_pairs(failed[order], time[order], ranks[order], np.zeros(len(distinct) + 1, np.int64))
    return agreeing / pairs if pairs else float("nan")


@kernel
def _count_pairs(failed: np.ndarray, time: np.ndarray, ranks: np.ndarray, fenwick: np.ndarray) -> tuple[float, int]:
    """Rows come latest first, and censored before failed. The Fenwick tree counts the risks of those that outlast."""
    agreeing, pairs, outlasting = 0.0, 0, 0
    for i in range(len(time)):
        if not failed[i]:
            continue
        while time[outlasting] > time[i] or not failed[outlasting]:
            position = ranks[outlasting] + 1
            while position < len(fenwick):
                fenwick[position] += 1
                position += position & -position
            outlasting += 1
        pairs += outlasting
        for position in (ranks[i], ranks[i] + 1):  # half for each lower risk, half for each that is lower or equal
            while position:
                agreeing += 0.5 * fenwick[position]
                position &= position - 1
    return agreeing, pairs
