"""A forest: many trees, grown at once or added in steps, and each to be had as a model of its own."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ml._base.model import TreeModel, shares
from ml._base.states import plain
from ml._kernels.growing.scheduling import Job, Progress, grow_forest
from ml._kernels.threads import count_threads
from ml._kernels.trees import Trees, join
from ml.forest.out_of_bag import OUT_OF_BAG, OutOfBag


class Forest(OutOfBag):
    verbose: int = 0
    warm_start: bool = False
    _tree_kind: ClassVar[type[TreeModel] | None] = None  # what `estimators_` holds, if not forests of one tree
    _tree_importances: np.ndarray | None = None  # (trees, features); a state does not hold them

    def _fit(self, X: Any, y: Any, sample_weight: Any, progress: Progress | None) -> None:
        n_old = len(self._trees) if self.warm_start and hasattr(self, "_trees") else 0
        job = self._prepare_warm(X, y, sample_weight) if n_old else self._prepare(X, y, sample_weight)
        seeds = self._draw_seeds()[n_old:]  # so that a forest grown in steps is the one grown at once
        if len(seeds):
            with _reporting(progress, len(seeds), self.verbose) as report:
                grown, gains = grow_forest(job, seeds, count_threads(self.n_jobs), report)
            self._set_trees(Trees(join([self._trees.grown, grown]) if n_old else grown, self.n_features_in_))
            self._record_importances(shares(gains), n_old)
        self._record_samples(job, seeds, n_old)
        if self.oob_score:
            self._score_out_of_bag(job.table)

    def _prepare_warm(self, X: Any, y: Any, sample_weight: Any) -> Job:
        learned = plain([getattr(self, name) for name in self._saved])
        self.__dict__ = {name: value for name, value in vars(self).items() if name not in OUT_OF_BAG}
        job = self._prepare(X, y, sample_weight, warm=True)
        width = max(1, job.table.vectors.shape[1])
        if learned != plain([getattr(self, name) for name in self._saved]) or width != self._trees.width:
            raise ValueError("warm_start needs y with the last fit's columns, classes or times. Turn it off to refit.")
        if self.n_estimators < len(self._trees):
            raise ValueError(
                f"n_estimators must be at least {len(self._trees)} with warm_start, but is {self.n_estimators}."
            )
        if self.n_estimators == len(self._trees):
            warnings.warn("warm_start grows no trees unless n_estimators is raised.", stacklevel=4)
        return job

    def _record_importances(self, by_tree: np.ndarray, n_old: int) -> None:
        earlier = self.feature_importances_ * n_old if n_old else 0.0
        self.feature_importances_ = shares(earlier + by_tree.sum(axis=0))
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
        kind = self._tree_kind or type(self)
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

    def with_leaf_values(self, values: Any) -> Any:
        """A fitted RandomForestRegressor with these trees, whose leaves say `values`, numbered as by `apply`."""
        from ml.forest.regression import RandomForestRegressor

        state, values = self.to_state(), np.array(values, np.float64)
        if values.shape != (self.n_leaves_,) or not np.isfinite(values).all():
            raise ValueError(f"values must be {self.n_leaves_:,} finite numbers, one for each leaf.")
        none = np.empty(0, np.uint8)
        state["trees"].pop("total", None)
        state["trees"] |= {"mean": values, "tally_size": none, "tally_label": none, "tally_weight": none}
        state["fitted"].pop("oob_score_", None)
        state["parameters"] = {"n_estimators": len(self._trees), "n_jobs": self.n_jobs}
        return RandomForestRegressor.from_state(state)


@contextmanager
def _reporting(progress: Progress | None, n_trees: int, verbose: int) -> Iterator[Progress | None]:
    """The caller's own progress function, or if there is none and `verbose` is set, a bar on standard error."""
    if progress or not verbose:
        yield progress
        return
    from tqdm import tqdm

    with tqdm(total=n_trees, unit=" trees") as bar:
        yield lambda done, _: bar.update(done - bar.n)
