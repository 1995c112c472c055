"""Held-out figures with 95% intervals. The intervals come from formulas, which cost no more than the figure.

They treat rows as independent, so they show sampling error, not how much the next months may differ.
"""

from typing import Literal

import numpy as np

from loanforest.lending.reporting.reports import Metric

Z = 1.96
CALIBRATION_BINS = 10


def metric(
    label: str,
    estimate: tuple[float, float],
    baseline: float | None = None,
    format: Literal["number", "percent"] = "number",
    limits: tuple[float, float] = (0, np.inf),
) -> Metric:
    """From a value and its standard error."""
    value, error = estimate
    low, high = np.clip([value - Z * error, value + Z * error], *limits).tolist()
    baseline = None if baseline is None else float(baseline)
    return Metric(label=label, value=float(value), low=low, high=high, baseline=baseline, format=format)


def mean(values: np.ndarray) -> tuple[float, float]:
    return float(values.mean()), float(values.std() / np.sqrt(len(values)))


def auc(truth: np.ndarray, score: np.ndarray) -> tuple[float, float]:
    """With DeLong's standard error."""
    positives, negatives = np.sort(score[truth]), np.sort(score[~truth])

    def beats(these: np.ndarray, those: np.ndarray) -> np.ndarray:
        return (np.searchsorted(those, these, "left") + np.searchsorted(those, these, "right")) / (2 * len(those))

    value, error = mean(beats(positives, negatives))
    return value, float(np.hypot(error, mean(beats(negatives, positives))[1]))


def log_loss(truth: np.ndarray, probability: np.ndarray) -> tuple[float, float]:
    return mean(-np.log(np.where(truth, probability, 1 - probability).clip(1e-15)))


def calibration_error(truth: np.ndarray, probability: np.ndarray) -> tuple[float, float]:
    """The mean gap between predicted and observed rates, over ten equal bands of probability."""
    band = np.minimum(probability * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    residual = truth - probability
    return mean(residual * np.sign(np.bincount(band, residual))[band])


def r_squared(truth: np.ndarray, predicted: np.ndarray) -> tuple[float, float]:
    """With the delta method's standard error."""
    errors, spread = (truth - predicted) ** 2, (truth - truth.mean()) ** 2
    ratio = errors.mean() / spread.mean()
    return float(1 - ratio), mean((errors - ratio * spread) / spread.mean())[1]


def of_probabilities(truth: np.ndarray, probability: np.ndarray, baseline: np.ndarray) -> dict[str, Metric]:
    return {
        "auc": metric("AUC", auc(truth, probability), auc(truth, baseline)[0], limits=(0, 1)),
        "log_loss": metric("Log loss", log_loss(truth, probability), log_loss(truth, baseline)[0]),
        "calibration_error": metric(
            "Expected calibration error", calibration_error(truth, probability), calibration_error(truth, baseline)[0]
        ),
    }


def group_means(known_groups: np.ndarray, known_values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """A simple baseline: the mean of each row's group in the known data, or of all of it for a new group."""
    _, codes = np.unique(np.concatenate([known_groups, groups]), return_inverse=True)
    known, asked = np.split(codes, [len(known_groups)])
    size = codes.max() + 1
    totals, counts = np.bincount(known, known_values, size), np.bincount(known, minlength=size)
    return ((totals + known_values.mean()) / (counts + 1))[asked]


def against_baseline(figure: Metric) -> str:
    """For a figure where more is better: "AUC 0.926, clearly better than the baseline's 0.861"."""
    value, low, high, baseline = figure["value"], figure["low"], figure["high"], figure["baseline"]
    assert low is not None and high is not None and baseline is not None
    word = (
        "clearly better than" if low > baseline else "worse than" if high < baseline else "not clearly different from"
    )
    return f"{figure['label']} {value:.3f}, {word} the baseline's {baseline:.3f}"


def probability_verdict(figures: dict[str, Metric]) -> str:
    gap = figures["calibration_error"]["value"]
    trust = "can be taken at face value" if gap <= 0.02 else "are a rough guide only"
    return (
        f"On months that it had not seen, the model scores {against_baseline(figures['auc'])}. "
        f"Its probabilities were off by {100 * gap:.1f} points on average, so they {trust}."
    )
