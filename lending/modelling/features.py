"""From a typed frame to a matrix: the one path that training, a scored file and a single form all take.

A feature has the name of its column or derived input. A grade counts from 1 for the best, and a date is its month's
number. A name that the profile does not know, such as a task's own covariate, is a plain numeric column.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from loanforest.lending import months
from loanforest.lending.cashflows import amortization
from loanforest.lending.profile import PAYMENT, Known, Profile, Type, Use

if TYPE_CHECKING:
    from sklearn.feature_extraction import DictVectorizer

RARE = 20  # a category seen fewer times than this gets no column of its own
_PAYMENT_ROLES = ("amount", "rate", "term")


def inputs(profile: Profile, task: str, known: Known) -> list[str]:
    """The features that a task may use at that moment, so that an outcome cannot reach a model by accident."""
    if known is Known.OUTCOME:
        raise ValueError("Outcomes are never features.")
    allowed = {name for name, c in profile.stored.items() if c.known.rank <= known.rank and task not in c.not_for}
    derived = (name for name, each in profile.derived.items() if task not in each.not_for)
    return [
        *(name for name, column in profile.stored.items() if name in allowed and column.use is Use.INPUT),
        *(name for name in derived if allowed.issuperset(columns_of(profile, [name]))),
    ]


def label(profile: Profile, name: str) -> str:
    declared = profile.derived.get(name) or profile.columns.get(name)
    return declared.label if declared else name.replace("_", " ").capitalize()


def columns_of(profile: Profile, names: Iterable[str]) -> list[str]:
    """The columns from which these features are made."""
    return list(dict.fromkeys(column for name in names for column in _definition(profile, name)[1]))


def is_category(profile: Profile, name: str) -> bool:
    column = profile.columns.get(name)
    return column is not None and column.type is Type.CATEGORY and column.role != "grade"


@lru_cache(maxsize=4096)
def _definition(profile: Profile, name: str) -> tuple[pl.Expr, list[str]]:
    """A feature's value, and the columns that it reads."""
    value, column = pl.col(name), profile.columns.get(name)
    if name in profile.derived:
        value = pl.sql_expr(profile.derived[name].value).cast(pl.Float64)
        read = [profile.names(*_PAYMENT_ROLES) if root == PAYMENT else [root] for root in value.meta.root_names()]
        return pl.when(value.is_finite()).then(value), [each for names in read for each in names]
    if column and column.role == "grade":
        value = value.cast(pl.Enum(profile.grades), strict=False).to_physical().cast(pl.Int32) + 1
    elif column and column.is_date:
        value = months.number(value)
    elif column and column.band:
        value = value // column.band * column.band
    return value, [name]


def values(profile: Profile, frame: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """The features as named columns, categories not yet encoded. One that lacks a column is null throughout."""
    available, selected = set(frame.columns), []
    for name in names:
        value, columns = _definition(profile, name)
        dtype = pl.String if is_category(profile, name) else pl.Float32
        if not available.issuperset(columns):
            value = pl.repeat(None, pl.len())
        elif name in profile.derived and PAYMENT in profile.derived[name].value and PAYMENT not in frame:
            payment = amortization.payment(*(frame[each].to_numpy() for each in profile.names(*_PAYMENT_ROLES)))
            frame = frame.with_columns(pl.Series(PAYMENT, payment, nan_to_null=True))
        selected.append(value.cast(dtype).alias(name))
    return frame.select(selected)


class Encoder:
    """A fitted vocabulary, held in a DictVectorizer, and the columnar encoding that agrees with it.

    A number that is unknown becomes NaN, and a category that is unknown or unseen becomes zeros.
    """

    def __init__(self, profile: Profile, names: Iterable[str]) -> None:
        self.profile = profile
        self.names = list(names)  # one for each matrix column: "dti", "purpose=car"
        self.sources = [name.partition("=")[0] for name in self.names]  # the feature behind each matrix column
        self.features = list(dict.fromkeys(self.sources))
        self.columns = columns_of(profile, self.features)
        self._encodings = list(map(_encoding, self.names))

    @classmethod
    def fit(cls, profile: Profile, frame: pl.DataFrame, names: Sequence[str]) -> Self:
        """Keeps, in the order given, the features that the frame knows for more than a few rows."""
        vocabulary: list[dict[str, Any]] = []
        for feature in values(profile, frame, names):
            known = feature.drop_nulls()
            if is_category(profile, feature.name):
                common = known.value_counts(name="rows").filter(pl.col("rows") >= RARE)[feature.name]
                vocabulary += [{feature.name: category} for category in common.sort()]
            elif len(known) >= min(RARE, len(frame)):
                vocabulary.append({feature.name: 0.0})
        return cls(profile, _new_vectorizer().fit(vocabulary).feature_names_)

    @cached_property
    def vectorizer(self) -> "DictVectorizer":
        """Rebuilt from the saved vocabulary when it is asked for."""
        vectorizer = _new_vectorizer()
        vectorizer.feature_names_ = list(self.names)
        vectorizer.vocabulary_ = {name: j for j, name in enumerate(self.names)}
        return vectorizer

    def transform(self, frame: pl.DataFrame) -> np.ndarray:
        return (
            values(self.profile, frame, self.features).select(self._encodings).to_numpy(order="fortran", writable=True)
        )

    def by_feature(self, per_column: np.ndarray) -> np.ndarray:
        """Sums the last axis over each feature's matrix columns: one-hot importances or contributions become one."""
        starts = [self.sources.index(feature) for feature in self.features]
        return np.add.reduceat(per_column, starts, axis=-1)

    def to_state(self) -> dict[str, Any]:
        return {"feature_names": self.names}

    @classmethod
    def from_state(cls, profile: Profile, state: dict[str, Any]) -> Self:
        return cls(profile, state["feature_names"])


def _encoding(name: str) -> pl.Expr:
    source, one_hot, category = name.partition("=")
    return pl.col(source).eq_missing(category).cast(pl.Float32).alias(name) if one_hot else pl.col(source)


def _new_vectorizer() -> "DictVectorizer":
    from sklearn.feature_extraction import DictVectorizer

    return DictVectorizer(dtype=np.float32, sparse=False, sort=False)
