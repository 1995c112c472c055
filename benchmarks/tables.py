"""The tables that the forests are measured on: three made from Lending Club's files, the rest seeded and synthetic."""

import os
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split

from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.modelling import features
from loanforest.lending.modelling.features import Encoder, values
from loanforest.lending.profile import Known
from loanforest.lending.readers import read_for_scoring

REAL_DATA = Path(os.environ.get("LOANFOREST_DATA", Path(__file__).parent.parent.parent / "shared" / "data"))
LOANS, REJECTIONS = REAL_DATA / "loans_2007_2011.csv.gz", REAL_DATA / "rejections_2009_2011.csv.gz"
HELD_OUT = 20_000  # rows of a synthetic table that are predicted, on top of those fitted


class Data(NamedTuple):
    X: np.ndarray
    X_test: np.ndarray
    y: np.ndarray
    y_test: np.ndarray


class Table(NamedTuple):
    name: str
    classify: bool
    make: Callable[[], Data]
    n_trees: int = 100


@cache
def loans() -> pl.DataFrame:
    return read_for_scoring(LENDING_CLUB, LOANS)


def matrix(frame: pl.DataFrame, names: list[str]) -> np.ndarray:
    """One-hot categories, and -1 for an unknown number: not every peer takes either natively."""
    return np.ascontiguousarray(np.nan_to_num(Encoder.fit(LENDING_CLUB, frame, names).transform(frame), nan=-1))


def _split(X: np.ndarray, y: np.ndarray, held_out: float = 0.2) -> Data:
    return Data(*train_test_split(X.astype(np.float32), y, test_size=held_out, random_state=0))


def approval() -> Data:
    """With the amount as written, whose round and odd values are a hard test of binning."""
    columns = ["amount", "credit_score", "dti", "employment_years"]
    accepted = loans().filter(pl.col("issued").dt.year() >= 2009).select(columns)
    both = pl.concat([accepted, read_for_scoring(LENDING_CLUB, REJECTIONS).select(columns)])
    X = matrix(both, ["amount", "credit_score", "dti", "employment_years"])
    return _split(X, (np.arange(len(both)) < len(accepted)).astype(int))


def charge_off() -> Data:
    frame = loans().filter("in_policy")
    return _split(
        matrix(frame, features.inputs(LENDING_CLUB, "quality", Known.PRICING)),
        (frame["status"] == "charged_off").to_numpy().astype(int),
    )


def sub_grade() -> Data:
    frame = loans().filter("in_policy")
    y = values(LENDING_CLUB, frame, ["sub_grade"]).to_series().to_numpy().astype(float)
    return _split(matrix(frame, [*features.inputs(LENDING_CLUB, "quality", Known.CREDIT_REPORT), "issued"]), y)


def classes(n_rows: int, n_columns: int, n_classes: int) -> Data:
    informative = min(n_columns, 10)
    X, y = make_classification(
        n_rows + HELD_OUT,
        n_columns,
        n_informative=informative,
        n_redundant=min(n_columns - informative, 10),
        n_classes=n_classes,
        flip_y=0.1,
        random_state=0,
    )
    return _split(X, y, HELD_OUT)


def numbers(n_rows: int, n_columns: int) -> Data:
    """A smooth interaction, a curve, a step and a slope, with noise. Columns past the fourth are noise alone."""
    random = np.random.default_rng(0)
    X = random.standard_normal((n_rows + HELD_OUT, n_columns), np.float32)
    y = 2 * np.sin(X[:, 0] * X[:, 1]) + X[:, 2] ** 2 + 2 * (X[:, 3] > 0.3) + X[:, 0] + random.normal(size=len(X))
    return _split(X, y, HELD_OUT)


def one_hot(n_rows: int, n_places: int) -> Data:
    """Four numbers and a one-hot place, like a postal code."""
    X, X_test, y, y_test = classes(n_rows, 4, 2)
    places = (n_places * np.random.default_rng(0).random(n_rows + HELD_OUT) ** 2).astype(int)
    indicators = places[:, None] == np.arange(n_places)
    return Data(np.hstack([X, indicators[:n_rows]]), np.hstack([X_test, indicators[n_rows:]]), y, y_test)


REAL = [Table("approval", True, approval), Table("charge-off", True, charge_off), Table("sub-grade", False, sub_grade)]
SYNTHETIC = [
    Table("tiny, 2 classes", True, partial(classes, 1_000, 4, 2)),
    Table("tiny, numbers", False, partial(numbers, 1_000, 20)),
    Table("wide, 2 classes", True, partial(classes, 10_000, 200, 2)),
    Table("wide, numbers", False, partial(numbers, 2_000, 200)),
    Table("medium, 5 classes", True, partial(classes, 30_000, 20, 5)),
    Table("one-hot, 2 classes", True, partial(one_hot, 10_000, 196)),
    # The peers would need hours for 100 trees on these, so every library grows 10.
    Table("long, 2 classes", True, partial(classes, 1_000_000, 10, 2), n_trees=10),
    Table("long, numbers", False, partial(numbers, 1_000_000, 4), n_trees=10),
]


def available() -> list[Table]:
    return REAL + SYNTHETIC if LOANS.exists() and REJECTIONS.exists() else SYNTHETIC
