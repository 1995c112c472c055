"""The data page's charts and table, from the store's totals."""

from typing import Any

import polars as pl

from loanforest.app import formats
from loanforest.lending.reporting.charts import Chart, Format, Series, Style, Table
from loanforest.models.columns import GRADES

FEWEST = 10  # a share of fewer rows than this is noise, and would set the scale for every other month


def charts(monthly: pl.DataFrame) -> list[Chart]:
    """The charts that the loaded files can fill. A month that no file covers is a gap."""
    if monthly.is_empty():
        return []
    monthly = monthly.upsample("month", every="1mo")
    loans, rejections, graded = pl.col("loans"), pl.col("rejections"), pl.sum_horizontal(*GRADES)

    def share(part: pl.Expr, whole: pl.Expr) -> pl.Expr:
        return pl.when(whole >= FEWEST).then(part / whole)

    def chart(title: str, caption: str, axis: str, kind: Format, style: Style, parts: dict[str, pl.Expr]) -> Chart:
        frame = monthly.select(pl.col("month").dt.to_string("%Y-%m"), **parts)
        x = frame["month"].to_list()
        return Chart(
            title=title,
            caption=caption,
            x_label="Month",
            x_format="month",
            y_label=axis,
            y_format=kind,
            stacked=style == "bar",
            series=[
                Series(name=name, style=style, x=x, y=frame[name].to_list()) for name in parts if frame[name].sum()
            ],
        )

    every = [
        chart(
            "Applications",
            "Loans by month of issue, and rejections by month of application.",
            "Applications",
            "integer",
            "bar",
            {"Loans": loans, "Rejections": rejections},
        ),
        chart(
            "Loan amounts", "The sum of each month's loans.", "Amount", "dollars", "bar", {"Loans": pl.col("amount")}
        ),
        chart(
            "Approval rate",
            "Loans as a share of loans and rejections, in the months that have both. A spike can mean that some of "
            "that month's rejections are missing from the files.",
            "Became loans",
            "percent",
            "line",
            {"Approval rate": pl.when(loans > 0, rejections > 0).then(share(loans, loans + rejections))},
        ),
        chart(
            "Grade mix",
            "Each month's loans by grade, from A (safest) to G.",
            "Share of loans",
            "percent",
            "bar",
            {grade: share(pl.col(grade), graded) for grade in GRADES},
        ),
        chart(
            "Charge-offs",
            "The share of each month's loans charged off so far. It will still rise where loans are running.",
            "Share of loans",
            "percent",
            "line",
            {"Charged off": share(pl.col("charged_off"), loans)},
        ),
        chart(
            "Loans still running",
            "The share of each month's loans not known to have been repaid or charged off.",
            "Share of loans",
            "percent",
            "line",
            {"Still running": share(loans - pl.col("ended"), loans)},
        ),
    ]
    return [found for found in every if found["series"]]


def files(loaded: list[dict[str, Any]]) -> Table:
    rows = [
        [
            file["name"],
            file["kind"].capitalize() + (" (synthetic)" if file["synthetic"] else ""),
            formats.integer(file["rows"]),
            formats.month(file["snapshot"]) if file["snapshot"] and file["kind"] == "loans" else "",
            file["loaded"][:10],
        ]
        for file in loaded
    ]
    return Table(title="", columns=["File", "Holds", "Rows", "Outcomes as of", "Loaded"], rows=rows)
