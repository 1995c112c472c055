"""The charts and tables by which an analyst judges a model."""

from typing import Any

import numpy as np

from loanforest.lending.evaluation import calibration
from loanforest.lending.profile import Profile
from loanforest.lending.reporting.charts import Chart, Format, Section, Table, band, series

POINTS = 100


def of_probabilities(
    truth: np.ndarray, probability: np.ndarray, baseline: np.ndarray, names: tuple[str, str], cut: float
) -> Section:
    """`names` are the words for yes and no; `cut` is the probability from which a row counts as a yes."""
    called = probability >= cut
    rows = [
        [name, f"{(actual & called).sum():,}", f"{(actual & ~called).sum():,}", f"{called[actual].mean():.1%}"]
        for name, actual in zip(names, (truth, ~truth), strict=True)
    ]
    confusion = Table(
        title=f"Confusion at a cut-off of {cut:.0%}",
        columns=["What happened", "At or above", "Below", "Share at or above"],
        rows=rows,
    )
    return Section(
        title="Ranking and calibration",
        charts=[_roc(truth, probability, baseline, names), _calibration(truth, probability)],
        tables=[confusion],
    )


def _roc(truth: np.ndarray, probability: np.ndarray, baseline: np.ndarray, names: tuple[str, str]) -> Chart:
    from sklearn.metrics import roc_curve

    grid = np.linspace(0, 1, POINTS) ** 2  # the curve bends near the origin
    lines = [
        series(name, grid, np.interp(grid, *roc_curve(truth, score)[:2]), "line" if name == "Model" else "dashed")
        for name, score in (("Model", probability), ("Baseline", baseline))
    ]
    return Chart(
        title="ROC curve",
        x_label=f"{names[1]}, wrongly flagged",
        y_label=f"{names[0]}, rightly flagged",
        x_format="percent",
        y_format="percent",
        series=lines,
        caption="Each point is one cut-off. The nearer the top left corner, the better the ranking.",
    )


def _calibration(truth: np.ndarray, probability: np.ndarray) -> Chart:
    _, predicted, observed, low, high = np.array(calibration.groups(truth, probability)).T
    interval = band("95% interval", predicted, low, high)
    ends = [0, predicted.max()]
    return Chart(
        title="Calibration",
        x_label="Predicted",
        y_label="Observed",
        x_format="percent",
        y_format="percent",
        series=[series("Model", predicted, observed, "points"), interval, series("Perfect", ends, ends, "dashed")],
        caption="Held-out rows, grouped by prediction. Points on the dashed line are probabilities that came true.",
    )


def of_grades(profile: Profile, truth: np.ndarray, predicted: np.ndarray) -> Section:
    grades = profile.grades
    reach = min(6, len(grades) - 1)
    rounded = np.rint(predicted)
    misses = np.arange(-reach, reach + 1)
    shares = [((rounded - truth).clip(-reach, reach) == miss).mean() for miss in misses]
    spread = Chart(
        title="Size of the errors",
        x_label="Predicted less actual grade",
        y_label="Share of loans",
        x_format="text",
        y_format="percent",
        series=[series("Loans", [f"{miss:+}" if miss else "0" for miss in misses], shares, "bar")],
        caption="Held-out loans. Above 0, the model expected a worse grade. The end bars include larger errors.",
    )
    levels = np.unique(rounded)
    low, middle, high = np.array([np.quantile(truth[rounded == level], [0.1, 0.5, 0.9]) for level in levels]).T
    against = Chart(
        title="Actual against predicted",
        x_label=f"Predicted ({grades[0]} = 1, {grades[-1]} = {len(grades)})",
        y_label="Actual",
        x_format="integer",
        y_format="integer",
        series=[
            series("Median", levels, middle, "points"),
            band("Middle 80%", levels, low, high),
            series("Perfect", [1, len(grades)], [1, len(grades)], "dashed"),
        ],
        caption="The grades that held-out loans got, for each grade that the model predicted.",
    )
    return Section(title="Errors", charts=[spread, against])


def out_of_bag(forest: Any, X: np.ndarray, y: np.ndarray, measure: str, format: Format) -> list[Section]:
    """Nothing for scikit-learn's forest, which does not keep this curve."""
    if not hasattr(forest, "oob_error_curve"):
        return []
    errors = forest.oob_error_curve(X, y)
    chart = Chart(
        title="Out-of-bag error",
        x_label="Trees",
        y_label=measure,
        x_format="integer",
        y_format=format,
        series=[series(measure, range(1, len(errors) + 1), errors)],
        caption="Each training row is judged by the trees that did not see it. Once flat, more trees will not help.",
    )
    return [Section(title="Size of the forest", charts=[chart])]
