"""Predicting each training row with the trees whose bootstrap samples left it out."""

import warnings
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from ml._base.model import TreeModel
from ml._kernels.growing.scheduling import Job
from ml._kernels.growing.table import WIDE
from ml._kernels.predicting import inference
from ml._kernels.sampling import count_draws
from ml._kernels.sparse import encode_any
from ml._kernels.threads import count_threads, run_all
from ml._kernels.trees import narrow

WALKS_AT_ONCE = 16_000_000  # four bytes each
OUT_OF_BAG = ("oob_score_", "oob_prediction_", "oob_decision_function_")


class OutOfBag(TreeModel):
    """A task supplies `_record_out_of_bag`, `_truth` and `_error`.

    Bootstrap samples are not kept, but drawn again from the trees' seeds. Methods that take X here want the training
    rows, in their order.
    """

    _checksum: int | None = None  # of the training codes, if every tree's sample can be drawn again

    def _record_out_of_bag(self, means: np.ndarray, target: np.ndarray, has_oob: np.ndarray) -> None:
        """Set `oob_score_` and the out-of-bag predictions. Rows outside `has_oob` were in every sample."""
        raise NotImplementedError

    def _truth(self, y: Any) -> np.ndarray:
        """y in the form that `_error` takes."""
        raise NotImplementedError

    def _error(self, means: np.ndarray, truth: np.ndarray) -> float:
        """The task's usual error, given the means of `_leaves`."""
        raise NotImplementedError

    def _loss(self, means: np.ndarray, truth: np.ndarray) -> float:
        """The error by which importances are measured."""
        return self._error(means, truth)

    def _record_samples(self, job: Job, X: Any, seeds: np.ndarray, n_old: int) -> None:
        """Keep what it takes to draw each tree's sample again, which needs them all to come from the same rows."""
        codes, rows = job.table.codes[: X.shape[0]], job.table.rows
        checksum = zlib.crc32(codes.data) if X.shape[1] <= WIDE else self._checksum_of(X)
        drawn_from: Any = None if np.array_equal(rows, np.arange(len(codes))) else narrow(rows)
        if not n_old:
            self._checksum, self._n_rows, self._drawn_from = checksum, len(codes), drawn_from
            self._seeds, self._n_draws = seeds, job.params.n_draws
        elif (
            self._checksum == checksum
            and self._n_draws == job.params.n_draws
            and np.array_equal(self._drawn_from, drawn_from)
        ):
            self._seeds = np.append(self._seeds, seeds)
        else:
            self._checksum = None

    def _score_out_of_bag(self, X: Any, truth: np.ndarray) -> None:
        means = self._mean_of(self._leaves, X, self._oob_bits())
        has_oob = ~np.isnan(means[:, 0])
        if not has_oob.all():
            message = f"{np.count_nonzero(~has_oob)} rows were in every tree's sample, so their out-of-bag"
            warnings.warn(f"{message} predictions are NaN. More trees would leave none.", stacklevel=4)
        if not has_oob.any():
            raise ValueError("No row was left out of any tree's sample: oob_score needs more rows or more trees.")
        self._record_out_of_bag(means, truth, has_oob)

    def _check_samples_known(self) -> None:
        check_is_fitted(self)
        if self._checksum is None:
            raise ValueError(
                "This forest knows nothing of its training rows, because it was rebuilt from a state or warm_start "
                "added trees from other rows. Out-of-bag results need a fit on one table, or a pickle of that."
            )
        if not self._n_draws:
            raise ValueError("Out-of-bag results need bootstrap=True: without it, every tree sees every row.")

    @property
    def estimators_samples_(self) -> list[np.ndarray]:
        """For each tree, the training rows that it drew, ascending and as often as it drew them."""
        if self._checksum is None:
            raise AttributeError("estimators_samples_ needs a forest that was fitted on one table, or a pickle of one.")
        draws = (count_draws(seed, self._n_draws, self._drawn_from, self._n_rows) for seed in self._seeds)
        return [np.repeat(np.arange(self._n_rows), counts) for counts in draws]

    def in_bag_counts(self, tree: int) -> np.ndarray:
        """How often each training row was drawn for one tree."""
        self._check_samples_known()
        return count_draws(self._seeds[tree], self._n_draws, self._drawn_from, self._n_rows)

    def _oob_bits(self) -> np.ndarray:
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
        return np.unpackbits(self._oob_bits(), axis=1, count=len(self._trees), bitorder="little").view(bool)

    def _checksum_of(self, X: Any) -> int:
        """Of the codes: all of them, or of a wide table's every so many columns."""
        columns = slice(None, None, -(-X.shape[1] // WIDE))
        X = np.ascontiguousarray(X[:, columns]) if isinstance(X, np.ndarray) else X[:, columns]
        return zlib.crc32(encode_any(self._bins.of(columns), X, count_threads(self.n_jobs)).data)

    def _training_matrix(self, X: Any) -> Any:
        self._check_samples_known()
        X = self._matrix(X)
        if X.shape[0] != self._n_rows or self._checksum_of(X) != self._checksum:
            raise ValueError(f"Out-of-bag results need the {self._n_rows:,} training rows as X, in the same order.")
        return X

    def oob_error_curve(self, X: Any, y: Any) -> np.ndarray:
        """The out-of-bag error of the first tree, the first two, and so on, over the rows that they left out."""
        X, truth, leaves = self._training_matrix(X), self._truth(y), self._leaves
        check_consistent_length(X, truth)

        sums, votes = np.zeros((len(truth), leaves.width)), np.zeros(len(truth))
        errors = np.full(len(self._trees), np.nan)
        for tree, reached in enumerate(self._leaves_by_tree(X)):
            rows = np.flatnonzero(self.in_bag_counts(tree) == 0)
            sums[rows] = sums.take(rows, axis=0) + leaves.dense(reached[rows])
            votes[rows] += 1
            has_oob = slice(None) if votes.all() else np.flatnonzero(votes)
            if votes.any():
                errors[tree] = self._error(sums[has_oob] / votes[has_oob, None], truth[has_oob])
        return errors

    def _leaves_by_tree(self, X: Any) -> Iterator[np.ndarray]:
        """The rows' leaves in one tree after another. Many trees are walked together, which costs far less for each."""
        step = max(1, WALKS_AT_ONCE // X.shape[0])
        for first in range(0, len(self._trees), step):
            yield from self._leaves_reached(X, slice(first, first + step)).T

    def permutation_importances(
        self, X: Any, y: Any, groups: Sequence[Sequence[int]] | None = None, random_state: Any = 0
    ) -> np.ndarray:
        """How much the out-of-bag loss rises when a feature is shuffled, or each group of columns together.

        The loss is the Brier score, the mean squared error, or one minus the concordance.
        """
        X, truth, voters = self._training_matrix(X), self._truth(y), self._oob_bits()
        check_consistent_length(X, truth)
        has_oob, random = voters.any(axis=1), check_random_state(random_state)
        X, truth, voters, n_threads = X[has_oob], truth[has_oob], voters[has_oob], count_threads(self.n_jobs)
        codes, X = encode_any(self._bins, X, n_threads), X if isinstance(X, np.ndarray) else X.toarray()

        def loss() -> float:
            return self._loss(inference.average(self._trees, self._leaves, codes, n_threads, voters, X), truth)

        baseline, rises = loss(), []
        for group in [[feature] for feature in range(X.shape[1])] if groups is None else map(list, groups):
            own_codes, own_values, order = codes[:, group], X[:, group], random.permutation(len(X))
            codes[:, group], X[:, group] = own_codes[order], own_values[order]
            rises.append(loss() - baseline)
            codes[:, group], X[:, group] = own_codes, own_values
        return np.array(rises)
