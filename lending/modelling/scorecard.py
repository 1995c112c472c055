"""A points scorecard: a few bins for each input, each worth whole points. More points are better.

All inputs are fitted together, by backfitting on fine bins, so that two which say the same thing share the credit.
Neighbours that the data cannot tell apart are then merged, and the fit is repeated. A number's points only rise or only
fall: the way that the profile declares, or else the way that the data leans.
"""

import math
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import scipy

from loanforest.lending.modelling import glm
from loanforest.lending.modelling.engines import Engine
from loanforest.lending.modelling.learner import Dataset, Learner

BASE_POINTS, BASE_ODDS, POINTS_TO_DOUBLE = 600, 50, 20
FACTOR = POINTS_TO_DOUBLE / math.log(2)
EVEN_ODDS = BASE_POINTS - FACTOR * math.log(BASE_ODDS)

FINE_BINS, MAX_BINS = 32, 8
MIN_GAIN = 0.25  # the chi-square that keeps two neighbours apart; low, as the ridge has shrunk them already
RIDGE = 5.0
ROUNDS = 8
MAX_ROWS = 300_000


@dataclass(frozen=True)
class Characteristic:
    """One input's bins. The last of `points` is for a blank, or a category that has no column."""

    feature: str
    start: int  # its first matrix column
    edges: list[float] | None  # a number's bins each begin at an edge, but for the first
    points: np.ndarray  # for a category, one for each of its columns

    def codes(self, X: np.ndarray) -> np.ndarray:
        blank = len(self.points) - 1
        if self.edges is None:
            block = X[:, self.start : self.start + blank]
            return np.where(block.any(axis=1), block.argmax(axis=1), blank)
        values = X[:, self.start]
        return np.where(np.isnan(values), blank, np.searchsorted(np.array(self.edges, np.float32), values, "right"))


@dataclass(frozen=True)
class Scorecard(Learner):
    kind = "scorecard"
    title = "Scorecard"
    scores_any_blank = True

    base: int
    characteristics: list[Characteristic]
    worse: int  # 1 if the modelled outcome is the bad one

    @classmethod
    def fit(cls, data: Dataset, engine: Engine) -> Self:
        if len(data.y) > MAX_ROWS:
            data = data.part(np.random.default_rng(0).permutation(len(data.y))[:MAX_ROWS])
        X, average = np.asfortranarray(data.X), np.average(data.y, weights=data.weight)
        intercept = math.log(average / (1 - average))
        terms = [_Term(_fine_bins(data, X, name), X, data) for name in data.encoder.features]
        score = np.full(len(X), intercept)
        # Short first steps keep the first of several like inputs from taking all that they share.
        for step in np.linspace(0.15, 1, ROUNDS):
            intercept += _backfit(terms, score, data, step)
        for term in terms:
            term.coarsen(score)
        for _ in range(ROUNDS // 2):
            intercept += _backfit(terms, score, data, 1)
        kept = [found for term in terms if (found := term.in_points(-data.worse * FACTOR)).points.any()]
        return cls(round(EVEN_ODDS - data.worse * FACTOR * intercept), kept, data.worse)

    def points(self, X: np.ndarray) -> np.ndarray:
        return sum((each.points[each.codes(X)] for each in self.characteristics), np.full(len(X), self.base))

    def score(self, X: np.ndarray) -> np.ndarray:
        return self.worse * (EVEN_ODDS - self.points(X)) / FACTOR

    def to_state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(state["base"], [Characteristic(**each) for each in state["characteristics"]], state["worse"])


def _fine_bins(data: Dataset, X: np.ndarray, name: str) -> Characteristic:
    span = data.encoder.slices[name]
    if name in data.encoder.categories:
        return Characteristic(name, span.start, None, np.zeros(span.stop - span.start + 1))
    known = np.sort(X[~np.isnan(X[:, span.start]), span.start])
    # The outer cuts part a rare value, such as a flag, from the rest.
    levels = np.r_[0.005, 0.015, np.arange(1, FINE_BINS) / FINE_BINS, 0.985, 0.995]
    quantiles = known[(levels * len(known)).astype(int)] if len(known) else known
    above = np.unique(np.searchsorted(known, quantiles, "right"))
    edges = [_roundest(float(known[at - 1]), float(known[at])) for at in above if at < len(known)]
    column = data.encoder.profile.columns.get(name)
    if column and column.band:
        edges = [math.ceil(edge / column.band) * column.band for edge in edges]
    return Characteristic(name, span.start, edges, np.zeros(len(edges) + 2))


def _roundest(below: float, above: float) -> float:
    """The number with the fewest digits that is over `below` and no more than `above`, in 32 bits."""
    for digits in range(-math.floor(math.log10(max(abs(below), abs(above)))) - 1, 50):
        for edge in (round(above, digits), round(round(above, digits) - 10.0**-digits, digits)):
            if below < np.float32(edge) <= above:
                return edge + 0.0
    return above


class _Term:
    """One input's part of the log-odds while it is fitted."""

    def __init__(self, bins: Characteristic, X: np.ndarray, data: Dataset) -> None:
        self.bins, self.codes = bins, bins.codes(X)
        self.group = np.arange(len(bins.points))  # of each fine bin
        self.values, self.sizes = np.zeros((2, len(bins.points)))
        self.direction = None if bins.edges is None else int(data.directions[bins.start])

    def update(self, gradient: np.ndarray, curvature: np.ndarray, step: float) -> np.ndarray:
        """One Newton step, put in order by isotonic regression. Returns the change in each row's score."""
        slopes, self.sizes = np.array(
            [np.bincount(self.codes, each, len(self.values)) for each in (gradient, curvature)]
        )
        weights = self.sizes + RIDGE
        target = (self.sizes * self.values - slopes) / weights
        if self.direction is not None:
            ways = [self.direction > 0] if self.direction else [True, False]
            fits = [
                scipy.optimize.isotonic_regression(target[:-1], weights=weights[:-1], increasing=up).x for up in ways
            ]
            target[:-1] = min(fits, key=lambda fit: weights[:-1] @ (fit - target[:-1]) ** 2)
        change = step * (target - self.values)
        self.values = self.values + change
        return change[self.codes]

    def coarsen(self, score: np.ndarray) -> None:
        """Merge the most alike neighbours, again and again. Categories are neighbours in the order of their risk."""
        order = (
            np.argsort(self.values[:-1], kind="stable") if self.direction is None else np.arange(len(self.values) - 1)
        )
        groups, sizes, values = [[each] for each in order], list(self.sizes[order] + 1e-9), list(self.values[order])
        while len(groups) > 1:
            gains = [a * b / (a + b) * (u - v) ** 2 for (a, u), (b, v) in pairwise(zip(sizes, values, strict=True))]
            at = int(np.argmin(gains))
            if gains[at] >= MIN_GAIN and len(groups) <= MAX_BINS:
                break
            pair = slice(at, at + 2)
            values[pair] = [np.average(values[pair], weights=sizes[pair])]
            groups[pair], sizes[pair] = [groups[at] + groups[at + 1]], [sizes[at] + sizes[at + 1]]
        for number, members in enumerate([*groups, [-1]]):
            self.group[members] = number
        merged = np.array([*values, self.values[-1]])
        score += (merged[self.group] - self.values)[self.codes]
        self.values, self.codes = merged, self.group[self.codes]

    def in_points(self, factor: float) -> Characteristic:
        points = np.rint(factor * self.values).astype(np.int64)[self.group]
        if self.bins.edges is None:
            return replace(self.bins, points=points)
        steps = np.flatnonzero(np.diff(points[:-1]))
        return replace(self.bins, edges=[self.bins.edges[at] for at in steps], points=points[[0, *(steps + 1), -1]])


def _backfit(terms: list[_Term], score: np.ndarray, data: Dataset, step: float) -> float:
    """One pass over the inputs, which changes `score`. Returns the change in the intercept."""
    moved = 0.0
    for term in terms:
        chance = glm.inverse("logit", score)
        gradient, curvature = data.weight * (chance - data.y), data.weight * chance * (1 - chance)
        shift = -gradient.sum() / curvature.sum()
        score += shift + term.update(gradient + shift * curvature, curvature, step)
        moved += shift
    return moved
