"""What a forest adds to a set of trees: each row can be judged by the trees whose bootstrap samples left it out."""

import warnings
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from ml import predicting
from ml.base import TreeModel
from ml.layout import Table
from ml.predicting import Leaves
from ml.sampling import count_draws
from ml.scheduling import Progress
from ml.threads import count_threads, run_all
from ml.trees import narrow


class Forest(TreeModel):
    """A task supplies `_record_out_of_bag`, `_truth` and `_error`.

    Bootstrap samples are not kept, but drawn again from the trees' seeds. Methods that take X here want the training
    rows, in their order.
    """

    def _record_out_of_bag(self, means: np.ndarray, target: np.ndarray, judged: np.ndarray) -> None:
        """Set `oob_score_` and the out-of-bag predictions. Rows outside `judged` were in every sample."""
        raise NotImplementedError

    def _truth(self, y: Any) -> np.ndarray:
        """y in the form that `_error` takes."""
        raise NotImplementedError

    def _error(self, means: np.ndarray, truth: np.ndarray) -> float:
        """The task's usual error, given the means of `_judged_leaves`."""
        raise NotImplementedError

    def _loss(self, means: np.ndarray, truth: np.ndarray) -> float:
        """The error by which importances are measured."""
        return self._error(means, truth)

    @property
    def _judged_leaves(self) -> Leaves:
        return self._leaves

    def _fit(self, X: Any, y: Any, sample_weight: Any, progress: Progress | None) -> Table:
        table = super()._fit(X, y, sample_weight, progress)
        self._n_rows, self._checksum = len(table.codes), zlib.crc32(table.codes.data)
        in_order = np.array_equal(table.rows, np.arange(self._n_rows))
        self._drawn_from = None if in_order else narrow(table.rows)
        if self.oob_score:
            means = self._out_of_bag(table.codes, self._judged_leaves, self._voters())
            judged = ~np.isnan(means[:, 0])
            if not judged.all():
                message = f"{np.count_nonzero(~judged)} rows were in every tree's sample, so their out-of-bag"
                warnings.warn(f"{message} predictions are NaN. More trees would leave none.", stacklevel=3)
            if not judged.any():
                raise ValueError("No row was left out of any tree's sample: oob_score needs more rows or more trees.")
            self._record_out_of_bag(means, table.target, judged)
        return table

    def _check_samples_known(self) -> None:
        check_is_fitted(self)
        if not hasattr(self, "_checksum"):
            raise ValueError("A model rebuilt from a state knows nothing of its training rows: fit it, or use pickle.")
        if not self._n_draws:
            raise ValueError("Out-of-bag results need bootstrap=True: without it, every tree sees every row.")

    def in_bag_counts(self, tree: int) -> np.ndarray:
        """How often each training row was drawn for one tree."""
        self._check_samples_known()
        return count_draws(self._seeds[tree], self._n_draws, self._drawn_from, self._n_rows)

    def _voters(self) -> np.ndarray:
        """`oob_mask`, eight trees to a byte."""
        self._check_samples_known()

        def pack_eight(first: int) -> np.ndarray:
            bits = np.zeros(self._n_rows, np.uint8)
            for tree in range(first, min(first + 8, len(self._trees))):
                bits |= (self.in_bag_counts(tree) == 0).view(np.uint8) << (tree - first)
            return bits

        return np.stack(run_all(pack_eight, range(0, len(self._trees), 8), count_threads(self.n_jobs)), axis=1)

    def oob_mask(self) -> np.ndarray:
        """(training rows, trees): True where the tree never saw the row."""
        return np.unpackbits(self._voters(), axis=1, count=len(self._trees), bitorder="little").view(bool)

    def _training_codes(self, X: Any) -> np.ndarray:
        self._check_samples_known()
        codes = self._encode(X)
        if len(codes) != self._n_rows or zlib.crc32(codes.data) != self._checksum:
            raise ValueError(f"Out-of-bag results need the {self._n_rows:,} training rows as X, in the same order.")
        return codes

    def _out_of_bag(self, codes: np.ndarray, leaves: Leaves, voters: np.ndarray) -> np.ndarray:
        return predicting.average(self._trees, leaves, codes, count_threads(self.n_jobs), voters)

    def oob_error_curve(self, X: Any, y: Any) -> np.ndarray:
        """The out-of-bag error of the first tree, the first two, and so on, over the rows that they left out."""
        codes, truth, leaves = self._training_codes(X), self._truth(y), self._judged_leaves
        check_consistent_length(codes, truth)
        sums, votes = np.zeros((len(codes), leaves.width)), np.zeros((len(codes), 1))
        errors = np.full(len(self._trees), np.nan)
        for tree in range(len(self._trees)):
            rows = np.flatnonzero(self.in_bag_counts(tree) == 0)
            reached = predicting.apply(self._trees, codes[rows], count_threads(self.n_jobs), slice(tree, tree + 1))
            sums[rows] += leaves.dense(reached[:, 0])
            votes[rows] += 1
            judged = np.flatnonzero(votes)
            if len(judged):
                errors[tree] = self._error(sums[judged] / votes[judged], truth[judged])
        return errors

    def permutation_importances(
        self, X: Any, y: Any, groups: Sequence[Sequence[int]] | None = None, random_state: Any = 0
    ) -> np.ndarray:
        """How much the out-of-bag loss rises when a feature is shuffled, or each group of columns together.

        The loss is the Brier score, the mean squared error, or one minus the concordance.
        """
        codes, truth, voters = self._training_codes(X), self._truth(y), self._voters()
        check_consistent_length(codes, truth)
        judged, random = voters.any(axis=1), check_random_state(random_state)
        codes, truth, voters = codes[judged], truth[judged], voters[judged]

        def loss() -> float:
            return self._loss(self._out_of_bag(codes, self._judged_leaves, voters), truth)

        baseline, rises = loss(), []
        for group in [[feature] for feature in range(codes.shape[1])] if groups is None else map(list, groups):
            original = codes[:, group]
            codes[:, group] = original[random.permutation(len(codes))]
            rises.append(loss() - baseline)
            codes[:, group] = original
        return np.array(rises)

    def _lone_trees(self, kind: type[TreeModel]) -> list[Any]:
        check_is_fitted(self)
        shared = [*kind().get_params(), "_bins", "_categories", "n_features_in_", "feature_names_in_", *self._saved]
        models = []
        for tree in self._trees.apart():
            model = kind()
            model.__dict__.update({name: value for name, value in vars(self).items() if name in shared})
            model._set_trees(tree)
            models.append(model)
        return models

    def with_leaf_values(self, values: Any) -> Any:
        """A fitted RandomForestRegressor with these trees, whose leaves say `values`, numbered as by `apply`."""
        from ml.regression import RandomForestRegressor

        state, values = self.to_state(), np.array(values, np.float64)
        if values.shape != (self.n_leaves_,) or not np.isfinite(values).all():
            raise ValueError(f"values must be {self.n_leaves_:,} finite numbers, one for each leaf.")
        none = np.empty(0, np.uint8)
        state["trees"].pop("total", None)
        state["trees"] |= {"mean": values, "tally_size": none, "tally_label": none, "tally_weight": none}
        state["fitted"].pop("oob_score_", None)
        state["parameters"] = {"n_estimators": len(self._trees), "n_jobs": self.n_jobs}
        return RandomForestRegressor.from_state(state)
