"""Several ensembles as one, whose raw score is their weighted sum.

Models fitted on different rows cut a feature at different places. Their cuts are united, but a column holds only 254.
A model whose cuts no longer fit reads a copy of the feature, with bins of its own. Models that were fitted with the
same `bins_from` never need one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ml._kernels.binning import Bins
from ml._kernels.boosting.scoring import last_left_codes, used_edges
from ml._kernels.layout import CATEGORICAL, CODES, MAX_FEATURES, MISSING, SUBSET_BYTES, TreeArrays
from ml._kernels.trees import Trees, join
from ml.boosting.ensemble import Ensemble


@dataclass
class _Column:
    feature: int
    categorical: bool
    edges: np.ndarray

    def absorb(self, categorical: bool, edges: np.ndarray) -> bool:
        united = np.union1d(self.edges, edges)
        if (len(self.edges) and categorical != self.categorical) or len(united) > MISSING - (not categorical):
            return False
        self.categorical, self.edges = categorical, united
        return True


def merge(ensembles: Sequence[Ensemble], weights: Sequence[float] | np.ndarray) -> Ensemble:
    """One ensemble whose raw score and contributions are the weighted sums of theirs, to seven digits.

    They must have been fitted on the same columns of numbers, with the same classes. Weights may not be negative, so a
    monotonic constraint that all of them keep is kept. An ensemble of weight 0 is left out.
    """
    weights = np.asarray(weights, np.float64)
    if weights.shape != (len(ensembles),) or not np.isfinite(weights).all() or (weights < 0).any() or not weights.any():
        raise ValueError(f"weights must be {len(ensembles)} numbers, none negative and not all zero, but is {weights}.")
    if len({(each.n_features_in_, len(each.trees)) for each in ensembles}) > 1:
        raise ValueError("Only ensembles with the same features and classes can be merged.")
    parts = [(each, weight) for each, weight in zip(ensembles, weights, strict=True) if weight]
    n_features = ensembles[0].n_features_in_
    columns = [_Column(feature, False, np.empty(0, np.float32)) for feature in range(n_features)]
    places = [_place(each, columns) for each, _ in parts]
    if len(columns) > MAX_FEATURES:
        raise ValueError("These ensembles have too many different cuts to merge. Fit them with the same bins_from.")
    edges = np.full((len(columns), CODES), np.inf, np.float32)
    for row, column in zip(edges, columns, strict=True):
        row[: len(column.edges)] = column.edges
    bins = Bins(edges, np.array([column.categorical for column in columns]))
    moved = [
        [_move(trees.arrays, each.bins, bins, place, weight) for trees in each.trees]
        for (each, weight), place in zip(parts, places, strict=True)
    ]
    trees = [Trees(join(list(output)), len(columns)) for output in zip(*moved, strict=True)]
    baseline = np.sum([weight * each.baseline for each, weight in parts], axis=0)
    return Ensemble(bins, trees, baseline, np.array([column.feature for column in columns[n_features:]], np.intp))


def _place(ensemble: Ensemble, columns: list[_Column]) -> np.ndarray:
    """Find each of an ensemble's columns one with room for the edges that it uses."""
    bins, used = ensemble.bins, used_edges(ensemble.bins, ensemble.trees)
    places = np.zeros(len(used), np.uint16)
    for old in np.flatnonzero(used.any(axis=1)):
        feature, categorical = ensemble.sources[old], bool(bins.categorical[old])
        edges = bins.edges[old, used[old] & np.isfinite(bins.edges[old])]
        copies = (at for at in range(ensemble.n_features_in_, len(columns)) if columns[at].feature == feature)
        place = next((at for at in (feature, *copies) if columns[at].absorb(categorical, edges)), len(columns))
        if place == len(columns):
            columns.append(_Column(feature, categorical, edges))
        places[old] = place
    return places


def _move(arrays: TreeArrays, old: Bins, new: Bins, places: np.ndarray, weight: float) -> TreeArrays:
    """The same trees in the new bins, with their values weighted."""
    (kinds, cuts), thresholds = last_left_codes(arrays), arrays.threshold.copy()
    subsets = np.unpackbits(arrays.subset.reshape(-1, SUBSET_BYTES), axis=1, bitorder="little")
    for feature in np.unique(arrays.feature):
        own, before, after = arrays.feature == feature, old.edges[feature], new.edges[places[feature]]
        if old.categorical[feature]:  # a category that this ensemble never saw stays missing to it
            codes = np.searchsorted(before, after)
            codes = np.where(np.isfinite(after) & (before[codes] == after), codes, MISSING)
            subsets[own[kinds == CATEGORICAL]] = subsets[own[kinds == CATEGORICAL]][:, codes]
        else:
            thresholds[own] = np.searchsorted(after, before[cuts[own]]) + kinds[own]
    subset = np.packbits(subsets, axis=1, bitorder="little").ravel()
    values = weight * arrays.mean
    with np.errstate(over="ignore", under="ignore"):
        rounded = values.astype(np.float32).astype(np.float64)  # half the size when saved, and still in order
    values = rounded if np.allclose(rounded, values, rtol=1e-7, atol=0) else values
    return arrays._replace(feature=places[arrays.feature], threshold=thresholds, subset=subset, mean=values)
