"""The constants and records that the kernels share."""

from typing import Any, NamedTuple

import numpy as np

from ml._kernels.compiling import inline
from ml._kernels.simd import low_half

# A feature's values are coded in one byte. The last code means "missing".
CODES = 256
MISSING = 255
MAX_FEATURES = 65_535
OFFSETS = 2**16  # places within one bin, by which the grower tells its values apart

# Kinds of node. A numeric split sends a row right if (code + kind) % 256 > threshold: adding 1 wraps MISSING to 0.
MISSING_RIGHT, MISSING_LEFT, CATEGORICAL, LEAF = range(4)
FINE = 4  # added to a numeric kind: rows in the threshold's own bin go right if their value is above a fine threshold
SUBSET_BYTES = CODES // 8  # a categorical split has a bit for each code, set if it goes right

# What a row adds to a bin: a number (or one of two classes), a class, an event, or several numbers.
NUMBER, CLASS, EVENT, VECTOR = range(4)
# How a cut is scored from those sums: see `growing.criteria`.
SQUARES, ENTROPY, POISSON = range(3)

# A row being grown on is one vector of four floats, so one instruction adds it to a bin or moves it to a child.
LANES = 4
COUNT, WEIGHT, SUM, ROW = range(LANES)
ROW_MARK = 2.0**52  # added to the row number, which can then be read from the low bits without a conversion
N_EVENTS = ROW  # what the log-rank criterion adds up in that lane instead

BATCH = 8  # features tried in one pass over a node's rows: their codes fill a 64-bit word
CHUNK = 16  # bytes of a row that are read at once, even past its end
SLOT = CODES + 9  # room for one histogram: more than its bins, so that equal codes of two features share no cache set
SMALL_NODE = 28  # up to this many rows, comparing all pairs is quicker than a histogram

# `Workspace.state`: a bit for each lane that is zoomed; whether this node is indexed, and from which position.
ZOOMED, INDEXED, FIRST_POSITION = range(3)


@inline
def row_of(rows: np.ndarray, i: int) -> np.uint32:
    """The row of the table that a node's `i`-th record stands for."""
    return low_half(rows[i, ROW])


class Table(NamedTuple):
    """The training data, shared by all trees and never written to."""

    codes: np.ndarray  # uint8 (rows, features that are not `list_only`), then spare rows if they are under a CHUNK
    code_column: np.ndarray  # per feature: its column of those, or 0
    zoom_span: np.ndarray  # float32 per feature: the most bins in a node that zooms in; 0 if no bin has two values
    offsets: np.ndarray  # uint16 (rows, features with many bins): each value's place within its bin
    offset_column: np.ndarray  # per feature: its column of those, or 0
    categorical: np.ndarray  # bool per feature
    has_missing: np.ndarray  # bool per feature
    target: np.ndarray  # float64 per row: a number, a class, time index * (causes + 1) + event, or a vector's id
    vectors: np.ndarray  # float64 (rows, n_outputs) if y has several columns, else empty
    weight: np.ndarray  # float64 per row
    rows: np.ndarray  # uint32: the rows of positive weight; for events, in order of time
    list_only: np.ndarray  # bool per feature: it has a list and no column
    zero_code: np.ndarray  # per feature: the code of 0, which its list leaves out
    listed_starts: np.ndarray  # where each feature's list begins, then where the last one ends
    listed_rows: np.ndarray  # uint32 per entry of the lists, ascending in each
    listed_codes: np.ndarray
    listed_offsets: np.ndarray

    @property
    def truth(self) -> np.ndarray:
        """y as the estimator read it. Not for kernels."""
        return self.vectors if len(self.vectors) else self.target


class TreeParams(NamedTuple):
    """How to grow a tree, with every fraction already turned into a number."""

    target: int  # NUMBER, CLASS, EVENT or VECTOR
    criterion: int
    n_outputs: int  # classes, causes or the numbers in a vector; 1 for a regression
    max_features: int
    max_depth: int
    max_leaves: int
    min_split: int
    min_leaf: int
    min_events: int
    min_weight_fraction: float
    min_decrease: float
    ccp_alpha: float
    unit: float  # the gain, per unit of weight, of a fall of 1 in the impurity as scikit-learn counts it
    n_draws: int  # size of the bootstrap sample; 0 takes every row once
    balance: bool  # whether to give the classes equal weight within each sample
    origin: float  # subtracted from a numeric target, so that a large offset costs no precision
    scale: float  # then multiplies it, so that no square overflows
    cause_weights: np.ndarray
    monotonic: np.ndarray  # int8 per feature, or empty if none is constrained


class Node(NamedTuple):
    """The node being split: its range of the sample, a child's minimum weight, and the bounds of its value."""

    start: int
    end: int
    min_weight: float
    lower: float
    upper: float


class Split(NamedTuple):
    """The best split found so far. The subset of a categorical one is in the workspace."""

    gain: float  # negative while there is none
    feature: int
    kind: int
    threshold: int
    n_left: int


@inline
def make_split(gain: Any, feature: Any, kind: Any, threshold: Any, n_left: Any) -> Split:
    """A split with fields of the same types, whatever they were worked out from."""
    fields: Any = (np.float64(gain), np.int64(feature), np.int64(kind), np.int64(threshold), np.int64(n_left))
    return Split(*fields)


class Workspace(NamedTuple):
    """One thread's scratch arrays. `histograms` and `occupied` are all zero between uses."""

    random: np.ndarray  # the generator's state
    state: np.ndarray
    draws: np.ndarray  # how often the bootstrap drew each of `Table.rows`
    records: np.ndarray  # (2 * rows, LANES): nodes at even depths use the first half, their children the second
    addends: np.ndarray  # (rows, width): what each of the current node's rows adds to a bin, for events and vectors
    stack: np.ndarray  # (start, end, depth) of each node still to grow
    bounds: np.ndarray  # (lower, upper) of each of those
    features: np.ndarray  # a permutation of the features, shuffled in part at each node
    candidates: np.ndarray  # the features that the current node tries
    constant_until: np.ndarray  # per feature: it is constant in every node still to grow that starts before this row
    positions: np.ndarray  # per row of the table: its place in the node that last indexed it, from FIRST_POSITION on
    totals: np.ndarray  # the sums of the indexed node
    entries: np.ndarray  # those of one feature's list that lie in that node
    one_code: np.ndarray  # (rows, 1): stands in for `Table.codes` while a feature with only a list is gathered
    one_offset: np.ndarray  # and for `Table.offsets`
    gathered: np.ndarray  # the features whose codes are in `words`
    words: np.ndarray  # uint64 per row of the current node: a byte for each of those features
    columns: np.ndarray  # where those features are in the matrix being read
    spans: np.ndarray  # their entries of `Table.zoom_span`
    ends: np.ndarray  # float32: one more than the highest code of each, leaving out MISSING
    keys: np.ndarray  # float32 (rows, BATCH): the code and offset behind each byte of `words` that is zoomed
    histograms: np.ndarray  # (width / LANES, BATCH, SLOT, LANES)
    occupied: np.ndarray  # (BATCH, CODES): 255 for each bin that holds a row
    bins: np.ndarray  # one feature's occupied bins, in the order in which they are cut
    left: np.ndarray  # (bins, width): the sums up to and including each of those
    gains: np.ndarray  # the gain of cutting after each of those
    categories: np.ndarray  # (CODES, width): the sums of each category, while they are being sorted
    subset: np.ndarray  # the best categorical split
    label_weights: np.ndarray  # a weight for each class or kind of event
    small_rows: np.ndarray  # float32 (SMALL_NODE, 2): weight and weighted target
    small_codes: np.ndarray  # float32 (SMALL_NODE, BATCH)
    small_best: np.ndarray  # float32 (2, BATCH): gain and code of each lane's best cut
    small_features: np.ndarray  # the feature that each lane tries: twice if it has missing values
    small_kinds: np.ndarray  # float32: the side to which that lane sends them
    small_signs: np.ndarray  # float32: its monotonic constraint


class TreeArrays(NamedTuple):
    """Trees as the grower writes them and as they are saved: node after node, each before its left then right subtree.

    That order implies the links, so batches of trees join by concatenation and no saved index can point astray.
    """

    kind: np.ndarray  # per node
    feature: np.ndarray  # per split
    threshold: np.ndarray  # per split
    subset: np.ndarray  # SUBSET_BYTES per categorical split
    weight: np.ndarray  # per leaf
    mean: np.ndarray  # per leaf, a number or a vector; for classes and events there is a tally of its labels instead:
    tally_size: np.ndarray  # per leaf
    tally_label: np.ndarray  # per entry, ascending in time for events
    tally_weight: np.ndarray  # per entry
    fine_threshold: np.ndarray = np.empty(0, np.float32)  # per FINE split; from the grower, two rows that it parts
