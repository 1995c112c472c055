"""Held-out figures with 95% intervals. The intervals come from formulas, which cost no more than the figure.

They treat rows as independent, so they show sampling error, not how much the next months may differ.
"""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from loanforest.lending.evaluation import calibration
from loanforest.lending.evaluation.calibration import Z
from loanforest.lending.reporting.reports import Metric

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


def _placements(truth: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each yes, the share of noes that it outranks; for each no, the share of yeses that outrank it."""
    _, level = np.unique(score, return_inverse=True)
    yes, no = (np.bincount(level, rows) / rows.sum() for rows in (truth, ~truth))
    return (no.cumsum() - no / 2)[level[truth]], (1 - yes.cumsum() + yes / 2)[level[~truth]]


def _delong(yes: np.ndarray, no: np.ndarray) -> tuple[float, float]:
    value, error = mean(yes)
    return value, float(np.hypot(error, mean(no)[1]))


def auc(truth: np.ndarray, score: np.ndarray) -> tuple[float, float]:
    """With DeLong's standard error."""
    return _delong(*_placements(truth, score))


def auc_gain(truth: np.ndarray, score: np.ndarray, other: np.ndarray) -> tuple[float, float]:
    """How much higher `score`'s AUC is than `other`'s on the same rows, with DeLong's paired standard error."""
    ours, theirs = _placements(truth, score), _placements(truth, other)
    return _delong(ours[0] - theirs[0], ours[1] - theirs[1])


def ks(truth: np.ndarray, score: np.ndarray) -> tuple[float, float]:
    """The widest gap between the two outcomes' distributions of the score, with the standard error at that cut-off."""
    _, level = np.unique(score, return_inverse=True)
    sizes = np.array([truth.sum(), (~truth).sum()])
    below = np.array([np.bincount(level, rows).cumsum() for rows in (truth, ~truth)]).T / sizes
    widest = below[np.argmax(abs(below[:, 0] - below[:, 1]))]
    return float(abs(widest[0] - widest[1])), float(np.sqrt((widest * (1 - widest) / sizes).sum()))


def log_losses(truth: np.ndarray, probability: np.ndarray) -> np.ndarray:
    return -np.log(np.where(truth, probability, 1 - probability).clip(1e-15))


def log_loss(truth: np.ndarray, probability: np.ndarray) -> tuple[float, float]:
    return mean(log_losses(truth, probability))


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


def _measured(
    label: str, figure: Callable[..., tuple[float, float]], truth: np.ndarray, scores: tuple[Any, Any], most: float = 1
) -> Metric:
    score, baseline = scores
    simple = None if baseline is None else figure(truth, baseline)[0]
    return metric(label, figure(truth, score), simple, limits=(0, most))


def of_ranking(truth: np.ndarray, score: np.ndarray, baseline: np.ndarray | None = None) -> dict[str, Metric]:
    area = _measured("AUC", auc, truth, (score, baseline))
    doubled: Any = {key: 2 * value - 1 for key, value in area.items() if isinstance(value, float)}
    return {
        "auc": area,
        "gini": area | {"label": "Gini"} | doubled,
        "ks": _measured("KS", ks, truth, (score, baseline)),
    }


def of_probabilities(
    truth: np.ndarray, probability: np.ndarray, baseline: np.ndarray | None = None
) -> dict[str, Metric]:
    ranking, scores = of_ranking(truth, probability, baseline), (probability, baseline)
    whole = calibration.Group.of(truth, probability)
    value, low, high = (share / whole.predicted for share in whole[2:])
    simple = None if baseline is None else whole.observed / calibration.Group.of(truth, baseline).predicted
    return {
        "auc": ranking["auc"],
        "log_loss": _measured("Log loss", log_loss, truth, scores, np.inf),
        **ranking,
        "calibration_ratio": Metric(
            label="Observed over predicted", value=value, low=low, high=high, baseline=simple, format="number"
        ),
        "calibration_error": _measured("Expected calibration error", calibration_error, truth, scores),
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


def probability_verdict(figures: dict[str, Metric], truth: np.ndarray, probability: np.ndarray) -> str:
    ranking = f"On rows that it had not seen, the model scores {against_baseline(figures['auc'])}."
    return f"{ranking} {calibration.verdict(truth, probability)[1]}"
