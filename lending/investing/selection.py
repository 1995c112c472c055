"""Which loans to buy: the score tiers, the loss boundary, and building a portfolio from scratch."""

import heapq
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import ndtri

from lending.amortization import Floats

TIERS = {"Gold": 0.05, "Silver": 0.15, "Bronze": 0.30}  # the share of loans in that tier or above
NO_TIER = "Unranked"
PICKED_SHARE = TIERS["Silver"]
NO_PROFIT_CHANCE = 0.001

_DEVIATIONS = -float(ndtri(NO_PROFIT_CHANCE))

Counts = NDArray[np.int64]


class Cap(NamedTuple):
    """No group, such as a grade or a state, may hold more than `notes`."""

    group: Counts  # each loan's group, numbered from 0
    notes: int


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


def from_scratch(needed: Floats, is_open: NDArray[np.bool_] | None = None) -> Iterator[int]:
    """Loans, given best first, in the order to buy them: the best that the size so far allows, or else the safest.

    The caller may close loans in `is_open` between purchases.
    """
    by_safety = np.argsort(needed, kind="stable")
    safest, sizes = by_safety.tolist(), needed[by_safety].tolist()
    allowed: list[int] = []
    admitted = held = 0
    while allowed or admitted < len(safest):
        while admitted < len(safest) and (sizes[admitted] <= held + 1 or not allowed):
            heapq.heappush(allowed, safest[admitted])
            admitted += 1
        loan = heapq.heappop(allowed)
        if is_open is None or is_open[loan]:
            held += 1
            yield loan


def allocate(needed: Floats, room: Counts, notes: int, caps: Sequence[Cap] = ()) -> Counts:
    """Notes in each loan, given best first: one each, and further rounds only when the loans run out."""
    bought = np.zeros(len(room), dtype=np.int64)
    is_open = room > 0
    left = [np.full(cap.group.max(initial=0) + 1, cap.notes) for cap in caps]
    for cap in caps:
        is_open &= cap.notes > 0

    def buy(loan: int, wanted: int) -> int:
        spare = (int(each[cap.group[loan]]) for cap, each in zip(caps, left, strict=True))
        count = min(wanted, int(room[loan] - bought[loan]), *spare)
        bought[loan] += count
        is_open[loan] = bought[loan] < room[loan]
        for cap, each in zip(caps, left, strict=True):
            each[cap.group[loan]] -= count
            if each[cap.group[loan]] == 0:
                is_open[cap.group == cap.group[loan]] = False
        return count

    for loan in from_scratch(needed, is_open):
        if notes == 0:
            break
        notes -= buy(loan, 1)
    while notes and is_open.any():
        again = np.flatnonzero(is_open).tolist()
        # Under a cap, small steps keep the first loans of a group from taking all of its room.
        step = max(1, min([notes, *(cap.notes for cap in caps)]) // len(again))
        for loan in again:
            if notes and is_open[loan]:
                notes -= buy(loan, min(step, notes))
    return bought
