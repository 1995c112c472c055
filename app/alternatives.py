"""A chart's figures as tables, for readers who cannot see it or have no JavaScript."""

from collections import defaultdict
from typing import Any

from loanforest.app.formats import cell
from loanforest.lending.reporting.charts import Chart, Series, Table

MAX_POINTS = 25  # of a curve or a cloud; labelled axes keep every row


def chart_tables(chart: Chart) -> list[Table]:
    """One table for each group of series that share their x values. Faint lines are background, and left out."""
    groups: dict[tuple[Any, ...], list[Series]] = defaultdict(list)
    for series in chart["series"]:
        if series["style"] != "faint" and series["x"]:
            groups[tuple(series["x"])].append(series)
    return [_table(chart, xs, group) for xs, group in groups.items()]


def _table(chart: Chart, xs: tuple[Any, ...], group: list[Series]) -> Table:
    shown: list[int] = list(range(len(xs)))
    title = chart["y_label"]
    if len(xs) > MAX_POINTS and not isinstance(xs[0], str):
        shown = [round(step * (len(xs) - 1) / (MAX_POINTS - 1)) for step in range(MAX_POINTS)]
        title += f" ({MAX_POINTS} of {len(xs):,} points)"
    rows = [
        [cell(xs[i], chart["x_format"], chart.get("currency")), *(_value(chart, series, i) for series in group)]
        for i in shown
    ]
    return Table(title=title, columns=[chart["x_label"], *(series["name"] for series in group)], rows=rows)


def _value(chart: Chart, series: Series, i: int) -> str:
    ends = [series["y"][i], series["y_high"][i]] if "y_high" in series else [series["y"][i]]
    return " to ".join(cell(end, chart["y_format"], chart.get("currency")) for end in ends if end is not None)
