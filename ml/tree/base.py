"""What a single tree, grown on every row, offers beyond a forest."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from ml._base.model import TreeModel
from ml._kernels.growing.pruning import weakest_links


class BaseDecisionTree(TreeModel):
    """A task supplies `_root_impurity`."""

    def _root_impurity(self, target: np.ndarray, weight: np.ndarray) -> float:
        """The impurity of all the rows, as scikit-learn counts it."""
        raise NotImplementedError

    def apply(self, X: Any) -> np.ndarray:
        """The number of the leaf that each row reaches, counted from 0 and from left to right."""
        return super().apply(X)[:, 0]

    def get_depth(self) -> int:
        check_is_fitted(self)
        return int(self._trees.depths[0])

    def get_n_leaves(self) -> int:
        return self.n_leaves_

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """The `ccp_alphas` at which a tree of this data shrinks, from 0, and its leaves' total `impurities` at each."""
        model = clone(self).set_params(ccp_alpha=0.0)
        job, _ = model._prepare(X, y, sample_weight)
        tree, gains = job.engine(job.table, job.params, 1).grow_one(model._draw_seeds()[0], np.zeros(1, bool))
        alphas, losses = weakest_links(tree, np.maximum(gains, 0) / (job.params.unit * tree.weight.sum()))
        unpruned = max(model._root_impurity(job.table.truth, job.table.weight) - losses.sum(), 0.0)
        return Bunch(ccp_alphas=np.append(0.0, alphas), impurities=np.cumsum(np.append(unpruned, losses)))

    @property
    def tree_(self) -> Any:
        """Not offered, because a script would index it with `apply`, which numbers leaves and not nodes."""
        raise AttributeError("This tree has no tree_. Call to_sklearn() for a scikit-learn tree that has.")
