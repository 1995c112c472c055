"""The data page, from the store's totals."""

from typing import Any

import polars as pl

from loanforest.app import formats
from loanforest.lending import store
from loanforest.lending.profile import Profile
from loanforest.lending.reporting.charts import Chart, Format, Series, Style, Table

MIN_ROWS = 10  # a share of fewer rows than this is noise, and would set the scale for every other month


def page(profile: Profile) -> dict[str, Any]:
    """What the template needs."""
    summary = store.summary(profile)
    drawn = [] if summary["problem"] else charts(profile, store.monthly(profile), store.monthly_grades(profile))
    return {"summary": summary, "charts": drawn, "files": files(summary["files"]), "built_in": profile.built_in}


def charts(profile: Profile, monthly: pl.DataFrame, grades: pl.DataFrame) -> list[Chart]:
    """The charts that the loaded files can fill. A month that no file covers is a gap."""
    if monthly.is_empty():
        return []
    monthly = monthly.upsample("month", every="1mo")
    loans, rejections = pl.col("loans"), pl.col("rejections")

    def graded(names: list[str]) -> pl.Expr:
        counts = grades.filter(pl.col("grade").is_in(names)).group_by("month").agg(loans.sum())
        return pl.lit(
            monthly.select("month").join(counts, "month", "left", maintain_order="left")["loans"].fill_null(0)
        )

    groups = list(profile.group_names)
    every_grade = graded(groups)
    has_rejections = monthly["rejections"].sum() > 0
    issue = "issue" if profile.has("issued") else "application"

    def share(part: pl.Expr, whole: pl.Expr) -> pl.Expr:
        return pl.when(whole >= MIN_ROWS).then(part / whole)

    def chart(title: str, caption: str, axis: str, kind: Format, style: Style, parts: dict[str, pl.Expr]) -> Chart:
        x = monthly["month"].dt.to_string("%Y-%m").to_list()
        ys = {name: monthly.select(part).to_series() for name, part in parts.items()}
        return Chart(
            title=title,
            caption=caption,
            x_label="Month",
            x_format="month",
            y_label=axis,
            y_format=kind,
            stacked=style == "bar",
            currency=profile.currency,
            ranked=title == "Grade mix",
            series=[Series(name=name, style=style, x=x, y=y.to_list()) for name, y in ys.items() if y.sum()],
        )

    every = [
        chart(
            "Applications",
            f"Loans by month of {issue}" + (", and rejections by month of application." if has_rejections else "."),
            "Applications",
            "integer",
            "bar",
            {"Loans": loans, "Rejections": rejections},
        ),
        chart("Loan amounts", "The sum of each month's loans.", "Amount", "money", "bar", {"Loans": pl.col("amount")}),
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
            "Each month's loans by grade, safest first.",
            "Share of loans",
            "percent",
            "bar",
            {grade: share(graded([grade]), every_grade) for grade in groups},
        ),
        chart(
            "Defaults",
            "The share of each month's loans that have defaulted so far. It will still rise where loans are running.",
            "Share of loans",
            "percent",
            "line",
            {"Defaulted": share(pl.col("defaulted"), loans)},
        ),
        chart(
            "Loans still running",
            "The share of each month's loans not known to have been repaid or to have defaulted.",
            "Share of loans",
            "percent",
            "line",
            {"Still running": share(loans - pl.col("ended"), loans)} if profile.has("status") else {},
        ),
    ]
    return [found for found in every if found["series"]]


def files(loaded: list[dict[str, Any]]) -> Table:
    rows = [
        [
            file["name"],
            file["kind"].capitalize() + (" (synthetic)" if file["synthetic"] else ""),
            formats.integer(file["rows"]),
            formats.month(file["snapshot"]) if file["snapshot"] and file["kind"] in ("loans", "applications") else "",
            file["loaded"][:10],
        ]
        for file in loaded
    ]
    return Table(title="", columns=["File", "Holds", "Rows", "Outcomes as of", "Loaded"], rows=rows)
