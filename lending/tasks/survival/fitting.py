"""Fitting the hazard model: grow the forest, give its leaves their ratios, then regress on what it misses."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import ml
from loanforest.lending import progress
from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.cashflows.histories import DEFAULTED, PREPAID, Histories
from loanforest.lending.modelling import engines
from loanforest.lending.modelling.engines import Engine
from loanforest.lending.modelling.features import Encoder
from loanforest.lending.tasks.survival.baseline import Baseline, typical_terms
from loanforest.lending.tasks.survival.book import Book, inputs
from loanforest.lending.tasks.survival.hazard_model import HazardModel
from loanforest.lending.tasks.survival.projection import Projection
from loanforest.lending.tasks.survival.proportional_hazards import Matrix, ProportionalHazard, Scaler
from ml._kernels.compiling import cached
from ml._kernels.threads import count_threads, run_all, without_library_threads

TREES = 100
LEAF = 100
PRIOR_DEFAULTS = 3.0  # pulls a small leaf's ratio towards 1
MIN_DEFAULTS = 40

_MAX_ROWS_A_TREE = 100_000


@dataclass(frozen=True)
class Fit:
    """A model together with what only training knows."""

    model: HazardModel
    book: Book
    forest: Any
    scaled: Floats
    unseen_ratios: NDArray[np.float32]  # loans by trees; NaN where the tree drew the loan
    offset: Floats  # their mean

    def out_of_bag(self) -> Projection:
        """Each training loan's projection from the trees, and the regression, that did not see it."""
        model, loans = self.model, self.book.histories
        level = model.default.level_left_out(self.scaled, loans, DEFAULTED, self.offset)
        levels = self.unseen_ratios * level.astype(np.float32)[:, np.newaxis]
        return model.assemble(loans.rate, loans.term, levels, model.prepay.level(self.scaled)).project()

    def importances(self) -> Floats:
        """For each feature, its share of the log-rank statistic over all splits."""
        return self.model.encoder.by_feature(self.forest.feature_importances_)


def fit(book: Book, engine: Engine = "own") -> Fit:
    profile, loans = book.profile, book.histories
    encoder = Encoder.fit(profile, book.listings, inputs(profile))
    matrix, worse = encoder.transform(book.listings), encoder.directions
    # With a baseline for each term, a longer term could look safer.
    terms = typical_terms(loans.term)[-1:] if profile.roles["term"].more_is else typical_terms(loans.term)

    forest = _grow(matrix, loans, engine)
    leaves = np.ascontiguousarray(forest.apply(matrix).T)
    expected = Baseline.fit(loans, DEFAULTED, terms=terms).exposure(loans, DEFAULTED)
    defaults = np.column_stack([loans.ending == DEFAULTED, expected])
    sums, drawn = np.full((forest.n_leaves_, 2), PRIOR_DEFAULTS), np.empty(leaves.shape, bool)
    for tree, reached in enumerate(leaves):
        _add_to_leaves(reached, counts := forest.in_bag_counts(tree), defaults, sums)
        drawn[tree] = counts
    ratios = forest.monotone_leaf_values(sums[:, 0] / sums[:, 1], sums[:, 1], worse).astype(np.float32)

    drawn[:, drawn.all(axis=0)] = False  # with very few trees, a loan can be in them all
    unseen = np.where(drawn, np.float32("nan"), ratios[leaves]).T
    offset = unseen.mean(axis=1, where=~drawn.T, dtype=np.float64)
    scaler = Scaler.fit(matrix)
    scaled = scaler.transform(matrix)
    regressions: list[Any] = [(DEFAULTED, worse, terms, offset), (PREPAID, -worse, terms)]
    with without_library_threads():
        default, prepay = run_all(
            lambda asked: ProportionalHazard.fit(scaled, loans, *asked), regressions, count_threads(None)
        )
    model = HazardModel(encoder, scaler, default, prepay, forest.with_leaf_values(ratios), ratios)
    return Fit(model, book, forest, scaled, unseen, offset)


def survival_target(event: NDArray, time: NDArray) -> NDArray:
    return np.rec.fromarrays([event, time], dtype=[("event", event.dtype), ("time", time.dtype)])


def _grow(matrix: Matrix, loans: Histories, engine: Engine) -> Any:
    rows = min(len(matrix), _MAX_ROWS_A_TREE)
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
    scores = (loans.ending == DEFAULTED) - Baseline.fit(loans, DEFAULTED).exposure(loans, DEFAULTED)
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

    def monotone_leaf_values(self, values: Floats, weights: Floats, monotonic_cst: NDArray) -> Floats:
        """Left free: this forest is only compared, and never served."""
        return values

    def with_leaf_values(self, values: Floats) -> Self:
        return self


@cached(nogil=True)
def _add_to_leaves(reached: NDArray[np.int32], counts: NDArray[np.uint32], amounts: Floats, sums: Floats) -> None:
    for row in range(len(reached)):
        sums[reached[row], 0] += counts[row] * amounts[row, 0]
        sums[reached[row], 1] += counts[row] * amounts[row, 1]
