"""Scoring without some of the inputs. An absent input is not a blank: nothing is known, not even that it was left out.

It takes its typical value. That alone would pull every answer towards the middle, and move the mean. So a small model
is fitted on the background rows, from this partial score and the inputs that are known, to the answer given with all
of them. It keeps the mean, recovers what the known inputs say of the absent ones, and keeps to every direction.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from loanforest.lending.modelling import glm
from loanforest.lending.modelling.background import Background
from loanforest.lending.modelling.curves import Curves, Ramps
from loanforest.lending.modelling.glm import Link
from ml._kernels.threads import without_library_threads

PROXIES, PIECES = 10, 4  # the known inputs that stand in for the absent ones, and the pieces of each one's curve
RIDGE = 0.002  # for each background row


@dataclass(frozen=True)
class Correction:
    absent: np.ndarray  # matrix columns
    typical: np.ndarray  # their values
    slope: float
    curves: Curves

    @classmethod
    def fit(
        cls,
        background: Background,
        absent: np.ndarray,
        score: Callable[[np.ndarray], np.ndarray],
        link: Link,
        directions: np.ndarray,
        typical: np.ndarray,
        full: np.ndarray | None = None,
    ) -> Self:
        """`absent` marks matrix columns, and `directions` has 1 where the score may only rise, -1 where only fall.

        `full` is each background row's score with nothing absent, where that is more than `score` gives.
        """
        X, values = background.X.copy(), typical[absent]
        full = score(X) if full is None else full
        X[:, absent] = values
        partial, answers = score(X), glm.inverse(link, full)
        with without_library_threads():
            ramps = Ramps(X, _proxies(background, absent, directions, full, partial), directions, PIECES)
            design, bounded = np.column_stack([partial, ramps.design]), np.append(True, ramps.bounded)
            scale = glm.variance(link, answers).mean()
            prior = np.append(1, np.zeros(len(ramps.bounded)))
            intercept, weights = glm.fit(design, answers, np.ones(len(X)), link, RIDGE * scale * len(X), bounded, prior)
        return cls(np.flatnonzero(absent), values, float(weights[0]), ramps.curves(intercept, weights[1:]))

    def fill(self, X: np.ndarray) -> np.ndarray:
        """In place."""
        X[:, self.absent] = self.typical
        return X

    def apply(self, X: np.ndarray, partial: np.ndarray) -> np.ndarray:
        """From the score of the filled matrix to the corrected one."""
        return self.slope * partial + self.curves.total(X)


def _proxies(
    background: Background, absent: np.ndarray, directions: np.ndarray, full: np.ndarray, partial: np.ndarray
) -> list[int]:
    """The known columns that go most with what the partial score misses, as far as their directions allow."""
    codes = background.codes - background.codes.mean(axis=0, dtype=np.float32)
    missed = full - partial
    strength = (missed - missed.mean()) @ codes / (np.linalg.norm(codes, axis=0) + 1e-9)
    strength = np.where(absent, 0, np.where(directions == 0, abs(strength), directions * strength))
    return sorted(j for j in np.argsort(-strength, kind="stable")[:PROXIES].tolist() if strength[j] > 0)
