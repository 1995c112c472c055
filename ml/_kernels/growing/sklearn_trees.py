"""scikit-learn's trees in place of ours, on the same bins, offsets and bootstrap samples.

They are a check of the grower, and they serve the few options that it lacks.
"""

from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ml._kernels.growing.pruning import choose_splits, cut_back, grow_one_by_one
from ml._kernels.layout import CLASS, FINE, LEAF, MISSING, OFFSETS, Table, TreeArrays, TreeParams
from ml._kernels.sampling import count_draws


class ScikitGrower:
    """Stands in for `depth_first.Grower`. `options` are the parameters of its trees that `TreeParams` lacks."""

    def __init__(
        self, table: Table, params: TreeParams, max_trees: int, classify: bool, options: dict[str, Any]
    ) -> None:
        self.params, self.classify, self.options = params, classify, options
        self.rows, self.target, self.weight = table.rows, table.target[table.rows], table.weight[table.rows]
        self.X = _keys(table)[table.rows]
        self.distinct = {k: np.unique(self.X[:, k], return_index=True) for k in np.flatnonzero(table.zoom_span)}

    def grow(self, seeds: np.ndarray, stop: np.ndarray) -> tuple[TreeArrays, np.ndarray]:
        gains = np.zeros((len(seeds), self.X.shape[1]))
        return grow_one_by_one(self.grow_one, seeds, stop, gains), gains

    def grow_one(self, seed: np.uint64, stop: np.ndarray) -> tuple[TreeArrays, np.ndarray]:
        estimator = self._fit(seed)
        nodes, is_split = estimator.tree_, estimator.tree_.children_left >= 0
        impurity = nodes.impurity * nodes.weighted_n_node_samples * self.params.unit
        gains = (impurity - impurity[nodes.children_left] - impurity[nodes.children_right])[is_split]
        tree = self._convert(estimator, is_split)
        reached, kept = choose_splits(tree, gains, self.params)
        if reached.all():
            return tree, gains
        tree, gains = cut_back(tree, gains, reached, kept)
        if estimator.criterion == "absolute_error" or estimator.monotonic_cst is not None:  # a value is then no mean
            tree = tree._replace(mean=self._numbers(estimator, reached & ~kept))
        return tree, gains

    def _fit(self, seed: np.uint64) -> Any:
        params = self.params
        draws = count_draws(seed, params.n_draws, None, len(self.X))
        weight = draws * self.weight
        if params.balance:
            labels = self.target.astype(np.intp)
            weight *= len(labels) / (params.n_outputs * np.maximum(np.bincount(labels, draws), 1)[labels])
        return (DecisionTreeClassifier if self.classify else DecisionTreeRegressor)(
            max_features=params.max_features,
            max_depth=params.max_depth,
            min_samples_split=params.min_split,
            min_samples_leaf=params.min_leaf,
            min_weight_fraction_leaf=params.min_weight_fraction,
            min_impurity_decrease=params.min_decrease,
            random_state=int(seed) % 2**32,
            **self.options,
        ).fit(self.X, self.target, weight)

    def _numbers(self, estimator: Any, nodes: np.ndarray) -> np.ndarray:
        """What some nodes predict: a number, or the chance of the second of two classes."""
        values = estimator.tree_.value[nodes, 0]
        return values @ estimator.classes_ if self.classify else values[:, 0]

    def _convert(self, estimator: Any, is_split: np.ndarray) -> TreeArrays:
        """scikit-learn numbers the nodes of a depth-first tree in the order that we save them."""
        tree, none = estimator.tree_, np.empty(0, np.uint8)
        kind = np.where(is_split, tree.missing_go_to_left, LEAF).astype(np.uint8)
        feature, cut = tree.feature[is_split], np.minimum(tree.threshold[is_split], MISSING * OFFSETS - 1)
        threshold, pairs = np.minimum(cut // OFFSETS, MISSING - 1), np.full(len(cut), -1)
        for k, (keys, firsts) in self.distinct.items():
            splits = np.flatnonzero((feature == k) & (cut < np.nanmax(keys)))
            above = np.searchsorted(keys, cut[splits], side="right")
            threshold[splits] = keys[above - 1] // OFFSETS
            shared = keys[above] // OFFSETS == threshold[splits]
            rows = self.rows[firsts].astype(np.int64)
            pairs[splits[shared]] = (rows[above - 1] << 32 | rows[above])[shared]
        threshold = threshold.astype(np.uint8) + kind[is_split]
        kind[np.flatnonzero(is_split)[pairs >= 0]] |= FINE
        weight = tree.weighted_n_node_samples[~is_split]
        arrays = TreeArrays(
            kind=kind,
            feature=feature.astype(np.uint16),
            threshold=threshold,
            subset=none,
            weight=weight,
            mean=np.empty(0),
            tally_size=none,
            tally_label=none,
            tally_weight=none,
            fine_threshold=pairs[pairs >= 0],
        )
        if self.params.target != CLASS:
            return arrays._replace(mean=self._numbers(estimator, ~is_split))
        values = tree.value[~is_split, 0]
        leaf, column = np.nonzero(values)
        sizes, labels = np.bincount(leaf).astype(np.uint32), estimator.classes_[column].astype(np.uint32)
        return arrays._replace(tally_size=sizes, tally_label=labels, tally_weight=values[leaf, column] * weight[leaf])


def _keys(table: Table) -> np.ndarray:
    """Whole numbers in the order of X's values, and NaN where those are missing."""
    keys = np.tile(table.zero_code * np.float32(OFFSETS), (len(table.target), 1))
    features = np.repeat(np.arange(keys.shape[1]), np.diff(table.listed_starts))
    keys[table.listed_rows, features] = table.listed_codes * np.float32(OFFSETS) + table.listed_offsets
    keys[:, ~table.list_only] = table.codes[: len(keys)] * np.float32(OFFSETS)
    ranked = (table.zoom_span > 0) & ~table.list_only
    keys[:, ranked] += table.offsets[:, table.offset_column[ranked]]
    keys[keys == MISSING * OFFSETS] = np.nan
    return keys
