"""scikit-learn's trees in place of ours, on the same codes and bootstrap samples: a check of the grower alone."""

from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ml.layout import GINI, LEAF, MISSING, Grown, Rules, Table
from ml.pruning import keep_best_splits
from ml.sampling import count_draws
from ml.trees import join


class ScikitGrower:
    """Stands in for `ml.growing.Grower`."""

    def __init__(self, table: Table, rules: Rules, most_trees: int, classify: bool) -> None:
        self.rules, self.classify = rules, classify
        codes, self.target, self.weight = table.codes[table.rows], table.target[table.rows], table.weight[table.rows]
        self.X = np.where(codes == MISSING, np.float32(np.nan), codes)

    def grow(self, seeds: np.ndarray, stop: np.ndarray) -> tuple[Grown, np.ndarray]:
        trees, gains = [], []
        for seed in seeds:
            estimator = self._fit(seed)
            tree, split_gains = _convert(estimator, self.rules, self.classify), _split_gains(estimator.tree_)
            if len(tree.weight) > self.rules.max_leaves:
                tree, split_gains = keep_best_splits(tree, split_gains, self.rules.max_leaves)
            trees.append(tree)
            gains.append(np.bincount(tree.feature, split_gains, self.X.shape[1]))
            if stop[0]:
                break
        return join(trees), np.array(gains)

    def _fit(self, seed: np.uint64) -> Any:
        rules = self.rules
        draws = count_draws(seed, rules.n_draws, None, len(self.X))
        weight = draws * self.weight
        if rules.balance:
            labels = self.target.astype(np.intp)
            weight *= len(labels) / (rules.n_outputs * np.maximum(np.bincount(labels, draws), 1)[labels])
        two_classes = self.classify and rules.criterion != GINI  # our rules then hold the variance, half the Gini
        return (DecisionTreeClassifier if self.classify else DecisionTreeRegressor)(
            max_features=rules.max_features,
            max_depth=rules.max_depth,
            min_samples_split=rules.min_split,
            min_samples_leaf=rules.min_leaf,
            min_weight_fraction_leaf=rules.min_weight_fraction,
            min_impurity_decrease=rules.min_decrease / rules.scale**2 * (2 if two_classes else 1),
            random_state=int(seed) % 2**32,
        ).fit(self.X, self.target, weight)


def _split_gains(tree: Any) -> np.ndarray:
    impurity = tree.impurity * tree.weighted_n_node_samples
    return (impurity - impurity[tree.children_left] - impurity[tree.children_right])[tree.children_left >= 0]


def _convert(estimator: Any, rules: Rules, classify: bool) -> Grown:
    """scikit-learn numbers the nodes of a depth-first tree in the order that we save them."""
    tree = estimator.tree_
    is_leaf = tree.children_left < 0
    kind = np.where(is_leaf, LEAF, tree.missing_go_to_left).astype(np.uint8)
    threshold = np.minimum(tree.threshold[~is_leaf], MISSING - 1).astype(np.uint8) + kind[~is_leaf]
    weight, values = tree.weighted_n_node_samples[is_leaf], tree.value[is_leaf, 0]
    none = np.empty(0, np.uint8)
    shape = (kind, tree.feature[~is_leaf].astype(np.uint16), threshold, none, weight)
    if rules.criterion != GINI:
        return Grown(*shape, values @ estimator.classes_ if classify else values[:, 0], none, none, none)
    leaf, column = np.nonzero(values)
    sizes, labels = np.bincount(leaf).astype(np.uint32), estimator.classes_[column].astype(np.uint32)
    return Grown(*shape, np.empty(0), sizes, labels, values[leaf, column] * weight[leaf])
