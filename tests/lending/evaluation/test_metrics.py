import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics as oracle

from loanforest.lending.evaluation import calibration, metrics
from loanforest.lending.evaluation.drift import Reference

rng = np.random.default_rng(0)
CHANCE = rng.beta(2, 5, 2000).round(2).clip(0.01)
TRUTH = rng.random(2000) < CHANCE
RESAMPLES = rng.integers(2000, size=(400, 2000))


@pytest.mark.parametrize(
    ("ours", "theirs", "truth", "tolerance"),
    [
        (metrics.auc, oracle.roc_auc_score, TRUTH, 0.12),
        (metrics.log_loss, oracle.log_loss, TRUTH, 0.12),
        (metrics.r_squared, oracle.r2_score, CHANCE + rng.normal(0, 0.1, 2000), 0.12),
        (metrics.ks, lambda truth, score: stats.ks_2samp(score[truth], score[~truth]).statistic, TRUTH, 0.25),
    ],
)
def test_figures_equal_the_oracles_and_errors_equal_the_bootstraps(ours, theirs, truth, tolerance):
    value, error = ours(truth, CHANCE)
    assert value == pytest.approx(theirs(truth, CHANCE))
    assert error == pytest.approx(np.std([ours(truth[rows], CHANCE[rows])[0] for rows in RESAMPLES]), rel=tolerance)


def test_a_paired_difference_has_the_bootstraps_error_which_is_far_below_either_aucs():
    other = CHANCE + np.random.default_rng(1).normal(0, 0.03, 2000)
    gain, error = metrics.auc_gain(TRUTH, CHANCE, other)
    assert gain == pytest.approx(oracle.roc_auc_score(TRUTH, CHANCE) - oracle.roc_auc_score(TRUTH, other))
    draws = [metrics.auc_gain(TRUTH[rows], CHANCE[rows], other[rows])[0] for rows in RESAMPLES]
    assert error == pytest.approx(np.std(draws), rel=0.12) and error < metrics.auc(TRUTH, CHANCE)[1] / 3


def test_gini_follows_from_auc():
    found = metrics.of_probabilities(TRUTH, CHANCE, CHANCE.round(1).clip(0.01))
    assert all(found["gini"][key] == 2 * found["auc"][key] - 1 for key in ("value", "low", "high", "baseline"))
    assert found["calibration_ratio"]["value"] == pytest.approx(TRUTH.mean() / CHANCE.mean())


def test_calibration_error_by_hand():
    truth, chance = np.array([True, False, False, False, True, True]), np.array([0.15] * 4 + [1.0] * 2)
    assert metrics.calibration_error(truth, chance)[0] == pytest.approx(4 / 6 * 0.1)


@pytest.mark.parametrize(("events", "rows"), [(0, 2), (2, 5), (23, 1000)])
def test_the_interval_of_a_share_is_wilsons(events, rows):
    expected = stats.binomtest(events, rows).proportion_ci(method="wilson")
    assert calibration.wilson(events / rows, rows) == pytest.approx(expected, abs=1e-4)


def outcomes(chances, seed=0):
    return np.random.default_rng(seed).random(len(chances)) < chances


NEAR_ZERO, SPREAD = np.full(60_000, 1e-4), np.linspace(0.1, 0.7, 20_000)


@pytest.mark.parametrize(
    ("predicted", "true", "level", "words"),
    [
        (np.full(2000, 0.005), np.full(2000, 0.023), "bad", "badly calibrated"),
        (np.full(2000, 0.995), np.full(2000, 0.977), "bad", "badly calibrated"),
        (SPREAD, SPREAD, "good", "face value"),
        (np.r_[NEAR_ZERO, SPREAD], np.r_[NEAR_ZERO, 0.4 + (SPREAD - 0.4) * 0.7], "rough", "rough guide"),
        (np.full(100, 0.02), np.full(100, 0.02), "unknown", "too wide"),
    ],
)
def test_calibration_is_judged_by_ratios(predicted, true, level, words):
    found = calibration.verdict(outcomes(true), predicted)
    assert found[0] == level and words in found[1]


def test_true_probabilities_are_seldom_doubted():
    levels = [calibration.verdict(outcomes(SPREAD[::5], seed), SPREAD[::5])[0] for seed in range(100)]
    assert levels.count("good") >= 90 and "bad" not in levels


def test_psi_by_hand():
    before, after = pl.Series(["a"] * 5000 + [None] * 5000), pl.Series(["a"] * 8000 + [None] * 2000)
    assert Reference.of(before).psi(after) == pytest.approx(0.3 * np.log(1.6) - 0.3 * np.log(0.4))
    numbers = pl.Series(CHANCE)
    assert Reference.of(numbers).psi(numbers) == 0
    assert Reference.of(numbers).psi(numbers + 0.2) > 0.25


@pytest.mark.parametrize(("usual", "other"), [(60, 36), (36, 60), (0, 1), ("a", "b")])
def test_psi_sees_a_shift_in_a_column_that_is_nearly_all_one_value(usual, other):
    before, after = pl.Series([usual] * 950 + [other] * 50), pl.Series([usual] * 200 + [other] * 800)
    assert Reference.of(before).psi(after) == pytest.approx(0.75 * np.log(0.95 / 0.2) + 0.75 * np.log(0.8 / 0.05))


def test_the_noise_of_psi_is_seldom_exceeded_by_chance():
    draw = np.random.default_rng(2).normal
    reference = Reference.of(pl.Series(draw(size=5000)))
    values = np.array([reference.psi(pl.Series(draw(size=200))) for _ in range(300)])
    assert np.mean(values > reference.noise(200)) < 0.04 and np.mean(values > reference.noise(200) / 3) > 0.3
