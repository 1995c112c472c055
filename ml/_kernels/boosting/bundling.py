"""Laying out the codes for boosting: in panels of eight columns, where a column may be a bundle of several features.

Neighbouring features with few values, such as the indicators of a one-hot encoding, seldom take more than 256
combinations between them. One byte then names the combination, a row is added to one bin instead of many, and each
member's bins are sums of the bundle's. Nothing is lost: the trees are those that the features would give apart.
"""

from collections.abc import Callable

import numpy as np

from ml._kernels.boosting.layout import CUTS, FEATURE, NONE, PANEL, Table
from ml._kernels.compiling import kernel
from ml._kernels.layout import CODES, MISSING

Encoder = Callable[[slice, np.ndarray], None]  # writes some features' codes to an array of (features, rows)

ENCODED_AT_ONCE = 500_000  # values
MIN_ENCODED_FEATURES = 16  # a cache line of each row of X
MAX_BUNDLED_BINS = 64
ROWS_PER_ENTRY = 16  # a split adds about this fraction of the rows to a column: what a new member may cost instead


class _Column:
    """One feature, or a bundle that grows by a feature at a time."""

    def __init__(self, codes: np.ndarray, feature: int) -> None:
        self.codes, self.members = codes, [feature]
        self.commonest: list[np.intp] = []  # per member of a bundle, its code in most combinations
        self._steps: list[np.ndarray] = []  # for each new combination: the one before, and the new member's code
        self._entries, self._n_entries = np.empty(0, np.intp), 0  # per combination, members with another code

    def absorb(self, feature: int, pairs: np.ndarray, joint: np.ndarray) -> bool:
        """Add a feature, unless its bins would cost more to unbundle than to fill."""
        commonest = np.bincount(pairs[1]).argmax()
        if not self._steps:
            self.commonest = [np.bincount(pairs[0]).argmax()]
            self._entries = (np.arange(CODES) != self.commonest[0]).astype(np.intp)
        entries = self._entries.take(pairs[0]) + (pairs[1] != commonest)
        n_entries = int(entries.sum())
        if (n_entries - self._n_entries) * ROWS_PER_ENTRY > len(joint):
            return False
        self.codes[:], self._entries, self._n_entries = joint, entries, n_entries
        self.members.append(feature)
        self.commonest.append(commonest)
        self._steps.append(pairs.copy())
        return True

    def decode(self) -> np.ndarray:
        """Each member's code in each combination."""
        combinations, rows = np.arange(self._steps[-1].shape[1] if self._steps else CODES, dtype=np.uint8), []
        for pairs in reversed(self._steps):
            combinations, codes = pairs.take(combinations, axis=1)
            rows.append(codes)
        return np.array([combinations, *reversed(rows)])


@kernel
def transpose(codes: np.ndarray, by_feature: np.ndarray, first: int) -> None:
    """Copy a few features' codes to their rows of `by_feature`, from the place `first` on."""
    for feature in range(codes.shape[1]):
        places = by_feature[feature][first:]
        for row in range(len(codes)):
            places[row] = codes[row, feature]


@kernel
def _combine(first: np.ndarray, second: np.ndarray, seen: np.ndarray, pairs: np.ndarray, joint: np.ndarray) -> int:
    """Number the pairs of codes that occur, and return how many: 0 if a byte cannot hold them. `seen` stays zero."""
    n_pairs, fits = 0, True
    for row in range(len(first)):
        if not seen[second[row], first[row]]:
            fits = n_pairs < CODES
            if not fits:
                break
            pairs[0, n_pairs], pairs[1, n_pairs] = first[row], second[row]
            n_pairs += 1
            seen[second[row], first[row]] = n_pairs
        joint[row] = seen[second[row], first[row]] - 1
    for pair in range(n_pairs):
        seen[pairs[1, pair], pairs[0, pair]] = 0
    return n_pairs * fits


@kernel
def _interleave(codes: np.ndarray, place: int, width: int, panel: np.ndarray) -> None:
    for row in range(len(codes)):
        panel[np.uintp(row * width + place)] = codes[row]


def _bundle(encode: Encoder, n_bins: np.ndarray, room: np.ndarray) -> list[_Column]:
    """Each feature with few bins joins the last bundle if it fits and is worth it. The columns end up first in `room`.

    Features are encoded a few at a time, so a wide table of indicators never takes a byte for every value.
    """
    seen, pairs = np.zeros((CODES, CODES), np.uint16), np.empty((2, CODES), np.uint8)
    joint = np.empty(room.shape[1], np.uint8)
    step = max(MIN_ENCODED_FEATURES, ENCODED_AT_ONCE // room.shape[1])
    columns: list[_Column] = []
    last = None
    for feature in range(len(n_bins)):
        if feature % step == 0:
            encoded = room[len(columns) :][: min(step, len(n_bins) - feature)]
            encode(slice(feature, feature + step), encoded)
        codes, few = encoded[feature % step], n_bins[feature] <= MAX_BUNDLED_BINS
        n_pairs = _combine(last.codes, codes, seen, pairs, joint) if few and last else 0
        if not (last and n_pairs and last.absorb(feature, pairs[:, :n_pairs], joint)):
            room[len(columns)] = codes
            columns.append(_Column(room[len(columns)], feature))
            last = columns[-1] if few else last
    return columns


def make_table(
    encode: Encoder, n_rows: int, n_bins: np.ndarray, categorical: np.ndarray, directions: np.ndarray
) -> Table:
    room = np.zeros((len(n_bins), n_rows), np.uint8)  # the pages that are never written take no memory
    columns = _bundle(encode, n_bins, room)
    n_panels = -(-len(columns) // PANEL)
    n_panels += n_panels in (3, 5)  # which two threads could not share evenly
    width = -(-len(columns) // n_panels)
    panels, decode = np.zeros((n_panels, n_rows * width + PANEL), np.uint8), np.zeros((len(n_bins), CODES), np.uint8)
    features = np.zeros(len(n_bins), FEATURE)
    features["n_bins"], features["categorical"], features["direction"] = n_bins, categorical, directions
    features["first_list"] = NONE
    sizes, lists, n_lists = [np.zeros(1, np.intp)], [np.empty(0, np.intp)], 0
    for number, column in enumerate(columns):
        place, panel = divmod(number, n_panels)
        _interleave(column.codes, place, width, panels[panel])
        for name, value in [("column", number), ("panel", panel), ("place", place)]:
            features[name][column.members] = value
        own = column.decode()
        decode[column.members, : own.shape[1]] = own
        if len(column.members) > 1:
            widths = n_bins[column.members] + 1  # the last list is for missing values
            firsts = np.cumsum(widths) - widths
            member, combination = np.nonzero(own != np.array(column.commonest)[:, None])
            codes = own[member, combination]
            owners = firsts[member] + np.where(codes == MISSING, widths[member] - 1, codes)
            sizes.append(np.bincount(owners, minlength=widths.sum()))
            lists.append(combination[np.argsort(owners, kind="stable")])
            features["first_list"][column.members] = n_lists + firsts
            features["commonest"][column.members] = column.commonest
            n_lists += widths.sum()
    members = np.argsort(features["panel"], kind="stable").astype(np.uint32)
    n_blocks = -(-n_bins[members] // CUTS)
    features["first_block"][members] = np.cumsum(n_blocks) - n_blocks
    panel_starts = np.searchsorted(features["panel"][members], np.arange(n_panels + 1))
    list_starts = np.cumsum(np.concatenate(sizes)).astype(np.uint32)
    return Table(
        panels=panels,
        width=width,
        columns=room[: len(columns)],
        features=features,
        members=members,
        panel_starts=panel_starts,
        decode=decode,
        list_starts=list_starts,
        lists=np.concatenate(lists).astype(np.uint8),
    )
