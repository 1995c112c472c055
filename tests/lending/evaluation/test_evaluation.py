from datetime import date

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as oracle

from loanforest.lending import months
from loanforest.lending.errors import NotEnoughData
from loanforest.lending.evaluation import drift, metrics
from loanforest.lending.evaluation.holdout import Selection

rng = np.random.default_rng(0)
CHANCE = rng.beta(2, 5, 2000).round(2)
TRUTH = rng.random(2000) < CHANCE


@pytest.mark.parametrize(
    ("ours", "theirs", "truth"),
    [
        (metrics.auc, oracle.roc_auc_score, TRUTH),
        (metrics.log_loss, oracle.log_loss, TRUTH),
        (metrics.r_squared, oracle.r2_score, CHANCE + rng.normal(0, 0.1, 2000)),
    ],
)
def test_figures_equal_scikit_learns_and_errors_equal_the_bootstraps(ours, theirs, truth):
    value, error = ours(truth, CHANCE)
    resamples = np.random.default_rng(1).integers(2000, size=(400, 2000))
    assert value == pytest.approx(theirs(truth, CHANCE))
    assert error == pytest.approx(np.std([ours(truth[rows], CHANCE[rows])[0] for rows in resamples]), rel=0.12)


def test_calibration_error_by_hand():
    truth, chance = np.array([True, False, False, False, True, True]), np.array([0.15] * 4 + [1.0] * 2)
    assert metrics.calibration_error(truth, chance)[0] == pytest.approx(4 / 6 * 0.1)


def test_stability_index_by_hand():
    before, after = pl.Series(["a"] * 5000 + [None] * 5000), pl.Series(["a"] * 8000 + [None] * 2000)
    assert drift.stability_index(before, after) == pytest.approx(0.3 * np.log(1.6) - 0.3 * np.log(0.4), rel=0.01)
    numbers = pl.Series(CHANCE)
    assert drift.stability_index(numbers, numbers) == 0
    assert drift.stability_index(numbers, numbers + 0.2) > 0.25


def monthly(counts):
    issued = [months.shift(date(2010, 1, 1), i) for i, count in enumerate(counts) for _ in range(count)]
    return Selection("grade", pl.DataFrame({"issued": issued}))


@pytest.mark.parametrize(
    ("counts", "held_out"),
    [([50] * 24, 300), ([200] * 3, 200), ([10] * 20 + [100] * 4, 300), ([200] * 3 + [1] * 6, 206)],
)
def test_the_latest_months_are_held_out(counts, held_out):
    earlier, later = monthly(counts).split(300)
    assert len(later) == held_out
    assert earlier["issued"].max() < later["issued"].min()


@pytest.mark.parametrize("counts", [[1000], [10] * 20, [5, 1000]])
def test_too_little_to_split(counts):
    with pytest.raises(NotEnoughData, match="Cannot train grade"):
        monthly(counts).split(300)
