"""Each loan's hazards, from a survival forest and a proportional hazards regression on what the forest misses.

The trees are log-rank trees, with prepayment as a competing risk. A leaf's own Kaplan-Meier curve stops where its
oldest loan stops, so a leaf of young loans would look safe for ever. Each leaf therefore keeps one number instead: its
defaults over those that the baseline hazard expected of the same loans in the same months. A tree's default hazard for
a loan is the baseline's, times that ratio, times the regression's level.

Where an input has a direction, a worse value cannot lower the default hazard in the regression or in any tree, nor
raise the prepayment hazard. So it cannot lower the chance of default.
"""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any, ClassVar, Self, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.modelling.absence import Correction
from loanforest.lending.modelling.background import Background
from loanforest.lending.modelling.features import Encoder
from loanforest.lending.modelling.learner import Learner
from loanforest.lending.modelling.pipeline import SAMPLED_ROWS, Group, Pipeline, Unknowns
from loanforest.lending.profile import Profile
from loanforest.lending.tasks.survival.projection import Hazards, Projection
from loanforest.lending.tasks.survival.proportional_hazards import Matrix, ProportionalHazard, Scaler
from ml._kernels.threads import count_threads, in_blocks
from ml.predictor import Predictor

_BLOCK = 8192  # rows whose leaves are held at once


@dataclass(frozen=True)
class HazardModel:
    scores_any_blank: ClassVar = False  # with `score`, what a Pipeline asks of its learner

    encoder: Encoder
    scaler: Scaler
    default: ProportionalHazard
    prepay: ProportionalHazard
    forest: Any  # predicts the mean ratio
    ratios: NDArray[np.float32]  # one for each leaf

    # What stands in for inputs that are not known. Without these, the trees and the regression take them for blanks.
    unknowns: Unknowns | None = None
    background: Background | None = None

    def with_background(self, listings: pl.DataFrame) -> Self:
        """Ready for files that lack some inputs. `listings` are those that it learned from."""
        matrix = self.encoder.transform(listings)
        unknowns = Unknowns.fit(self.encoder, matrix)
        sample = matrix[np.random.default_rng(0).permutation(len(matrix))[:SAMPLED_ROWS]]
        background = Background.fit(sample, self.score(sample), None, self.encoder.slices.values())
        return replace(self, unknowns=unknowns, background=background)

    def score(self, matrix: Matrix) -> Floats:
        """The log of the trees' mean level of default hazard."""
        return np.log(self.forest.predict(matrix) * self.default.level(self.scaler.transform(matrix)))

    def hazards(self, listing: pl.DataFrame) -> Hazards:
        """Of one loan, with every tree's level."""
        (group,), (rate, term) = self._groups(listing), self._rate_and_term(listing)
        return self.assemble(rate, term, *self._levels(group, slice(None)))

    def assemble(self, rate: Floats, term: NDArray, levels: NDArray[np.float32], prepay_level: Floats) -> Hazards:
        profile, baselines = self.encoder.profile, (self.default.baseline, self.prepay.baseline)
        return Hazards(rate, term, levels, prepay_level, *baselines, profile.service_fee, profile.recovery_rate)

    def predict(self, listings: pl.DataFrame) -> tuple[Projection, Hazards]:
        """For any number of loans. The hazards keep only the trees' mean level."""
        rate, term = self._rate_and_term(listings)
        figures = np.empty((len(Projection._fields) + 1, len(listings)))

        def project(group: Group, places: NDArray, block: slice) -> None:
            rows = places[block]
            hazards = self.assemble(rate[rows], term[rows], *self._levels(group, block))
            figures[:, rows] = [*hazards.project(), hazards.prepay_level]

        for group in self._groups(listings):
            places = np.arange(len(listings))[group.rows]
            in_blocks(partial(project, group, places), len(places), _BLOCK, count_threads(None))
        projection = Projection(*figures[:-1])
        return projection, self.assemble(rate, term, projection.level.astype(np.float32)[:, np.newaxis], figures[-1])

    def effects(self, listing: pl.DataFrame) -> Floats:
        """How far each feature moves one loan's default hazard from a typical loan's, on a log scale.

        The regression's part is exact. The forest's is its TreeSHAP values, scaled to add up to the log of its ratio.
        """
        (matrix,) = (group.X for group in self._groups(listing))
        shares, usual = self.forest.contributions(matrix), self.forest.expected_value_
        change = shares.sum(axis=1, keepdims=True) / usual
        per_unit = np.divide(np.log1p(change), change, out=np.ones_like(change), where=change != 0) / usual
        effects = self.scaler.transform(matrix) * self.default.weights + shares * per_unit
        if (name := self.encoder.profile.roles["term"].name) in self.encoder.names:
            # Each term also has a baseline of its own, which is compared over the months that all run.
            baseline = self.default.baseline
            by_term = np.log(baseline.up_to(baseline.terms[0]).sum(axis=1))
            rows = baseline.row(listing[name].to_numpy())
            effects[:, self.encoder.names.index(name)] += (by_term - by_term.mean())[rows]
        return self.encoder.by_feature(effects)

    def to_state(self) -> dict[str, Any]:
        parts = {name: getattr(self, name).to_state() for name in ("encoder", "default", "prepay", "forest")}
        stand_ins = {
            "unknowns": self.unknowns and asdict(self.unknowns),
            "background": self.background and self.background.to_state(),
        }
        return parts | stand_ins | {"scaler": asdict(self.scaler), "ratios": self.ratios}

    @classmethod
    def from_state(cls, profile: Profile, state: dict[str, Any]) -> Self:
        default, prepay = (ProportionalHazard.from_state(state[name]) for name in ("default", "prepay"))
        forest = Predictor.from_state(state["forest"])
        same_terms = np.array_equal(default.baseline.terms, prepay.baseline.terms)
        if not same_terms or state["ratios"].shape != (forest.n_leaves_,):
            raise ValueError("its parts do not fit together")
        encoder, scaler = Encoder.from_state(profile, state["encoder"]), Scaler(**state["scaler"])
        unknowns = state["unknowns"] and Unknowns(**state["unknowns"])
        background = state["background"] and Background.from_state(state["background"])
        return cls(encoder, scaler, default, prepay, forest, state["ratios"], unknowns, background)

    def _rate_and_term(self, listings: pl.DataFrame) -> list[NDArray]:
        return [listings[name].to_numpy() for name in self.encoder.profile.names("rate", "term")]

    def _groups(self, listings: pl.DataFrame) -> Iterable[Group]:
        """Rows that lack the same inputs, with those filled in."""
        one = len(listings) == 1  # as in a call of the API, where polars would take most of the time
        matrix = self.encoder.encode(listings.row(0, named=True)) if one else self.encoder.transform(listings)
        if self.unknowns is None:
            return [Group(slice(None), matrix, self.score, 0.0, None)]
        return self._pipeline.groups(matrix, self.encoder.absent(listings.columns))

    def _levels(self, group: Group, block: slice) -> tuple[NDArray[np.float32], Floats]:
        """Each tree's level of default hazard, and the level of prepayment."""
        matrix, offset = group.X[block], np.broadcast_to(group.offset, len(group.X))[block]
        scaled, ratios = self.scaler.transform(matrix), self.ratios[self.forest.apply(matrix)]
        level, prepay = self.default.level(scaled), self.prepay.level(scaled)
        if correction := group.correction:
            # Where the correction flattens the trees' mean it flattens each tree, which keeps every one monotone.
            mean, power = np.log(ratios.mean(axis=1)), min(correction.slope, 1)
            level = np.exp(correction.apply(matrix, mean + np.log(level)) - power * mean)
            ratios **= np.float32(power)
            prepay = np.exp(self._prepay_correction(tuple(correction.absent)).apply(matrix, np.log(prepay)))
        ratios *= (level * np.exp(offset)).astype(np.float32)[:, np.newaxis]
        return ratios, prepay

    @cached_property
    def _pipeline(self) -> Pipeline:
        assert self.unknowns
        return Pipeline(self.encoder, self.unknowns, cast(Learner, self), "log", 1, self.background)

    @cached_property
    def _prepay_correction(self) -> Callable[[tuple[int, ...]], Correction]:
        def score(matrix: Matrix) -> Floats:
            return np.log(self.prepay.level(self.scaler.transform(matrix)))

        @lru_cache(maxsize=512)
        def fit(columns: tuple[int, ...]) -> Correction:
            assert self.background and self.unknowns
            absent = np.isin(np.arange(len(self.encoder.names)), columns)
            return Correction.fit(
                self.background, absent, score, "log", -self.encoder.directions, self.unknowns.typical
            )

        return fit
