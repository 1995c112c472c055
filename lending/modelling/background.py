"""Made-up rows that resemble the training rows, so that a saved model can study itself and yet hold no one's data.

The training rows are halved again and again along their principal direction, into cells of eight that are alike. Each
input of a made-up row comes from any of a cell's eight, and is then rounded to one of 256 levels.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

ROWS, POOL, CELL, LEVELS = 4096, 16_384, 8, 256
MAX_CELLS = 4_000_000  # of the pool's matrix


@dataclass(frozen=True)
class Background:
    levels: list[np.ndarray]  # each column's values, NaN among them
    codes: np.ndarray  # uint8 (rows, columns)

    @classmethod
    def fit(
        cls, X: np.ndarray, scores: np.ndarray, weight: np.ndarray | None = None, spans: Iterable[slice] | None = None
    ) -> Self:
        """`scores` are the model's for X, which the cells should respect. Each span of columns stays whole."""
        random, order = np.random.default_rng(0), np.argsort(scores, kind="stable")
        size = 2 ** int(np.log2(min(2 * len(X), POOL, max(ROWS, MAX_CELLS // X.shape[1]))))
        reached = np.cumsum(np.ones(len(X)) if weight is None else weight[order])
        pool = X[order[np.searchsorted(reached, (np.arange(size) + 0.5) / size * reached[-1])]]
        cells = _cells(pool)
        donors = np.repeat(cells, max(1, min(size, ROWS) // len(cells)), axis=0)
        made = np.empty((len(donors), X.shape[1]), np.float32)
        for span in spans or (slice(j, j + 1) for j in range(X.shape[1])):
            turn = np.repeat(random.integers(cells.shape[1], size=len(cells)), len(donors) // len(cells))
            drawn = (turn + np.arange(len(donors))) % cells.shape[1]
            made[:, span] = pool[donors[np.arange(len(donors)), drawn], span]
        levels, codes = zip(*map(_rounded, made.T), strict=True)
        return cls(list(levels), np.column_stack(codes).astype(np.uint8))

    @cached_property
    def X(self) -> np.ndarray:
        return np.column_stack([levels[codes] for levels, codes in zip(self.levels, self.codes.T, strict=True)])

    def to_state(self) -> dict[str, Any]:
        return {"levels": self.levels, "codes": self.codes}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**state)


def medians(X: np.ndarray) -> np.ndarray:
    """For each column a median that is one of its values, or NaN where most are blank."""
    ordered, known = np.sort(X, axis=0), (~np.isnan(X)).sum(axis=0)
    return np.where(2 * known >= len(X), ordered[(known - 1) // 2, np.arange(X.shape[1])], np.nan).astype(np.float32)


def _cells(pool: np.ndarray) -> np.ndarray:
    """(cells, CELL) row numbers. The pool is in order of score, which counts as much as several inputs."""
    ranks = pl.from_numpy(pool, orient="row").select(pl.all().rank().cast(pl.Float32)).to_numpy()
    points = np.column_stack([ranks, np.arange(len(pool), dtype=np.float32) * np.float32(pool.shape[1] ** 0.5 / 2)])
    cells = np.arange(len(pool))[None]
    while cells.shape[1] > CELL:
        block = points[cells] / np.float32(len(pool))
        block -= block.mean(axis=1, keepdims=True)
        along = block[:, :, -1:] + block[:, :, :-1].mean(axis=2, keepdims=True)
        for _ in range(3):  # power iteration
            along = block @ (block.transpose(0, 2, 1) @ along)
            along /= abs(along).max(axis=1, keepdims=True) + np.float32(1e-30)
        order = np.argsort(along[:, :, 0], axis=1, kind="stable")
        cells = np.take_along_axis(cells, order, axis=1).reshape(2 * len(cells), -1)
    return cells


def _rounded(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    levels, codes = np.unique(column, return_inverse=True)
    if len(levels) <= LEVELS:
        return levels, codes
    known = np.sort(column[~np.isnan(column)])
    levels = np.unique(known[((np.arange(LEVELS - 1) + 0.5) / (LEVELS - 1) * len(known)).astype(np.intp)])
    codes = np.searchsorted((levels[:-1] + levels[1:]) / 2, column)
    return np.append(levels, np.float32(np.nan)), np.where(np.isnan(column), len(levels), codes)
