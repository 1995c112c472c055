"""Our fitted trees as scikit-learn's, for the tools that take no others: `plot_tree`, `export_text`, shap.

scikit-learn has no public way to build a tree, so the nodes go in as they would from its own pickle.
"""

from copy import copy
from typing import Any

import numpy as np
from scipy.special import entr
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from ml._base.model import TreeModel
from ml._kernels.layout import LEAF, MISSING_LEFT

NO_CHILD, UNDEFINED = -1, -2


class Exportable(TreeModel):
    """A classifier or regressor, whose namesake in scikit-learn can hold the same trees."""

    def to_sklearn(self) -> Any:
        """A fitted scikit-learn estimator with the same trees, and so the same predictions.

        Leaves keep no count of rows and no spread, so a node's `n_node_samples` is its rounded weight, and a
        regressor's `impurity` is NaN.
        """
        from sklearn import ensemble, tree

        check_is_fitted(self)
        if self._bins.categorical.any():
            raise ValueError("scikit-learn's trees cannot split categories: one-hot encode them, or use describe_tree.")
        task = "Classifier" if is_classifier(self) else "Regressor"
        single, forest = getattr(tree, f"DecisionTree{task}"), getattr(ensemble, f"RandomForest{task}")
        blank = single().fit(np.zeros((1, self.n_features_in_)), [0])  # has whatever else this version's trees need
        if not hasattr(self, "estimators_"):
            return _namesake(self, blank, tree_=_nodes(self, blank.tree_))
        trees = []
        for each in self.estimators_:
            trees.append(_namesake(each, copy(blank), tree_=_nodes(each, blank.tree_, self.voting)))
            vars(trees[-1]).pop("feature_names_in_", None)  # its forest hands it bare arrays
        return _namesake(self, forest(), estimators_=trees, estimator_=single())

    @property
    def decision_path(self) -> Any:
        raise AttributeError("There is no decision_path. Call to_sklearn() for a scikit-learn estimator that has one.")


def class_impurity(shares: np.ndarray, criterion: str) -> np.ndarray:
    """Gini impurity or entropy in bits, of class shares along the last axis."""
    return (shares * (1 - shares) if criterion == "gini" else entr(shares) / np.log(2)).sum(axis=-1)


def _namesake(model: Any, theirs: Any, **fitted: Any) -> Any:
    names = [*theirs.get_params(), "n_features_in_", "feature_names_in_", "n_outputs_", "classes_", "n_classes_"]
    vars(theirs).update({name: getattr(model, name) for name in names if hasattr(model, name)}, **fitted)
    return theirs


def _values(model: Any, voting: str) -> np.ndarray:
    """What each node predicts: (nodes, targets, classes)."""
    trees, leaves = model._trees, model._make_leaves(voting)
    totals = [trees.sum_upwards(leaves.column(k) * trees.arrays.weight) for k in range(leaves.width)]
    means = np.column_stack(totals) / trees.covers[:, None]
    if not is_classifier(model):
        return means[:, :, None]
    targets = model._format_output(means) if model.n_outputs_ > 1 else [model._format_output(means)]
    max_classes = np.max(model.n_classes_)
    return np.stack([np.pad(shares, [(0, 0), (0, max_classes - shares.shape[1])]) for shares in targets], axis=1)


def _nodes(model: Any, blank: Any, voting: str = "mean") -> Any:
    """One tree as an object like `blank`."""
    trees, values, state = model._trees, _values(model, voting), blank.__getstate__()
    child, feature, kind = (trees.nodes[name].astype(np.intp) for name in ("child", "feature", "kind"))
    is_split = kind != LEAF
    nodes = np.zeros(len(child), state["nodes"].dtype)
    nodes[~is_split] = state["nodes"][0]  # how this version marks a leaf
    nodes["left_child"], nodes["right_child"] = np.where(is_split, [child, child + 1], NO_CHILD)
    nodes["feature"] = np.where(is_split, feature, UNDEFINED)
    nodes["threshold"] = np.where(is_split, trees.thresholds(model._bins.edges), UNDEFINED)
    nodes["missing_go_to_left"] = is_split & kind & MISSING_LEFT
    nodes["weighted_n_node_samples"], nodes["n_node_samples"] = trees.covers, np.maximum(trees.covers.round(), 1)
    nodes["impurity"] = class_impurity(values, model.criterion).mean(axis=1) if is_classifier(model) else np.nan
    n_classes = np.array(getattr(model, "n_classes_", [1] * model.n_outputs_), np.intp, ndmin=1)
    other_arguments = blank.__reduce__()[1][3:]  # from 1.10 on, each feature's number of categories
    tree = type(blank)(trees.n_features, n_classes, model.n_outputs_, *other_arguments)
    tree.__setstate__(
        state | {"max_depth": model.get_depth(), "node_count": len(nodes), "nodes": nodes, "values": values}
    )
    return tree
