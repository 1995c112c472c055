"""The first study's way of running an experiment: a small random sample, one-hot encoded, scored on other rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from sklearn.feature_extraction import DictVectorizer

from loanforest.lending.modelling import engines
from loanforest.lending.modelling.engines import Engine

TEST_ROWS = 2000
ROWS_IN_ALL = 5000  # small samples are noisy, so they are drawn again until this many rows have been trained on
MAX_DRAWS = 5


@dataclass(frozen=True)
class Draw:
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    sources: list[str]  # the column behind each column of X


def draws(table: pl.DataFrame, columns: Sequence[str], rows: int, balanced: bool = True) -> Iterator[Draw]:
    """Samples of `table`, whose label is `y`. They hold fewer than `rows` if the table cannot spare that many."""
    groups = table.sort("y", maintain_order=True).partition_by("y") if balanced else [table]
    available = min(map(len, groups))
    tested = min(TEST_ROWS // len(groups), available // 3)
    trained = min(rows // len(groups), available - tested)
    for seed in range(int(np.clip(ROWS_IN_ALL // rows, 1, MAX_DRAWS))):
        picked = [group.sample(trained + tested, seed=seed, shuffle=True) for group in groups]
        train, test = pl.concat(g.head(trained) for g in picked), pl.concat(g.tail(tested) for g in picked)
        vectorizer = DictVectorizer(dtype=np.float32, sparse=False)
        X, X_test = vectorizer.fit_transform(_dicts(train, columns)), vectorizer.transform(_dicts(test, columns))
        sources = [name.partition("=")[0] for name in vectorizer.feature_names_]
        yield Draw(X, train["y"].to_numpy(), X_test, test["y"].to_numpy(), sources)


def _dicts(rows: pl.DataFrame, columns: Sequence[str]) -> list[dict[str, Any]]:
    return [{k: v for k, v in row.items() if v is not None} for row in rows.select(columns).iter_rows(named=True)]


def classifier(draw: Draw, trees: int, engine: Engine = "own", **settings: Any) -> Any:
    return engines.grow("RandomForestClassifier", engine, draw.X, draw.y, "Trees", n_estimators=trees, **settings)


def accuracy(samples: Sequence[Draw], trees: int = 50, engine: Engine = "own", **settings: Any) -> str:
    scores = [classifier(draw, trees, engine, **settings).score(draw.X_test, draw.y_test) for draw in samples]
    return f"{np.mean(scores):.1%}"


def importances(samples: Sequence[Draw]) -> dict[str, float]:
    """Each column's share of the impurity importance, the largest first."""
    shares: dict[str, float] = {}
    for draw in samples:
        for source, share in zip(draw.sources, classifier(draw, 50).feature_importances_, strict=True):
            shares[source] = shares.get(source, 0) + share / len(samples)
    return dict(sorted(shares.items(), key=lambda item: -item[1]))
