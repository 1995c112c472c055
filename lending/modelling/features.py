"""From a typed frame to a matrix: the one path that training, a scored file and a single form all take.

A task asks for features by the moment at which they become known, so an outcome cannot reach a model by accident.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from loanforest.lending import months
from loanforest.models.columns import COLUMNS, SUB_GRADES, Moment, Type

if TYPE_CHECKING:
    from sklearn.feature_extraction import DictVectorizer

RARE = 20  # a category seen fewer times than this gets no column of its own


@dataclass(frozen=True)
class Derived:
    label: str
    columns: tuple[str, ...]
    value: pl.Expr


def _per_income(dollars: pl.Expr) -> pl.Expr:
    return dollars / pl.col("income").clip(lower_bound=1000)  # some joint applications give an income of 0


_monthly_rate = pl.col("rate") / 1200
_payment = pl.col("amount") * _monthly_rate / (1 - (1 + _monthly_rate) ** -pl.col("term").cast(pl.Float64))

DERIVED = {
    # Loans give the score in five-point bands and rejections exactly, so the last digit would give the label away.
    "score_band": Derived("Credit score", ("credit_score",), pl.col("credit_score") // 5 * 5),
    "month_number": Derived("Month issued", ("issued",), months.number("issued")),
    "credit_age": Derived(
        "Months of credit history",
        ("earliest_credit", "issued"),
        months.number("issued") - months.number("earliest_credit"),
    ),
    "amount_to_income": Derived("Loan against income", ("amount", "income"), _per_income(pl.col("amount"))),
    "revolving_to_income": Derived(
        "Revolving balance against income", ("revolving_balance", "income"), _per_income(pl.col("revolving_balance"))
    ),
    "payment_to_income": Derived(
        "Payments against income", ("amount", "rate", "term", "income"), _per_income(12 * _payment)
    ),
    "grade_index": Derived(
        "Sub-grade", ("sub_grade",), pl.col("sub_grade").cast(pl.Enum(SUB_GRADES), strict=False).to_physical() + 1
    ),
}

# The state stands in for protected traits. The others reach a model through a derived feature.
_NOT_FEATURES = {"state", "credit_score", "earliest_credit", "grade", "sub_grade", "installment"}


def known_by(moment: Moment) -> list[str]:
    """The features that are known at this moment. `month_number` is not among them: a task adds it if it wants it."""
    if moment > Moment.LISTING:
        raise ValueError("Outcomes are never features.")
    known = [name for name, column in COLUMNS.items() if column.moment <= moment]
    derived = [name for name, feature in DERIVED.items() if set(feature.columns) <= {*known, "issued"}]
    return [name for name in known + derived if name not in _NOT_FEATURES and name != "month_number"]


def label(name: str) -> str:
    """A feature's or column's name in plain words. Any other name, such as a task's own covariate, is spelled out."""
    declared = DERIVED.get(name) or COLUMNS.get(name)
    return declared.label if declared else name.replace("_", " ").capitalize()


def columns_of(names: Iterable[str]) -> list[str]:
    """The columns from which these features are made."""
    return list(dict.fromkeys(c for name in names for c in (DERIVED[name].columns if name in DERIVED else (name,))))


def is_category(name: str) -> bool:
    return name in COLUMNS and COLUMNS[name].type is Type.CATEGORY


def expression(name: str, available: Iterable[str]) -> pl.Expr:
    """A feature's value: null throughout if a column that it needs is not available."""
    if not set(columns_of([name])) <= set(available):
        return pl.repeat(None, pl.len(), dtype=pl.String if is_category(name) else pl.Float32).alias(name)
    value = DERIVED[name].value if name in DERIVED else pl.col(name)
    return (value if is_category(name) else value.cast(pl.Float32)).alias(name)


def values(frame: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """The features as named columns, categories not yet encoded."""
    return frame.select(expression(name, frame.columns) for name in names)


class Encoder:
    """A fitted vocabulary, held in a DictVectorizer, and the columnar encoding that agrees with it.

    A number that is unknown becomes NaN, and a category that is unknown or unseen becomes zeros.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)  # one for each matrix column: "dti", "purpose=car"
        self.sources = [name.partition("=")[0] for name in self.names]  # the feature behind each matrix column
        self.features = list(dict.fromkeys(self.sources))
        self.columns = columns_of(self.features)
        self._encodings = list(map(_encoding, self.names))

    @classmethod
    def fit(cls, frame: pl.DataFrame, names: Sequence[str]) -> Self:
        """Keeps, in the order given, the features that the frame knows for more than a few rows."""
        vocabulary: list[dict[str, Any]] = []
        for feature in values(frame, names):
            known = feature.drop_nulls()
            if is_category(feature.name):
                common = known.value_counts(name="rows").filter(pl.col("rows") >= RARE)[feature.name]
                vocabulary += [{feature.name: category} for category in common.sort()]
            elif len(known) >= min(RARE, len(frame)):
                vocabulary.append({feature.name: 0.0})
        return cls(_new_vectorizer().fit(vocabulary).feature_names_)

    @cached_property
    def vectorizer(self) -> "DictVectorizer":
        """Rebuilt from the saved vocabulary when it is asked for."""
        vectorizer = _new_vectorizer()
        vectorizer.feature_names_ = list(self.names)
        vectorizer.vocabulary_ = {name: j for j, name in enumerate(self.names)}
        return vectorizer

    def transform(self, frame: pl.DataFrame) -> np.ndarray:
        return values(frame, self.features).select(self._encodings).to_numpy(order="fortran", writable=True)

    def by_feature(self, per_column: np.ndarray) -> np.ndarray:
        """Sums the last axis over each feature's matrix columns: one-hot importances or contributions become one."""
        starts = [self.sources.index(feature) for feature in self.features]
        return np.add.reduceat(per_column, starts, axis=-1)

    def to_state(self) -> dict[str, Any]:
        return {"feature_names": self.names}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(state["feature_names"])


def _encoding(name: str) -> pl.Expr:
    source, one_hot, category = name.partition("=")
    return pl.col(source).eq_missing(category).cast(pl.Float32).alias(name) if one_hot else pl.col(source)


def _new_vectorizer() -> "DictVectorizer":
    from sklearn.feature_extraction import DictVectorizer

    return DictVectorizer(dtype=np.float32, sparse=False, sort=False)
