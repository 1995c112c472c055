"""From checked rows to trees: laying the rows out for the kernels, running them in batches, and stopping early."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ml._base.parameters import NO_LIMIT
from ml._base.progress import Progress
from ml._kernels import binning, sparse
from ml._kernels.binning import Bins
from ml._kernels.boosting.booster import Booster, whole_blocks
from ml._kernels.boosting.bundling import make_table, transpose
from ml._kernels.boosting.layout import BoostingParams
from ml._kernels.layout import LEAF, TreeArrays
from ml._kernels.threads import in_blocks
from ml._kernels.trees import Trees, join
from ml.boosting.ensemble import Ensemble
from ml.boosting.parameters import interaction_limits

BINNED_ROWS = 200_000  # a sample of this many places the bins
ENCODED_AT_ONCE = 65_000  # values, on each thread
THREADED_VALUES = 200_000  # below which starting threads costs more than it saves


class Rows(NamedTuple):
    """Some `rows` of a matrix in ascending order, or None for all, with their own targets and weights."""

    X: Any
    rows: np.ndarray | None
    y: np.ndarray
    weight: np.ndarray | None

    @property
    def total_weight(self) -> float:
        return float(len(self.y) if self.weight is None else self.weight.sum())

    def numbers(self) -> np.ndarray:
        return np.arange(len(self.y), dtype=np.int32) if self.rows is None else self.rows

    def part(self, chosen: np.ndarray) -> "Rows":
        weight = None if self.weight is None else self.weight[chosen]
        return Rows(self.X, self.numbers()[chosen], self.y[chosen], weight)


def find_bins(train: Rows, categorical: np.ndarray, max_bins: int, seed: int, n_threads: int) -> Bins:
    X, rows, n_rows = train.X, train.rows, len(train.y)
    if n_rows > BINNED_ROWS:  # one from each of so many runs of rows
        starts = np.arange(BINNED_ROWS + 1) * n_rows // BINNED_ROWS
        drawn = np.random.default_rng(seed).integers(starts[:-1], starts[1:])
        X, rows = X[drawn if rows is None else rows[drawn]], None
    binner: Any = binning if isinstance(X, np.ndarray) else sparse
    return binner.find_bins(X, categorical, n_threads, slice(None) if rows is None else rows, max_bins)[0]


@dataclass
class Training:
    """One call of `fit`. `start` holds the trees of a warm start."""

    estimator: Any
    bins: Bins
    baseline: np.ndarray
    start: Ensemble | None
    train: Rows
    validation: Rows | None
    n_threads: int

    def __post_init__(self) -> None:
        first = whole_blocks(len(self.train.y))
        self.parts = [(self.train, slice(0, len(self.train.y)))]
        if self.validation:
            self.parts.append((self.validation, slice(first, first + len(self.validation.y))))
        self.n_iter = self.start.n_iter_ if self.start else 0
        self.batches: list[list[TreeArrays]] = [[trees.arrays for trees in self.start.trees]] if self.start else []
        self.raw = np.repeat(self.baseline[:, None], whole_blocks(self.parts[-1][1].stop), axis=1)
        for part, span in self.parts:
            if self.start:
                raw = self.start.decision_function(part.X, self.n_threads)
                self.raw[:, span] = raw[part.numbers()].T

    def ensemble(self) -> Ensemble:
        """The trees so far: before the first, a lone leaf that adds nothing."""
        if not self.batches:
            none = np.empty(0, np.uint8)
            leaf = TreeArrays(
                np.full(1, LEAF, np.uint8), none.astype(np.uint16), none, none, np.ones(1), np.zeros(1), *[none] * 3
            )
            return Ensemble(self.bins, [Trees(leaf, len(self.bins.edges))] * len(self.baseline), self.baseline)
        outputs = [join(list(batches)) for batches in zip(*self.batches, strict=True)]
        self.batches = [outputs]
        return Ensemble(self.bins, [Trees(arrays, len(self.bins.edges)) for arrays in outputs], self.baseline)

    def run(
        self, scores: np.ndarray, score: Callable[["Training"], Any] | None, progress: Progress | None
    ) -> np.ndarray:
        """Grow the trees, and return each feature's gains.

        With early stopping, `scores` gets a row for each iteration, with a column for the training rows and one for
        the validation rows: minus the mean loss, or else what `score` returns.
        """
        estimator, n_before = self.estimator, self.n_iter
        by_loss, totals = estimator.do_early_stopping_ and score is None, [part.total_weight for part, _ in self.parts]
        scale = -np.resize(totals, 2) if by_loss else 1.0
        scores[: self.n_iter] *= scale
        with self._make_booster(scores, by_loss) as booster:
            stalled = False
            if score and not self.n_iter:
                scores[0] = score(self)
            while self.n_iter < estimator.max_iter and not stalled:
                end = min(self.n_iter + (1 if score else booster.batch_size), estimator.max_iter)
                batch, self.n_iter, stalled = booster.run(self.n_iter, end)
                self.batches.append(batch)
                if score:
                    scores[self.n_iter] = score(self)
                    stalled = self._has_stalled(scores[: self.n_iter + 1, len(self.parts) - 1])
                if progress:
                    progress(self.n_iter - n_before, (self.n_iter if stalled else estimator.max_iter) - n_before)
        scores[: self.n_iter + (self.n_iter > n_before)] /= scale
        return booster.gains

    def _has_stalled(self, scores: np.ndarray) -> bool:
        patience = self.estimator.n_iter_no_change
        return len(scores) > patience and not (scores[-patience:] > scores[-patience - 1] + self.estimator.tol).any()

    def _make_booster(self, losses: np.ndarray, by_loss: bool) -> Booster:
        estimator, categorical, n_train = self.estimator, self.bins.categorical, len(self.train.y)
        groups, max_order = interaction_limits(estimator)
        n_bins = np.maximum(1, np.isfinite(self.bins.edges).sum(axis=1) + ~categorical)
        table = make_table(self._encode, self.raw.shape[1], n_bins, categorical, estimator._directions)
        max_depth = min(int(estimator.max_depth or NO_LIMIT), NO_LIMIT)
        possible_leaves = max(2, min(n_train // int(estimator.min_samples_leaf), 2 ** min(max_depth, 31)))
        max_leaves = min(int(estimator.max_leaf_nodes or NO_LIMIT), possible_leaves)
        loss, quantile = estimator._kernel_loss()
        params = BoostingParams(
            loss=loss,
            quantile=quantile,
            learning_rate=float(estimator.learning_rate),
            max_leaves=max_leaves,
            best_first=max_leaves < possible_leaves,
            max_depth=max_depth,
            min_leaf=min(int(estimator.min_samples_leaf), n_train),
            l2=float(estimator.l2_regularization),
            max_features=float(estimator.max_features),
            subsample=float(estimator.subsample),
            max_order=max_order,
            seed=np.random.SeedSequence(estimator._seed).generate_state(1, np.uint64)[0],
            n_train=n_train,
            weighted=self.train.weight is not None,
            scored=by_loss,
            patience=min(int(estimator.n_iter_no_change), NO_LIMIT) * by_loss,
            tol=float(estimator.tol) * self.parts[-1][0].total_weight,
        )
        parts = [(part.y, part.weight) for part, _ in self.parts]
        return Booster(params, table, parts, self.raw, groups, losses, self.n_threads)

    def _encode(self, features: slice, by_feature: np.ndarray) -> None:
        bins = self.bins.of(features)
        for part, span in self.parts:
            self._encode_part(bins, part, part.X[:, features], by_feature, span.start)

    def _encode_part(self, bins: Bins, part: Rows, X: Any, by_feature: np.ndarray, first: int) -> None:
        def encode(block: slice) -> None:
            values = X[block if part.rows is None else part.rows[block]]
            codes = sparse.encode_any(bins, np.ascontiguousarray(values) if isinstance(X, np.ndarray) else values, 1)
            transpose(codes, by_feature, first + block.start)

        n_threads = self.n_threads if len(part.y) * X.shape[1] > THREADED_VALUES else 1
        in_blocks(encode, len(part.y), max(64, ENCODED_AT_ONCE // X.shape[1]), n_threads)
