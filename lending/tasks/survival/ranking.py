"""Which loans to buy: the score tiers, the loss boundary, and building a portfolio from scratch."""

import heapq
import math
from collections.abc import Callable, Iterator
from statistics import NormalDist

import numpy as np
import polars as pl
from numpy.typing import NDArray

from loanforest.lending.cashflows.amortization import Floats

TIERS = {"Gold": 0.05, "Silver": 0.15, "Bronze": 0.30}  # the share of loans in that tier or above
NO_TIER = "Unranked"
PICKED_SHARE = TIERS["Silver"]
NO_PROFIT_CHANCE = 0.001

_DEVIATIONS = -NormalDist().inv_cdf(NO_PROFIT_CHANCE)


def tier_cutoffs(scores: Floats) -> Floats:
    return np.quantile(scores, [1 - share for share in TIERS.values()])


def tiers(scores: Floats, cutoffs: Floats) -> pl.Series:
    return pl.Series("tier", [*TIERS, NO_TIER]).gather((scores[:, np.newaxis] < cutoffs).sum(axis=1))


def best_of_each_month(scores: Floats, month: NDArray) -> NDArray[np.bool_]:
    """Each month's top `PICKED_SHARE`. Ties, which are common among rates, are broken by lot."""
    lot = np.random.default_rng(0).random(len(scores))
    order = np.lexsort((lot, -scores, month))
    first, after = (np.searchsorted(month[order], month[order], side=side) for side in ("left", "right"))
    picked = np.empty(len(scores), dtype=bool)
    picked[order] = np.arange(len(scores)) - first < np.round(PICKED_SHARE * (after - first))
    return picked


def boundary(sd: Floats, loans: int) -> Floats:
    """The least expected total return at which that many independent loans have a 0.1% chance of no profit."""
    return _DEVIATIONS * sd / math.sqrt(loans)


def loans_needed(total: Floats, sd: Floats) -> Floats:
    """The size of portfolio from which a loan lies above the boundary; infinite if it is not expected to profit."""
    return np.divide(boundary(sd, 1), total, out=np.full(len(sd), np.inf), where=total > 0) ** 2


def from_scratch(needed: Floats, can_buy: Callable[[int], object] = lambda _: True) -> Iterator[int]:
    """Loans, given best first, in the order to buy them: the best that the size so far allows, or else the safest."""
    by_safety = np.argsort(needed, kind="stable")
    safest, sizes = by_safety.tolist(), needed[by_safety].tolist()
    allowed: list[int] = []
    admitted = held = 0
    while allowed or admitted < len(safest):
        while admitted < len(safest) and (sizes[admitted] <= held + 1 or not allowed):
            heapq.heappush(allowed, safest[admitted])
            admitted += 1
        loan = heapq.heappop(allowed)
        if can_buy(loan):
            held += 1
            yield loan
