"""Each loan's hazards, from a survival forest laid over a smooth trend.

The trees are log-rank trees, with prepayment as a competing risk. A leaf's own Kaplan-Meier curve stops where its
oldest loan stops, so a leaf of young loans would look safe for ever. Each leaf therefore keeps one number instead: its
defaults over those that the trend expected of the same loans in the same months. A tree's curve for a loan is the
trend's, with the default hazard multiplied by that ratio.
"""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

import ml
from loanforest.lending import progress
from loanforest.lending.cashflows.amortization import LONGEST_TERM, Floats
from loanforest.lending.cashflows.histories import DEFAULTED, PREPAID, Histories
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.modelling import engines
from loanforest.lending.modelling.engines import Engine
from loanforest.lending.modelling.features import Encoder
from loanforest.lending.tasks.survival import proportional_hazards, unemployment
from loanforest.lending.tasks.survival.book import FEATURES, Book
from loanforest.lending.tasks.survival.projection import Outlook, Risks
from loanforest.lending.tasks.survival.proportional_hazards import Hazard, Matrix, Scaler
from loanforest.models.columns import TERMS
from ml._kernels.compiling import cached
from ml._kernels.threads import count_threads, in_blocks, run_all, without_library_threads
from ml.predictor import Predictor

TREES = 100
LEAF = 100
PRIOR_DEFAULTS = 3.0  # pulls a small leaf's ratio towards 1
LEAST_DEFAULTS = 40

_MOST_ROWS_A_TREE = 100_000
_BLOCK = 8192  # rows whose leaves are held at once


@dataclass(frozen=True)
class Forecaster:
    encoder: Encoder
    scaler: Scaler
    default: Hazard
    prepay: Hazard
    forest: Any  # predicts the mean ratio
    ratios: NDArray[np.float32]  # one for each leaf

    def risks(self, listings: pl.DataFrame) -> Risks:
        """With every tree's opinion of every loan, so for a limited number of loans."""
        return self._risks(listings, self.encoder.transform(listings))

    def _risks(self, listings: pl.DataFrame, matrix: Matrix) -> Risks:
        scaled = self.scaler.transform(matrix)
        return self.assemble(listings, scaled, self.default.level(scaled), self.ratios[self.forest.apply(matrix)])

    def assemble(self, listings: pl.DataFrame, scaled: Floats, level: Floats, ratios: NDArray[np.float32]) -> Risks:
        ratios *= level.astype(np.float32)[:, np.newaxis]
        rate, term = listings["rate"].to_numpy(), listings["term"].to_numpy()
        return Risks(rate, term, ratios, self.prepay.level(scaled), self.default.by_age, self.prepay.by_age)

    def forecast(self, listings: pl.DataFrame) -> tuple[Outlook, Risks]:
        """For any number of loans. The risks keep only the trees' mean level."""
        matrix = self.encoder.transform(listings)

        def block(rows: slice) -> NDArray:
            risks = self._risks(listings[rows], matrix[rows])
            return np.array([*risks.outlook(), risks.prepay_level])

        *figures, prepay_level = np.hstack(in_blocks(block, len(listings), _BLOCK, count_threads(None)))
        outlook = Outlook(*figures)
        rate, term = listings["rate"].to_numpy(), listings["term"].to_numpy()
        risks = Risks(rate, term, np.empty(0, np.float32), prepay_level, self.default.by_age, self.prepay.by_age)
        return outlook, risks.at_level(outlook.level)

    def effects(self, listings: pl.DataFrame) -> Floats:
        """How far each feature moves each loan's default hazard from a typical loan's, on a log scale.

        The trend's part is exact. The forest's is its TreeSHAP values, scaled to add up to the log of its ratio.
        """
        matrix = self.encoder.transform(listings)
        shares, usual = self.forest.contributions(matrix), self.forest.expected_value_
        change = shares.sum(axis=1, keepdims=True) / usual
        per_unit = np.divide(np.log1p(change), change, out=np.ones_like(change), where=change != 0) / usual
        effects = self.scaler.transform(matrix) * self.default.weights + shares * per_unit
        # Each term also has a profile by age of its own, which is compared over the months that both run.
        by_term = np.log(self.default.by_age[:, : TERMS[0] + 1].sum(axis=1))
        effects[:, self.encoder.names.index("term")] += (by_term - by_term.mean())[
            proportional_hazards.term_index(listings["term"].to_numpy())
        ]
        return self.encoder.by_feature(effects)

    def to_state(self) -> dict[str, Any]:
        plain = {name: asdict(getattr(self, name)) for name in ("scaler", "default", "prepay")}
        return plain | {"encoder": self.encoder.to_state(), "forest": self.forest.to_state(), "ratios": self.ratios}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        default, prepay, forest = (
            Hazard(**state["default"]),
            Hazard(**state["prepay"]),
            Predictor.from_state(state["forest"]),
        )
        shapes = {default.by_age.shape, prepay.by_age.shape}
        if shapes != {(2, LONGEST_TERM + 1)} or state["ratios"].shape != (forest.n_leaves_,):
            raise ValueError("its parts do not fit together")
        encoder, scaler = Encoder.from_state(LENDING_CLUB, state["encoder"]), Scaler(**state["scaler"])
        return cls(encoder, scaler, default, prepay, forest, state["ratios"])


@dataclass(frozen=True)
class Fit:
    """A forecaster together with what only training knows."""

    forecaster: Forecaster
    book: Book
    grown: Any
    scaled: Floats
    leaves: NDArray[np.int32]

    def out_of_bag(self) -> Outlook:
        """Each training loan's outlook from the trees, and the trend, that did not see it."""
        forecaster, book = self.forecaster, self.book
        ratios = forecaster.ratios[self.leaves]
        ratios[~self.grown.oob_mask()] = np.nan
        ratios[np.isnan(ratios).all(axis=1)] = 1
        level = forecaster.default.level_left_out(self.scaled, book.histories, DEFAULTED)
        return forecaster.assemble(book.listings, self.scaled, level, ratios).outlook()

    def importances(self) -> Floats:
        """For each feature, its share of the log-rank statistic over all splits."""
        return self.forecaster.encoder.by_feature(self.grown.feature_importances_)


def fit(book: Book, engine: Engine = "own") -> Fit:
    encoder = Encoder.fit(LENDING_CLUB, book.listings, [*FEATURES, unemployment.FEATURE])
    matrix, loans = encoder.transform(book.listings), book.histories
    scaler = Scaler.fit(matrix)
    scaled = scaler.transform(matrix)
    with without_library_threads():
        default, prepay = run_all(partial(Hazard.fit, scaled, loans), (DEFAULTED, PREPAID), count_threads(None))

    grown = _grow(matrix, loans, engine)
    leaves = grown.apply(matrix)
    defaults = np.column_stack(
        [loans.ending == DEFAULTED, default.level(scaled) * proportional_hazards.exposure(default.by_age, loans)]
    )
    sums = np.full((grown.n_leaves_, 2), PRIOR_DEFAULTS)
    for tree, reached in enumerate(np.ascontiguousarray(leaves.T)):
        _add_to_leaves(reached, grown.in_bag_counts(tree), defaults, sums)
    ratios = (sums[:, 0] / sums[:, 1]).astype(np.float32)
    forecaster = Forecaster(encoder, scaler, default, prepay, grown.with_leaf_values(ratios), ratios)
    return Fit(forecaster, book, grown, scaled, leaves)


def survival_target(event: NDArray, time: NDArray) -> NDArray:
    return np.rec.fromarrays([event, time], dtype=[("event", event.dtype), ("time", time.dtype)])


def _grow(matrix: Matrix, loans: Histories, engine: Engine) -> Any:
    rows = min(len(matrix), _MOST_ROWS_A_TREE)
    settings: dict[str, Any] = {
        "n_estimators": TREES,
        "min_samples_leaf": int(np.clip(LEAF, rows // 500, rows // 20)),
        "max_features": "sqrt",
        "max_samples": rows,
    }
    if engine == "own":
        forest = ml.RandomSurvivalForest(cause_weights=[1, 0], random_state=0, **settings)
        with progress.bar("Survival", TREES, "trees") as bar:
            target = survival_target(loans.ending, loans.months)
            return forest.fit(matrix, target, progress=lambda done, _: bar.update(done - bar.n))
    # scikit-learn has no survival tree. Squared error on the log-rank scores makes nearly the same splits.
    by_age = proportional_hazards.age_profile(loans, DEFAULTED, np.ones(len(loans)))
    scores = (loans.ending == DEFAULTED) - proportional_hazards.exposure(by_age, loans)
    forest = engines.grow("RandomForestRegressor", engine, matrix, scores, "Survival", **settings)
    return _ScikitForest(forest, len(matrix)) if engine == "sklearn" else forest


class _ScikitForest:
    """scikit-learn's forest behind the few methods of ours that fitting needs."""

    def __init__(self, forest: Any, rows: int) -> None:
        self.forest, self.feature_importances_ = forest, forest.feature_importances_
        self.samples = forest.estimators_samples_
        *self.starts, self.n_leaves_ = np.cumsum([0, *(tree.tree_.node_count for tree in forest.estimators_)])
        self.rows = rows

    def apply(self, matrix: Matrix) -> NDArray[np.int32]:
        return (self.forest.apply(matrix) + self.starts).astype(np.int32)

    def in_bag_counts(self, tree: int) -> NDArray[np.uint32]:
        return np.bincount(self.samples[tree], minlength=self.rows).astype(np.uint32)

    def oob_mask(self) -> NDArray[np.bool_]:
        return np.column_stack([self.in_bag_counts(tree) == 0 for tree in range(len(self.samples))])

    def with_leaf_values(self, values: Floats) -> Self:
        return self


@cached(nogil=True)
def _add_to_leaves(reached: NDArray[np.int32], counts: NDArray[np.uint32], amounts: Floats, sums: Floats) -> None:
    for row in range(len(reached)):
        sums[reached[row], 0] += counts[row] * amounts[row, 0]
        sums[reached[row], 1] += counts[row] * amounts[row, 1]
