"""From columns to an answer: encode them, allow for what is not known, and ask the learner.

There are three ways not to know an input. Its column is *absent*, which `absence` corrects for. Its cell is *blank*
where training had enough blanks, and the learner knows what they mean; if that is safer on average, a surcharge takes
the gain away. Or it is a *gap*: a blank or a category that training hardly had, which counts as absent for that row.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from loanforest.lending.modelling import glm
from loanforest.lending.modelling.absence import Correction
from loanforest.lending.modelling.background import Background, medians
from loanforest.lending.modelling.features import RARE, Encoder, columns_of
from loanforest.lending.modelling.glm import Link
from loanforest.lending.modelling.learner import Dataset, Learner, learner_class
from loanforest.lending.profile import Profile

MIN_BLANK_SHARE = 0.001
COMMON_BLANKS = 0.25  # blanks on this share of the rows are a kind of applicant, not something withheld
MIN_CHANCE = 1e-4  # no finite record proves a chance of exactly 0 or 1
# A gap in an input that moves scores by this share of their spread gets a correction of its own, for at most so
# many inputs. Any lesser gap gets only an offset that keeps the mean, which bounds the work for a file full of holes.
MAJOR_EFFECT, MAX_MAJOR = 0.1, 7
SAMPLED_ROWS = 30_000
OFF_CENTRE = 0.25  # in log-odds: the offset from which a median no longer stands for the average


class Effect(NamedTuple):
    """Of giving every background row the same value of one input."""

    size: float  # the mean change in the score, as a share of the scores' standard deviation
    offset: float  # added to the score, it restores the mean answer


@dataclass(frozen=True)
class Unknowns:
    """What stands in for an input that is not known."""

    typical: np.ndarray  # the typical applicant's row
    gaps: list[str]  # the features whose blanks were too few to learn from
    dates: list[str]  # a row without these is of the latest month

    @classmethod
    def fit(cls, encoder: Encoder, X: np.ndarray) -> Self:
        sample = X[np.random.default_rng(0).permutation(len(X))[:SAMPLED_ROWS]]
        typical, gaps, dates = medians(sample), [], []
        for name, span in encoder.slices.items():
            n_blank = int(_is_blank(encoder, name, X).sum())
            if name in encoder.categories:
                typical[span] = np.arange(span.stop - span.start) == sample[:, span].sum(axis=0).argmax()
            elif name in encoder.profile.columns and encoder.profile.columns[name].is_date:
                typical[span] = np.nanmax(X[:, span])
                dates.append(name)
                continue
            elif len(X) - n_blank < min(RARE, len(X)):
                typical[span], n_blank = 0, 0
            if n_blank < max(RARE, MIN_BLANK_SHARE * len(X)):
                gaps.append(name)
                typical[span] = np.nan_to_num(typical[span])
        return cls(typical, gaps, dates)

    def filled(self, data: Dataset) -> Dataset:
        """The training rows, with their gaps filled in place."""
        for name in self.gaps + self.dates:
            span = data.encoder.slices[name]
            data.X[_is_blank(data.encoder, name, data.X), span] = self.typical[span]
        return data


def _is_blank(encoder: Encoder, name: str, X: np.ndarray) -> np.ndarray:
    span = encoder.slices[name]
    return X[:, span].sum(axis=1) == 0 if name in encoder.categories else np.isnan(X[:, span.start])


class Group(NamedTuple):
    """Rows that lack the same inputs, with those filled in."""

    rows: slice | np.ndarray
    X: np.ndarray
    score: Callable[[np.ndarray], np.ndarray]  # of such a matrix
    offset: np.ndarray | float
    correction: Correction | None = None


@dataclass(eq=False)
class Pipeline:
    encoder: Encoder
    unknowns: Unknowns
    learner: Learner
    link: Link
    worse: int  # 1 if a higher score is worse for the applicant, -1 if it is better
    background: Background | None = None  # None for a learner that has its own way with all that is unknown
    effects: dict[str, Effect] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._correction = lru_cache(maxsize=512)(self._fit_correction)
        self._flattery = cache(self._measure_flattery)

    @classmethod
    def fit(cls, data: Dataset, unknowns: Unknowns, learner: Learner, n_rows: int = SAMPLED_ROWS) -> Self:
        """The background is made from `n_rows` of the data."""
        rows = np.random.default_rng(0).permutation(len(data.X))[:n_rows]
        X = data.X[rows]
        background = Background.fit(X, learner.score(X), data.weight[rows], data.encoder.slices.values())
        return cls(data.encoder, unknowns, learner, data.link, data.worse, background)

    def with_learner(self, learner: Learner) -> "Pipeline":
        return replace(self, learner=learner, effects={})

    def predict(self, X: np.ndarray, absent: frozenset[str] = frozenset()) -> np.ndarray:
        """A chance, or an unrounded grade, for each row of the encoder's matrix, which is changed."""
        score = np.empty(len(X))
        for group in self.groups(X, absent):
            score[group.rows] = group.score(group.X) + group.offset
        return self.answer(score)

    def answer(self, score: np.ndarray) -> np.ndarray:
        low, high = (MIN_CHANCE, 1 - MIN_CHANCE) if self.link == "logit" else (1, len(self.encoder.profile.grades))
        return np.minimum(np.maximum(glm.inverse(self.link, score), low), high)

    def groups(self, X: np.ndarray, absent: frozenset[str]) -> Iterator[Group]:
        typical, slices = self.unknowns.typical, self.encoder.slices
        for name in self.unknowns.dates:
            X[np.isnan(X[:, slices[name].start]), slices[name]] = typical[slices[name]]
        if self.background is None:
            yield Group(slice(None), X, self.learner.score, 0.0)
            return
        absent = absent.difference(self.unknowns.dates)
        offset, major = self.surcharge(X, absent), {}
        for name, blank in self.gaps(X, absent):
            X[blank, slices[name]] = typical[slices[name]]
            if self._is_major(name):
                major[name] = blank
            else:
                offset = offset + blank * self.effect(name).offset
        if not major:
            yield self._group(slice(None), X, absent, offset)
            return
        patterns = sum(blank.astype(np.int64) << bit for bit, blank in enumerate(major.values()))
        for pattern in np.unique(patterns).tolist():
            rows = np.flatnonzero(patterns == pattern)
            lacking = absent.union(name for bit, name in enumerate(major) if pattern >> bit & 1)
            yield self._group(rows, X.T.take(rows, axis=1).T, lacking, np.broadcast_to(offset, len(X))[rows])

    def effect(self, name: str) -> Effect:
        if name not in self.effects:
            self.effects[name] = self._effect_of(name, self.unknowns.typical[self.encoder.slices[name]])
        return self.effects[name]

    def surcharge(self, X: np.ndarray, absent: frozenset[str] = frozenset()) -> Any:
        """Added to each row's score, it takes away the most that any of the row's blanks would flatter it."""
        harm: Any = 0.0
        for name, blank in self._blanks(X, self._learned, absent):
            harm = np.maximum(harm, blank * self._flattery(name))
        return self.worse * harm

    @cached_property
    def average_applicant(self) -> np.ndarray:
        """The typical row. But where most applicants miss a cut-off, the median does too, and no value would look worse
        than it. Such an input gets the value that gives the average answer, were everyone to have it."""
        row = self.unknowns.typical.copy()
        if self.background is None or self.link != "logit":
            return row
        average = glm.inverse(self.link, self._background_scores).mean()
        for name, span in self.encoder.slices.items():
            rising = self.worse * self.encoder.directions[span.start]
            if rising and -self.worse * self.effect(name).offset > OFF_CENTRE and not np.isnan(row[span.start]):
                levels = self.background.levels[span.start]
                levels, X = levels[~np.isnan(levels)][:: -self.encoder.directions[span.start]], self.background.X.copy()

                def harm(value: float, X: np.ndarray = X, span: slice = span) -> float:
                    X[:, span] = value
                    return self.worse * (glm.inverse(self.link, self.learner.score(X)).mean() - average)

                row[span] = levels[min(bisect_left(levels, 0.0, key=lambda value: -harm(value)), len(levels) - 1)]
        return row

    @property
    def importances(self) -> np.ndarray:
        return np.array([self.effect(name).size for name in self.encoder.features])

    def to_state(self) -> dict[str, Any]:
        return {
            "encoder": self.encoder.to_state(),
            "unknowns": vars(self.unknowns),
            "kind": self.learner.kind,
            "learner": self.learner.to_state(),
            "link": self.link,
            "worse": self.worse,
            "background": self.background and self.background.to_state(),
            "effects": {name: tuple(self.effect(name)) for name in self.encoder.features},
        }

    @classmethod
    def from_state(cls, profile: Profile, state: dict[str, Any]) -> Self:
        return cls(
            Encoder.from_state(profile, state["encoder"]),
            Unknowns(**state["unknowns"]),
            learner_class(state["kind"]).from_state(state["learner"]),
            state["link"],
            state["worse"],
            state["background"] and Background.from_state(state["background"]),
            {name: Effect(*effect) for name, effect in state["effects"].items()},
        )

    def gaps(self, X: np.ndarray, absent: frozenset[str]) -> Iterator[tuple[str, np.ndarray]]:
        """Each feature that has gaps, and their rows."""
        return self._blanks(X, self.unknowns.gaps, absent)

    def _blanks(self, X: np.ndarray, names: list[str], absent: frozenset[str]) -> Iterator[tuple[str, np.ndarray]]:
        if self.learner.scores_any_blank or not names:
            return
        if len(X) == 1:  # without a NumPy call for each feature
            row = X[0].tolist()
            for name in names:
                cells = row[self.encoder.slices[name]]
                if name not in absent and (not any(cells) if name in self.encoder.categories else math.isnan(cells[0])):
                    yield name, np.ones(1, bool)
            return
        has_nan = np.isnan(X.sum(axis=0)).tolist()
        for name in names:
            suspect = name in self.encoder.categories or has_nan[self.encoder.slices[name].start]
            if suspect and name not in absent and (blank := _is_blank(self.encoder, name, X)).any():
                yield name, blank

    @cached_property
    def _learned(self) -> list[str]:
        """The features whose blanks the learner knows, and which do not mean "none"."""
        profile, others = self.encoder.profile, {*self.unknowns.gaps, *self.unknowns.dates}
        meant = {name for name, column in profile.columns.items() if column.blank_means_none}
        return [
            name
            for name in self.encoder.features
            if name not in others and meant.isdisjoint(columns_of(profile, [name]))
        ]

    def _measure_flattery(self, name: str) -> float:
        """How much safer the rows that have a value would look without it."""
        assert self.background
        known = ~_is_blank(self.encoder, name, self.background.X)
        if known.mean() < 1 - COMMON_BLANKS:
            return 0.0
        return max(
            0.0, self.worse * self._effect_of(name, 0 if name in self.encoder.categories else np.nan, known).offset
        )

    def _effect_of(self, name: str, value: np.ndarray | float, rows: np.ndarray | slice = slice(None)) -> Effect:
        assert self.background
        X = self.background.X[rows].copy()
        X[:, self.encoder.slices[name]] = value
        full, changed, offset = self._background_scores[rows], self.learner.score(X), 0.0
        for _ in range(4):
            answers = glm.inverse(self.link, changed + offset)
            short = (glm.inverse(self.link, full) - answers).mean()
            offset += float(np.clip(short / glm.variance(self.link, answers).mean(), -2, 2))
        return Effect(float(abs(full - changed).mean() / (full.std() or 1)), offset)

    def _is_major(self, name: str) -> bool:
        if name in self.encoder.profile.names("grade", "rate"):  # whatever its effect, each says much of the other
            return True
        size = self.effect(name).size
        return size > MAJOR_EFFECT and int((self.importances >= size).sum()) <= MAX_MAJOR

    def _group(self, rows: slice | np.ndarray, X: np.ndarray, absent: frozenset[str], offset: Any) -> Group:
        if not absent:
            return Group(rows, X, self.learner.score, offset)
        correction = self._correction(absent)
        return Group(rows, correction.fill(X), lambda X: correction.apply(X, self.learner.score(X)), offset, correction)

    def _fit_correction(self, absent: frozenset[str]) -> Correction:
        assert self.background
        columns = np.array([source in absent for source in self.encoder.sources])
        directions, X = self.worse * self.encoder.directions, self.background.X
        full = self._background_scores + self.surcharge(X) - self.surcharge(X, absent)
        return Correction.fit(
            self.background, columns, self.learner.score, self.link, directions, self.unknowns.typical, full
        )

    @cached_property
    def _background_scores(self) -> np.ndarray:
        assert self.background
        return self.learner.score(self.background.X)
