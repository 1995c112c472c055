"""Spending a number of notes on ranked loans, within each loan's room and within caps on groups of loans."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.tasks.survival.ranking import from_scratch

Counts = NDArray[np.int64]


class Cap(NamedTuple):
    group: Counts  # each loan's group, such as its grade or its state, numbered from 0
    notes: Counts  # the most that each group may hold

    @classmethod
    def even(cls, group: Counts, notes: int) -> "Cap":
        return cls(group, np.full(group.max(initial=0) + 1, notes))


def allocate(needed: Floats, room: Counts, notes: int, caps: Sequence[Cap] = ()) -> Counts:
    """Notes in each loan, given best first. None is left unspent if any allocation within the limits spends it."""
    bought = _greedy(needed, room, notes, caps)
    if len(caps) > 1 and bought.sum() < min(notes, room.sum()):
        # Early picks can use up one cap where only they fit under the other.
        cells = _fullest_cells(bought, room, notes, caps)
        if cells.notes.sum() > bought.sum():
            return _greedy(needed, room, int(cells.notes.sum()), [cells])
    return bought


def _greedy(needed: Floats, room: Counts, notes: int, caps: Sequence[Cap]) -> Counts:
    """One note each, and further rounds only when the loans run out."""
    left = room.tolist()
    groups = [(cap.group.tolist(), cap.notes.tolist()) for cap in caps]

    def spare(loan: int) -> int:
        return min(left[loan], *(each[group[loan]] for group, each in groups)) if groups else left[loan]

    def buy(loans: Iterable[int], step: int) -> None:
        nonlocal notes
        for loan in loans:
            count = min(step, notes, spare(loan))
            left[loan] -= count
            for group, each in groups:
                each[group[loan]] -= count
            notes -= count
            if not notes:
                return

    buy(from_scratch(needed, spare), 1)
    while notes and (again := [loan for loan in range(len(left)) if spare(loan)]):
        # Under a cap, small steps keep the first loans of a group from taking all of its room.
        buy(again, max(1, min([notes, *(int(cap.notes.max()) for cap in caps)]) // len(again)))
    return room - np.array(left)


def _fullest_cells(bought: Counts, room: Counts, notes: int, caps: Sequence[Cap]) -> Cap:
    """The notes for each combination of groups that spend the most, with the fewest taken from those `bought`."""
    groups, cell = np.unique([cap.group for cap in caps], axis=1, return_inverse=True)
    cell, size = cell.ravel(), groups.shape[1]
    held, spare = np.bincount(cell, bought), np.bincount(cell, room - bought)
    best_spare = np.ones(size)
    np.minimum.at(best_spare, cell[room > bought], np.flatnonzero(room > bought) / len(cell))

    members = [
        scipy.sparse.csr_array((np.ones(size), (group, np.arange(size))), (len(cap.notes), size))
        for cap, group in zip(caps, groups, strict=True)
    ]
    sums = scipy.sparse.vstack([*members, np.ones((1, size))])
    limits = np.concatenate([*(cap.notes for cap in caps), [notes]]) - sums @ held
    # One more note takes at most one move for each group, so neither tie-break can outweigh it.
    small = 0.25 / sums.shape[0]
    solved = scipy.optimize.milp(
        np.r_[small * best_spare - 1, np.full(size, 1 + small)],
        integrality=1,
        bounds=(0, np.r_[spare, held]),
        constraints=(scipy.sparse.hstack([sums, -sums]), -np.inf, limits),
        options={"mip_rel_gap": 0},
    )
    added, dropped = solved.x.reshape(2, size)
    return Cap(cell, np.rint(held + added - dropped).astype(np.int64))
