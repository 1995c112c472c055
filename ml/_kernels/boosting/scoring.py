"""Raw scores from boosted trees. This compiles none of the kernels that grow them.

Trees that test one column alone are added up beforehand, into a table with a value for each of its codes. The others
go to the forests' predictor; or for a few rows to one kernel that does everything, since then the calls cost the most.
Both ways add the same numbers in the same order, so a row's score does not depend on the rows that come with it.
"""

import numpy as np

from ml._kernels.binning import INFINITE, Bins, code_of
from ml._kernels.compiling import cached, inline, kernel
from ml._kernels.layout import CATEGORICAL, CODES, LEAF, SUBSET_BYTES, TreeArrays
from ml._kernels.predicting import inference
from ml._kernels.predicting.walking import N_REGISTERS, PLACE, REACHED, goes_right, walk
from ml._kernels.trees import NODE, Trees, join

FEW_WALKS = 20_000  # rows times trees and columns, up to which one kernel does everything


def select(trees: Trees, kept: np.ndarray) -> TreeArrays:
    """Some of the trees, by a mask."""
    arrays, n_leaves = trees.arrays, np.diff(trees.first_leaves)
    nodes, splits, leaves = (np.repeat(kept, sizes) for sizes in (2 * n_leaves - 1, n_leaves - 1, n_leaves))
    return arrays._replace(
        kind=arrays.kind[nodes],
        feature=arrays.feature[splits],
        threshold=arrays.threshold[splits],
        subset=arrays.subset[np.repeat(nodes[arrays.kind == CATEGORICAL], SUBSET_BYTES)],
        weight=arrays.weight[leaves],
        mean=arrays.mean[leaves],
    )


def last_left_codes(arrays: TreeArrays) -> tuple[np.ndarray, np.ndarray]:
    """Each split's kind, and for a numeric one the last code that goes left."""
    kinds = arrays.kind[arrays.kind != LEAF]
    return kinds, arrays.threshold - kinds * (kinds != CATEGORICAL)


def used_edges(bins: Bins, outputs: list[Trees]) -> np.ndarray:
    """A mask of the edges at which some tree cuts. It has all those of a categorical column that some tree splits."""
    used = np.zeros(bins.edges.shape, bool)
    for trees in outputs:
        used[trees.arrays.feature, last_left_codes(trees.arrays)[1]] = True
    used[bins.categorical & used.any(axis=1)] = True
    return used


def _prune(bins: Bins, outputs: list[Trees]) -> tuple[Bins, list[Trees]]:
    """The same trees on only the edges that they use, among which values are found sooner."""
    used = used_edges(bins, outputs)
    places, pruned = np.cumsum(used, axis=1, dtype=np.uint8) - used, []
    for trees in outputs:
        kinds, codes = last_left_codes(trees.arrays)
        thresholds = places[trees.arrays.feature, codes] + kinds * (kinds != CATEGORICAL)
        pruned.append(Trees(trees.arrays._replace(threshold=thresholds), trees.n_features))
    return Bins(np.sort(np.where(used, bins.edges, np.inf)), bins.categorical), pruned


class Scorer:
    """`sources` gives the column of X behind each of the bins' columns. Codes must come from its own `bins`."""

    def __init__(self, bins: Bins, sources: np.ndarray, outputs: list[Trees], baseline: np.ndarray) -> None:
        bins, outputs = _prune(bins, outputs)
        self.bins, self._baseline, self._walked = bins, baseline, dict[int, Trees]()
        tables, owners = [], []
        for output, trees in enumerate(outputs):
            columns = trees.nodes["feature"][trees.roots]
            strays = trees.nodes["feature"] != np.repeat(columns, 2 * np.diff(trees.first_leaves) - 1)
            walked = np.logical_or.reduceat(strays & (trees.nodes["kind"] != LEAF), trees.roots.astype(np.intp))
            if walked.any():
                self._walked[output] = trees if walked.all() else Trees(select(trees, walked), trees.n_features)
            tabled, places = np.unique(columns[~walked], return_inverse=True)
            tables.append(np.zeros((len(tabled), CODES)))
            _tabulate(
                trees.nodes, trees.roots[~walked], trees.numbers, trees.subsets, trees.arrays.mean, places, tables[-1]
            )
            owners += [(output, column) for column in tabled]
        self._tables = np.concatenate(tables), np.array(owners, np.uint32).reshape(-1, 2)

        parts = list(self._walked.values())
        joined = Trees(join([each.arrays for each in parts]), len(sources)) if len(parts) > 1 else (parts or outputs)[0]
        ends = np.cumsum([len(self._walked.get(output, ())) for output in range(len(outputs))])
        self.max_few = FEW_WALKS // (ends[-1] + len(sources))
        # Words are quicker to pass than records. The scratch is shared, since its kernel holds the GIL.
        forest = (joined.nodes.view(np.uint64), joined.roots[: ends[-1]], joined.numbers, joined.subsets)
        scratch = (np.empty((1, len(sources)), np.uint8), np.zeros((N_REGISTERS, ends[-1]), np.uint32))
        encoding = (bins.edges, bins.signposts, np.where(bins.categorical, ~sources, sources))
        self._model = (*encoding, *self._tables, *forest, joined.arrays.mean, ends, baseline, *scratch)

    def score_few(self, X: np.ndarray) -> np.ndarray:
        """(rows, outputs), for a C-ordered float32 matrix."""
        raw = np.empty((len(X), len(self._baseline)))
        if _score_few(*self._model, X if X.flags.writeable else X.copy(), raw):  # one kind of array: one compilation
            raise ValueError(INFINITE)
        return raw

    def score_codes(self, codes: np.ndarray, n_threads: int) -> np.ndarray:
        """(rows, outputs)"""
        raw = np.tile(self._baseline, (len(codes), 1))
        _add_all_tables(*self._tables, codes, raw)
        for output, trees in self._walked.items():
            means = inference.average(trees, inference.Leaves(trees.arrays.mean), codes, n_threads)
            raw[:, output] += means[:, 0] * len(trees)
        return raw


@kernel
def softmax(raw: np.ndarray) -> None:
    """Turn each row's scores into probabilities, in place. NumPy's calls would be half the time of one row."""
    for row in range(len(raw)):
        top, total = -np.inf, 0.0
        for output in range(raw.shape[1]):
            top = max(top, raw[row, output])
        for output in range(raw.shape[1]):
            raw[row, output] = np.exp(raw[row, output] - top)
            total += raw[row, output]
        for output in range(raw.shape[1]):
            raw[row, output] /= total


@kernel
def _tabulate(
    nodes: np.ndarray,
    roots: np.ndarray,
    numbers: np.ndarray,
    subsets: np.ndarray,
    values: np.ndarray,
    places: np.ndarray,
    tables: np.ndarray,
) -> None:
    for tree in range(len(roots)):
        for code in range(CODES):
            place = roots[tree]
            while nodes[place].child != place:
                place = np.uint32(nodes[place].child + goes_right(nodes, numbers, subsets, place, code))
            tables[places[tree], code] += values[numbers[place]]


@inline
def _add_tables(tables: np.ndarray, owners: np.ndarray, codes: np.ndarray, raw: np.ndarray) -> None:
    for table in range(len(tables)):
        output, column = owners[table, 0], owners[table, 1]
        for row in range(len(codes)):
            raw[row, output] += tables[table, codes[row, column]]


@kernel
def _add_all_tables(tables: np.ndarray, owners: np.ndarray, codes: np.ndarray, raw: np.ndarray) -> None:
    for first in range(0, len(codes), 64):
        _add_tables(tables, owners, codes[first : first + 64], raw[first : first + 64])


@cached(error_model="numpy", _nrt=False, no_cfunc_wrapper=True)
def _score_few(
    edges: np.ndarray,
    signposts: np.ndarray,
    sources: np.ndarray,
    tables: np.ndarray,
    owners: np.ndarray,
    words: np.ndarray,
    roots: np.ndarray,
    numbers: np.ndarray,
    subsets: np.ndarray,
    values: np.ndarray,
    ends: np.ndarray,
    baseline: np.ndarray,
    codes: np.ndarray,
    registers: np.ndarray,
    X: np.ndarray,
    raw: np.ndarray,
) -> bool:
    """Whether a value is infinite. A categorical column's source has its bits inverted."""
    infinite, nodes = False, words.view(NODE)
    for row in range(len(X)):
        for column, source in enumerate(sources):
            value = X[row, max(source, ~source)]
            codes[0, column] = code_of(edges, signposts, column, source < 0, value)
            infinite |= abs(value) == np.inf
        for output in range(len(baseline)):
            raw[row, output] = baseline[output]
        _add_tables(tables, owners, codes, raw[row:])
        for tree in range(len(roots)):
            registers[PLACE, tree] = roots[tree]
        walk(nodes, numbers, subsets, codes, X[:0], registers, len(roots))
        first = 0
        for output, end in enumerate(ends):
            total = 0.0
            for tree in range(np.uint32(first), np.uint32(end)):
                total += values[numbers[registers[REACHED, tree]]]
            if end > first:
                raw[row, output] += total / (end - first) * (end - first)
            first = end
    return infinite
