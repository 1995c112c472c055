"""Each input's effect: the saved model's mean answer as that input alone is changed (partial dependence)."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from loanforest.lending.evaluation.document.groups import shown
from loanforest.lending.profile import Profile, Type
from loanforest.lending.reporting.charts import Chart, Format, Section, series

ROWS = 100
POINTS = 10
MAX_INPUTS = 60


def _grid(profile: Profile, values: pl.Series) -> pl.Series:
    known = values.drop_nulls()
    if values.name in profile.names("grade"):
        present = set(known.unique())
        grades = [grade for grade in profile.grades if grade in present]
        return pl.Series(values.name, grades[:: 1 + len(grades) // 20], values.dtype)
    if values.dtype == pl.String:
        counts = known.alias("value").value_counts().sort("count", "value", descending=[True, False])
        return counts["value"].head(POINTS).alias(values.name)
    ranks = np.linspace(0.02, 0.98, POINTS) * (len(known) - 1)
    grid = known.sort().gather(ranks.astype(int)).unique(maintain_order=True) if len(known) else known
    return grid if len(grid) > 1 else known.unique().sort().head(POINTS)


def section(
    profile: Profile,
    rows: pl.DataFrame,
    columns: Sequence[str],
    predict: Callable[[pl.DataFrame], np.ndarray],
    answer: tuple[str, Format],
) -> Section:
    """`columns` are all that the model reads, the most important first. `answer` names what `predict` gives."""
    rows = rows.select(name for name in columns if name in rows.columns).gather_every(1 + len(rows) // 20_000)
    sample = rows.sample(min(ROWS, len(rows)), seed=0)
    varied = [values for values in rows if values.name in profile.columns and values.dtype != pl.Date]
    grids = [grid for values in varied[:MAX_INPUTS] if len(grid := _grid(profile, values)) > 1]
    if not grids:
        return Section(title="Each input's effect", text=["No input varies."])
    trials = pl.concat(
        sample[np.tile(np.arange(len(sample)), len(grid))].with_columns(grid[np.arange(len(grid)).repeat(len(sample))])
        for grid in grids
    )
    means = np.split(predict(trials).reshape(-1, len(sample)).mean(axis=1), np.cumsum([len(grid) for grid in grids]))
    text = (
        f"The saved model's mean answer for {len(sample)} of the rows that it learned from, as one input is set to "
        "each value and the others are left alone. Inputs derived from it move with it. Each chart has its own scale."
    )
    more = f" These are the {MAX_INPUTS} most important of {len(varied)} inputs." * (len(varied) > MAX_INPUTS)
    charts = [_chart(profile, grid, mean, answer) for grid, mean in zip(grids, means, strict=False)]
    return Section(title="Each input's effect", text=[text + more], charts=charts)


def _chart(profile: Profile, grid: pl.Series, means: np.ndarray, answer: tuple[str, Format]) -> Chart:
    column = profile.columns[grid.name]
    x = grid.to_list() if column.is_number else [shown(profile, grid.name, value) for value in grid]
    unit = {Type.PERCENT: "percent", Type.MONEY: profile.currency}.get(column.type)
    as_line = column.is_number or column.role == "grade"
    return Chart(
        title=column.label,
        x_label=f"{column.label} ({unit})" if unit else column.label,
        y_label=answer[0],
        x_format="number" if column.is_number else "text",
        y_format=answer[1],
        series=[series(answer[0], x, means, "line" if as_line else "bar")],
        horizontal=not as_line,
    )
