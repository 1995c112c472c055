"""Boosted trees that only answer. They need no scikit-learn, and compile none of the kernels that grow them."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np

from ml._kernels import sparse
from ml._kernels.binning import Bins
from ml._kernels.boosting.scoring import Scorer, select
from ml._kernels.explaining import expected_value, shapley_values
from ml._kernels.predicting import inference
from ml._kernels.threads import count_threads
from ml._kernels.trees import Trees, pack, require, unpack

STATE_FORMAT = 1
STAGED_AT_ONCE = 4_000_000  # rows times trees


class Ensemble:
    """A baseline plus a sum of trees: the raw score, which for a classifier is in log-odds.

    Get one from a fitted estimator's `ensemble_`, from `merge`, or with `from_state`. X is a matrix of numbers. With
    more than two classes there is a sum for each, and results have a last axis of classes.
    """

    def __init__(self, bins: Bins, trees: list[Trees], baseline: np.ndarray, copies: np.ndarray | None = None) -> None:
        """The trees read X's own columns and then `copies` of some, which `merge` adds where bins would overflow."""
        self.bins, self.trees, self.baseline = bins, trees, baseline
        self.copies = np.empty(0, np.intp) if copies is None else copies
        self.n_features_in_ = len(bins.edges) - len(self.copies)
        self.sources = np.append(np.arange(self.n_features_in_), self.copies)

    def __reduce__(self) -> tuple:
        return Ensemble, (self.bins, self.trees, self.baseline, self.copies)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.bins, self.sources, self.trees, self.baseline)

    @property
    def n_iter_(self) -> int:
        return len(self.trees[0])

    @property
    def n_leaves_(self) -> int:
        return sum(len(trees.arrays.mean) for trees in self.trees)

    @property
    def expected_value_(self) -> Any:
        """The mean raw score of the rows that the trees were grown on."""
        means = np.array([expected_value(trees, trees.arrays.mean) for trees in self.trees])
        value = self.baseline + self.n_iter_ * means
        return value if len(value) > 1 else float(value[0])

    def decision_function(self, X: Any, n_jobs: int | None = None) -> np.ndarray:
        """The raw score of each row."""
        if type(X) is np.ndarray and X.shape[1:] == (self.n_features_in_,) and len(X) <= self.scorer.max_few:
            return squeeze(self.scorer.score_few(np.ascontiguousarray(X, np.float32)))
        n_threads = count_threads(n_jobs)
        return squeeze(self.scorer.score_codes(self._encode(self.scorer.bins, X, n_threads), n_threads))

    def staged_decision_function(self, X: Any, n_jobs: int | None = None) -> Iterator[np.ndarray]:
        """The raw scores after each iteration."""
        n_threads = count_threads(n_jobs)
        codes = self._encode(self.bins, X, n_threads)
        raw, step = (
            np.tile(self.baseline, (len(codes), 1)),
            max(1, STAGED_AT_ONCE // (1 + len(codes) * len(self.trees))),
        )
        for first in range(0, self.n_iter_, step):
            stages = slice(first, first + step)
            values = [trees.arrays.mean[inference.apply(trees, codes, n_threads, stages).T] for trees in self.trees]
            for stage in np.stack(values, axis=-1):
                raw = raw + stage
                yield squeeze(raw.copy())

    def contributions(self, X: Any, n_jobs: int | None = None) -> np.ndarray:
        """Exact TreeSHAP values, (rows, features): with `expected_value_`, each row's add up to its raw score."""
        n_threads = count_threads(n_jobs)
        codes = self._encode(self.bins, X, n_threads)
        each = [shapley_values(trees, trees.arrays.mean * len(trees), codes, n_threads) for trees in self.trees]
        values = np.stack(each, axis=-1) if len(each) > 1 else each[0]
        for column, feature in enumerate(self.copies, self.n_features_in_):  # no tree reads two copies of a feature
            values[:, feature] += values[:, column]
        return values[:, : self.n_features_in_]

    def truncated(self, n_iter: int) -> "Ensemble":
        """The first `n_iter` iterations alone."""
        if not 1 <= n_iter <= self.n_iter_:
            raise ValueError(f"n_iter must be from 1 to {self.n_iter_}, but is {n_iter}.")
        kept = [select(trees, np.arange(len(trees)) < n_iter) for trees in self.trees]
        return Ensemble(self.bins, [Trees(each, len(self.bins.edges)) for each in kept], self.baseline, self.copies)

    def _encode(self, bins: Bins, X: Any, n_threads: int) -> np.ndarray:
        X = _canonical(X) if hasattr(X, "tocsr") else np.ascontiguousarray(X, np.float32)
        if X.shape[1:] != (self.n_features_in_,):
            raise ValueError(f"X must have rows of {self.n_features_in_} features, but has the shape {X.shape}.")
        if len(self.copies):
            X = X.take(self.sources, axis=1) if isinstance(X, np.ndarray) else X[:, self.sources]
        return sparse.encode_any(bins, X, n_threads)

    def to_state(self) -> dict[str, Any]:
        """Built-in types and NumPy arrays, for `from_state`."""
        used = np.isfinite(self.bins.edges)
        return {
            "format": STATE_FORMAT,
            "edges": self.bins.edges[used],
            "n_edges": used.sum(axis=1, dtype=np.uint8),
            "categorical": self.bins.categorical.copy(),
            "copies": self.copies.astype(np.uint16),
            "baseline": self.baseline.copy(),
            "trees": [pack(trees.arrays) for trees in self.trees],
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """From an ensemble's or a boosted estimator's `to_state()`. Raises ValueError if that is damaged."""
        try:
            if state.get("categories"):
                raise ValueError("A model with columns of labels needs ml.from_state.")
            return cls._read(state.get("ensemble", state))
        except (AttributeError, IndexError, KeyError, TypeError) as error:
            raise ValueError(f"The model is damaged: {error!r}.") from error

    @classmethod
    def _read(cls, state: dict[str, Any]) -> Self:
        if state["format"] != STATE_FORMAT:
            raise ValueError(f"The model has format {state['format']!r}; this version reads {STATE_FORMAT}.")
        used = np.arange(256) < state["n_edges"][:, None]
        require(state["edges"].shape == (used.sum(),) and not used[:, -1].any(), "the bins have the wrong shape")
        edges = np.full(used.shape, np.inf, np.float32)
        edges[used] = state["edges"]
        bins, copies = Bins.checked(edges, state["categorical"]), state["copies"].astype(np.intp, casting="safe")
        trees, baseline = [unpack(each, len(edges)) for each in state["trees"]], state["baseline"].astype(np.float64)
        require(baseline.shape == (len(trees),) and np.isfinite(baseline).all(), "the baseline is malformed")
        require(len({len(each) for each in trees}) == 1, "the outputs have different numbers of trees")
        require(all(len(each.arrays.mean) == len(each.arrays.weight) for each in trees), "a leaf has no single value")
        require(not any(len(each.arrays.fine_threshold) for each in trees), "a split cuts inside a bin")
        require(copies.ndim == 1 and np.isin(copies, range(len(edges) - len(copies))).all(), "a copy has no original")
        return cls(bins, trees, baseline, copies)


def _canonical(X: Any) -> Any:
    """A sparse matrix as CSR, in float32, with no repeated entry."""
    X = X.tocsr().astype(np.float32)
    X.sum_duplicates()
    return X


def squeeze(values: np.ndarray) -> np.ndarray:
    """Without the last axis, if there is only one output."""
    return values[..., 0] if values.shape[-1] == 1 else values
