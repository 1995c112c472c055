"""scikit-learn's trees in place of ours, on the same codes and bootstrap samples: a check of the grower alone."""

from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ml.layout import GINI, LEAF, MISSING, Grown, Rules, Table
from ml.pruning import keep_best_splits
from ml.sampling import bootstrap
from ml.trees import join


def grow(table: Table, rules: Rules, seeds: np.ndarray, stop: np.ndarray, classify: bool) -> tuple[Grown, np.ndarray]:
    """Like `ml.growing.grow`."""
    codes, target = table.codes[table.rows], table.target[table.rows]
    X = np.where(codes == MISSING, np.float32(np.nan), codes)
    draws = np.empty(len(X), np.uint32)
    grown, gains = [], []
    for seed in seeds:
        bootstrap(np.array([seed]), rules.n_draws, draws)
        weight = draws * table.weight[table.rows]
        if rules.balance:
            labels = target.astype(np.intp)
            weight *= len(X) / (rules.n_outputs * np.maximum(np.bincount(labels, draws), 1)[labels])
        min_decrease = rules.min_decrease / rules.scale**2
        tree = (DecisionTreeClassifier if classify else DecisionTreeRegressor)(
            max_features=rules.max_features,
            max_depth=rules.max_depth,
            min_samples_split=rules.min_split,
            min_samples_leaf=rules.min_leaf,
            min_weight_fraction_leaf=rules.min_weight_fraction,
            min_impurity_decrease=2 * min_decrease if classify and rules.criterion != GINI else min_decrease,
            random_state=int(seed) % 2**32,
        ).fit(X, target, weight)
        whole, split_gains = _convert(tree, rules, classify), _split_gains(tree.tree_)
        if len(whole.weight) > rules.max_leaves:
            whole, split_gains = keep_best_splits(whole, split_gains, rules.max_leaves)
        grown.append(whole)
        gains.append(np.bincount(whole.feature, split_gains, X.shape[1]))
        if stop[0]:
            break
    return join(grown), np.array(gains)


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
