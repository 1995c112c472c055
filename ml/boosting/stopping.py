"""The rows by which a fit stops early, and scorers other than the loss."""

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import _safe_indexing

from ml.boosting.training import Training

SCORED_ROWS = 10_000  # of the training rows


def draw_rows(estimator: Any, y: np.ndarray, size: float) -> np.ndarray:
    """A mask of a number or a fraction of the rows, with each class in its proportion."""
    n_drawn = min(len(y), int(np.ceil(size * len(y)) if size < 1 else size))
    order = np.random.default_rng(estimator._seed).permutation(len(y))
    if is_classifier(estimator):
        order = order[np.argsort(y[order], kind="stable")]
    drawn = np.zeros(len(y), bool)
    drawn[order[((np.arange(n_drawn) + 0.5) * len(y) / n_drawn).astype(np.intp)]] = True
    return drawn


def make_scorer(estimator: Any, training: Training, sources: list[Any]) -> Callable[[Training], list[float]]:
    """The scorer sees the rows as they were given, and a copy of the model that already knows their scores."""
    from sklearn.metrics import check_scoring

    scorer, cases = check_scoring(estimator, estimator.scoring), []
    for (part, span), source in zip(training.parts, sources, strict=False):
        places = np.arange(span.start, span.stop)
        if part is training.train and len(places) > SCORED_ROWS:
            chosen = draw_rows(estimator, part.y, SCORED_ROWS)
            part, places = part.part(chosen), places[chosen]
        weights = {} if part.weight is None else {"sample_weight": part.weight}
        X = _safe_indexing(part.X if hasattr(source, "tocsr") else source, part.numbers())
        cases.append((X, estimator._labels(part.y), weights, places))

    def score(training: Training) -> list[float]:
        model, scores = copy(estimator), []
        if callable(estimator.scoring):
            model._ensemble = training.ensemble()
        for X, y, weights, places in cases:
            model._known = X, training.raw[:, places].T
            scores.append(scorer(model, X, y, **weights))
        return scores

    return score
