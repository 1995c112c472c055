"""scikit-learn's trees in place of ours, on the same codes and bootstrap samples.

They are a check of the grower, and they serve the few options that it lacks.
"""

from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ml._kernels.growing.pruning import choose_splits, cut_back, grow_one_by_one
from ml._kernels.layout import CLASS, LEAF, MISSING, Table, TreeArrays, TreeParams
from ml._kernels.sampling import count_draws


class ScikitGrower:
    """Stands in for `depth_first.Grower`. `options` are the parameters of its trees that `TreeParams` lacks."""

    def __init__(
        self, table: Table, params: TreeParams, max_trees: int, classify: bool, options: dict[str, Any]
    ) -> None:
        self.params, self.classify, self.options = params, classify, options
        codes, self.target, self.weight = table.codes[table.rows], table.target[table.rows], table.weight[table.rows]
        self.X = np.where(codes == MISSING, np.float32(np.nan), codes)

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
        threshold = np.minimum(tree.threshold[is_split], MISSING - 1).astype(np.uint8) + kind[is_split]
        weight = tree.weighted_n_node_samples[~is_split]
        shape = (kind, tree.feature[is_split].astype(np.uint16), threshold, none, weight)
        if self.params.target != CLASS:
            return TreeArrays(*shape, self._numbers(estimator, ~is_split), none, none, none)
        values = tree.value[~is_split, 0]
        leaf, column = np.nonzero(values)
        sizes, labels = np.bincount(leaf).astype(np.uint32), estimator.classes_[column].astype(np.uint32)
        return TreeArrays(*shape, np.empty(0), sizes, labels, values[leaf, column] * weight[leaf])
