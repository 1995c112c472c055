"""From a typed frame to a matrix: the one path that training, a scored file and a single form all take.

A feature has the name of its column or derived input. A grade counts from 1 for the best, and a date is its month's
number. A name that the profile does not know, such as a task's own covariate, is a plain numeric column.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from loanforest.lending import months
from loanforest.lending.modelling import derived
from loanforest.lending.modelling.derived import Values
from loanforest.lending.profile import Known, Profile, Type, Use

if TYPE_CHECKING:
    from sklearn.feature_extraction import DictVectorizer

RARE = 20  # a category seen fewer times than this gets no column of its own
MAX_CATEGORIES = 40  # nor does one beyond this many commoner ones, so that the matrix stays narrow
_LARGEST = 1e30  # the trees refuse what overflows 32 bits
_SEQUENCES = (list, tuple, np.ndarray)


def inputs(profile: Profile, task: str, known: Known) -> list[str]:
    """The features that a task may use at that moment, so that an outcome cannot reach a model by accident."""
    if known is Known.OUTCOME:
        raise ValueError("Outcomes are never features.")
    allowed = {name for name, c in profile.stored.items() if c.known.rank <= known.rank and task not in c.not_for}
    made = (name for name, each in profile.derived.items() if task not in each.not_for)
    return [
        *(name for name, column in profile.stored.items() if name in allowed and column.use is Use.INPUT),
        *(name for name in made if allowed.issuperset(columns_of(profile, [name]))),
    ]


def before_pricing(profile: Profile, task: str) -> list[str]:
    """Those known before a loan is graded. Whatever the profile says of the grade and the rate, they are not."""
    pricing = set(profile.names("grade", "grade_group", "rate", "installment"))
    names = inputs(profile, task, Known.CREDIT_REPORT)
    return [name for name in names if pricing.isdisjoint(columns_of(profile, [name]))]


def label(profile: Profile, name: str) -> str:
    declared = profile.derived.get(name) or profile.columns.get(name)
    return declared.label if declared else name.replace("_", " ").capitalize()


def columns_of(profile: Profile, names: Iterable[str]) -> list[str]:
    """The columns from which these features are made."""
    read = (derived.reads(profile, name) if name in profile.derived else [name] for name in names)
    return list(dict.fromkeys(column for columns in read for column in columns))


def is_category(profile: Profile, name: str) -> bool:
    column = profile.columns.get(name)
    return column is not None and column.type is Type.CATEGORY and column.role != "grade"


def values(
    profile: Profile, frame: pl.DataFrame, names: Iterable[str], floors: Mapping[str, Mapping[str, float]] | None = None
) -> pl.DataFrame:
    """The features as named columns, categories not yet encoded. One that lacks a column is null throughout."""
    available, selected = set(frame.columns), []
    for name in names:
        value, column = pl.col(name), profile.columns.get(name)
        if not available.issuperset(columns_of(profile, [name])):
            value = pl.repeat(None, len(frame))
        elif name in profile.derived:
            value = pl.lit(derived.of_frame(profile, name, frame, (floors or {}).get(name, {})))
        elif column and column.role == "grade":
            value = value.cast(pl.Enum(profile.grades), strict=False).to_physical().cast(pl.Int32) + 1
        elif column and column.is_date:
            value = months.number(value.cast(pl.Date))
        elif column and column.band:
            value = value // column.band * column.band
        selected.append(value.cast(pl.String if is_category(profile, name) else pl.Float32).alias(name))
    return frame.select(selected)


class Encoder:
    """A fitted vocabulary, held in a DictVectorizer, and the columnar encoding that agrees with it.

    A number that is unknown becomes NaN, and a category that is unknown or unseen becomes zeros.
    """

    def __init__(
        self, profile: Profile, names: Iterable[str], monotone: Mapping[str, derived.Monotone] | None = None
    ) -> None:
        self.profile = profile
        self.names = list(names)  # one for each matrix column: "dti", "purpose=car"
        self.sources = [_source(profile, name) for name in self.names]  # the feature behind each matrix column
        self.features = list(dict.fromkeys(self.sources))
        self.columns = columns_of(profile, self.features)
        self.left_out: dict[str, str] = {}  # why `fit` passed over a feature
        self._monotone = dict(monotone or {})
        self.floors = {name: each.floors for name, each in self._monotone.items()}  # see `derived.Monotone`

    @classmethod
    def fit(cls, profile: Profile, frame: pl.DataFrame, names: Sequence[str]) -> Self:
        """Keeps, in the order given, the features that the frame knows for more than a few rows."""
        vocabulary: list[dict[str, Any]] = []
        monotone, left_out = {}, {}
        for name in names:
            known = values(profile, frame, [name]).to_series().drop_nulls()
            if is_category(profile, name):
                counts = known.alias("category").value_counts().filter(pl.col("count") >= RARE)
                common = counts.sort("count", "category", descending=[True, False])["category"].head(MAX_CATEGORIES)
                vocabulary += [{name: category} for category in common.sort()]
                if common.is_empty():
                    left_out[name] = f"None of its values is on {RARE} rows"
            elif len(known) < min(RARE, len(frame)):
                left_out[name] = f"Fewer than {RARE} rows have a value"
            elif name not in profile.derived:
                vocabulary.append({name: 0.0})
            elif found := derived.monotone(profile, name, frame):
                vocabulary.append({name: 0.0})
                monotone[name] = found
            else:
                left_out[name] = "With it, the model could not keep to every declared direction (more_is)"
        encoder = cls(profile, _new_vectorizer().fit(vocabulary).feature_names_ if vocabulary else [], monotone)
        encoder.left_out = left_out
        return encoder

    @cached_property
    def vectorizer(self) -> "DictVectorizer":
        """Rebuilt from the saved vocabulary when it is asked for."""
        vectorizer = _new_vectorizer()
        vectorizer.feature_names_ = list(self.names)
        vectorizer.vocabulary_ = {name: j for j, name in enumerate(self.names)}
        return vectorizer

    @cached_property
    def directions(self) -> np.ndarray:
        """For each matrix column, 1 if more is worse for the applicant, -1 if it is better, else 0."""
        declared = {**self.profile.columns, **self.profile.derived}
        found = {name: derived.direction(declared[name]) for name in self.features if name in declared}
        found |= {name: each.direction for name, each in self._monotone.items()}
        return np.array([found.get(source, 0) for source in self.sources], np.int64)

    @cached_property
    def slices(self) -> dict[str, slice]:
        """Each feature's matrix columns."""
        first = {source: j for j, source in reversed(list(enumerate(self.sources)))}
        return {source: slice(first[source], j + 1) for j, source in enumerate(self.sources)}

    @cached_property
    def categories(self) -> dict[str, list[str]]:
        """For each categorical feature, the categories of its matrix columns."""
        spans = {name: span for name, span in self.slices.items() if is_category(self.profile, name)}
        return {name: [each[len(name) + 1 :] for each in self.names[span]] for name, span in spans.items()}

    def absent(self, columns: Iterable[str]) -> frozenset[str]:
        """The features that cannot be made from these columns."""
        given = set(columns)
        return frozenset(name for name, read in self._reads.items() if not given.issuperset(read))

    def transform(self, frame: pl.DataFrame) -> np.ndarray:
        X = np.empty((len(frame), len(self.names)), np.float32, order="F")
        for feature in values(self.profile, frame, self.features, self.floors):
            span = self.slices[feature.name]
            if categories := self.categories.get(feature.name):
                codes = feature.cast(pl.Enum(categories), strict=False).to_physical().fill_null(len(categories))
                X[:, span] = (np.arange(len(categories), dtype=np.uint16)[:, None] == codes.to_numpy()).T
            else:
                X[:, span.start] = feature.to_numpy()
        return np.clip(X, -_LARGEST, _LARGEST, out=X)

    def encode(self, given: Values) -> np.ndarray:
        """What `transform` gives, from plain values and in microseconds. A single value stands for every row."""
        sizes = [len(value) for value in given.values() if isinstance(value, _SEQUENCES)]
        X = np.full((max(sizes, default=1), len(self.names)), np.nan)
        for name, span in self.slices.items():
            value, column = given.get(name), self.profile.columns.get(name)
            if name in self.categories:
                X[:, span] = np.array(value, object)[..., None] == self._category_arrays[name]
            elif name in self.profile.derived:
                if all(each in given for each in self._reads[name]):
                    X[:, span.start] = derived.of_values(self.profile, name, given, self.floors.get(name, {}))
            elif value is not None:
                if column and column.role == "grade":
                    value = _each(self._grade_numbers.get, value)
                elif column and column.is_date:
                    value = _each(lambda day: day and months.month_number(day), value)
                X[:, span.start] = value
                if column and column.band:
                    X[:, span.start] = X[:, span.start] // column.band * column.band
        return np.maximum(np.minimum(X, _LARGEST), -_LARGEST).astype(np.float32)

    def by_feature(self, per_column: np.ndarray) -> np.ndarray:
        """Sums the last axis over each feature's matrix columns: one-hot importances or contributions become one."""
        return np.add.reduceat(per_column, [span.start for span in self.slices.values()], axis=-1)

    def to_state(self) -> dict[str, Any]:
        return {"feature_names": self.names, "monotone": {name: tuple(each) for name, each in self._monotone.items()}}

    @classmethod
    def from_state(cls, profile: Profile, state: dict[str, Any]) -> Self:
        monotone = {name: derived.Monotone(*each) for name, each in state.get("monotone", {}).items()}
        return cls(profile, state["feature_names"], monotone)

    @cached_property
    def _reads(self) -> dict[str, list[str]]:
        return {name: columns_of(self.profile, [name]) for name in self.features}

    @cached_property
    def _category_arrays(self) -> dict[str, np.ndarray]:
        return {name: np.array(categories, object) for name, categories in self.categories.items()}

    @cached_property
    def _grade_numbers(self) -> dict[str, int]:
        return {grade: number for number, grade in enumerate(self.profile.grades, 1)}


def _each(convert: Callable[[Any], Any], value: Any) -> Any:
    return list(map(convert, value)) if isinstance(value, _SEQUENCES) else convert(value)


def _source(profile: Profile, name: str) -> str:
    """A heading may hold an equals sign itself."""
    if name in profile.columns or name in profile.derived:
        return name
    prefixes = (name[:at] for at in range(len(name) - 1, 0, -1) if name[at] == "=")
    return next((prefix for prefix in prefixes if is_category(profile, prefix)), name)


def _new_vectorizer() -> "DictVectorizer":
    from sklearn.feature_extraction import DictVectorizer

    return DictVectorizer(dtype=np.float32, sparse=False, sort=False)
