"""A forest: many trees, grown at once or added in steps, and each to be had as a model of its own."""

import warnings
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ml._base.model import TreeModel, shares
from ml._base.progress import reporting
from ml._base.states import plain
from ml._kernels.growing.scheduling import Job, Progress, grow_forest
from ml._kernels.threads import count_threads
from ml._kernels.trees import Trees, join
from ml.forest.out_of_bag import OUT_OF_BAG, OutOfBag


class BaseForest(OutOfBag):
    verbose: int = 0
    warm_start: bool = False
    _tree_class: ClassVar[type[TreeModel] | None] = None  # what `estimators_` holds, if not forests of one tree
    _tree_importances: np.ndarray | None = None  # (trees, features); a state does not hold them

    def _fit(self, X: Any, y: Any, sample_weight: Any, progress: Progress | None) -> None:
        n_old = len(self._trees) if self.warm_start and hasattr(self, "_trees") else 0
        job, X = self._prepare_warm(X, y, sample_weight) if n_old else self._prepare(X, y, sample_weight)
        seeds = self._draw_seeds()[n_old:]  # so that a forest grown in steps is the one grown at once
        if len(seeds):
            with reporting(progress, len(seeds), self.verbose) as report:
                arrays, gains = grow_forest(job, X, seeds, count_threads(self.n_jobs), report)
            self._set_trees(Trees(join([self._trees.arrays, arrays]) if n_old else arrays, self.n_features_in_))
            self._record_importances(shares(gains), n_old)
        self._record_samples(job, X, seeds, n_old)
        if self.oob_score:
            self._score_out_of_bag(X, job.table.truth)

    def _prepare_warm(self, X: Any, y: Any, sample_weight: Any) -> tuple[Job, Any]:
        learned = plain([getattr(self, name) for name in self._saved])
        self.__dict__ = {name: value for name, value in vars(self).items() if name not in OUT_OF_BAG}
        job, X = self._prepare(X, y, sample_weight, warm=True)
        width = max(1, job.table.vectors.shape[1])
        if learned != plain([getattr(self, name) for name in self._saved]) or width != self._trees.width:
            raise ValueError("warm_start needs y with the last fit's columns, classes or times. Turn it off to refit.")
        if self.n_estimators < len(self._trees):
            raise ValueError(
                f"n_estimators must be at least {len(self._trees)} with warm_start, but is {self.n_estimators}."
            )
        if self.n_estimators == len(self._trees):
            warnings.warn("warm_start grows no trees unless n_estimators is raised.", stacklevel=4)
        return job, X

    def _record_importances(self, by_tree: np.ndarray, n_old: int) -> None:
        previous = self.feature_importances_ * n_old if n_old else 0.0
        self.feature_importances_ = shares(previous + by_tree.sum(axis=0))
        if not n_old:
            self._tree_importances = by_tree.astype(np.float32)
        elif self._tree_importances is not None:
            self._tree_importances = np.concatenate([self._tree_importances, by_tree], dtype=np.float32)

    @property
    def estimators_(self) -> tuple[Any, ...]:
        """Each tree as a model of its own. They are copies, so changing them does not change the forest."""
        check_is_fitted(self)
        if "trees" not in self._derived:
            self._derived["trees"] = tuple(self._each_tree())
        return self._derived["trees"]

    def _each_tree(self) -> Iterator[TreeModel]:
        kind = self._tree_class or type(self)
        names = [*kind().get_params(), "_bins", "_categories", "n_features_in_", "feature_names_in_", *self._saved]
        shared = {name: value for name, value in vars(self).items() if name in names}
        for index, tree in enumerate(self._trees.apart()):
            model = kind()
            model.__dict__.update(shared, n_estimators=1, _wants_names=False)
            if self._tree_importances is not None:
                model.feature_importances_ = shares(self._tree_importances[index].astype(np.float64))
            model._set_trees(tree)
            yield model

    def __len__(self) -> int:
        return len(self.estimators_)

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __bool__(self) -> bool:
        """True even before a fit, when there is no length."""
        return True
