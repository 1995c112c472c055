"""Loans and rejections as one table of applications, in which nothing but the decision tells them apart."""

from datetime import date

import polars as pl

from loanforest.lending import months, store
from loanforest.lending.evaluation.holdout import Selection
from loanforest.lending.lendingclub import LENDING_CLUB

COLUMNS = ["amount", "credit_score", "dti"]
# From 5 November 2013 a rejection's score is a VantageScore, while loans go on giving FICO.
FIRST_VANTAGE_MONTH = date(2013, 11, 1)
# A month whose rejections per loan stray this far from those of the months around it is partly missing from a file.
USUAL_RATIO = (0.6, 2.5)


def select(as_of: date | None) -> Selection:
    """Rows of `issued` (the month), amount, credit_score, dti and `approved`."""
    end = min(FIRST_VANTAGE_MONTH, months.shift(as_of, 1)) if as_of else FIRST_VANTAGE_MONTH
    loans = store.loans(LENDING_CLUB, ["issued", *COLUMNS]).with_columns(approved=True)
    # Most of the full file's rejections are later or unscored: the database counts them and keeps them.
    rejections = store.rejections(LENDING_CLUB, ["applied", *COLUMNS], before=end, known=["credit_score"]).select(
        pl.col("applied").dt.month_start().alias("issued"), *COLUMNS, approved=False
    )
    by_month = store.monthly(LENDING_CLUB)
    comparable = int(by_month.filter(pl.col("month") < end)["rejections"].sum())

    selection = Selection(LENDING_CLUB, "approval", pl.concat([loans, rejections]))
    if not by_month["rejections"].sum():
        raise selection.too_little("it compares loans with rejections, and no rejections are loaded")
    selection.keep_issued_by(as_of)
    too_late = (
        "From November 2013 on, when rejections give a VantageScore and loans give FICO"
        if end == FIRST_VANTAGE_MONTH
        else f"After {as_of:%B %Y}"
    )
    selection.keep(pl.col("issued") < end, too_late)
    selection.count(too_late, int(by_month["rejections"].sum()) - comparable)
    selection.keep(pl.col("credit_score").is_not_null(), "No credit score")
    selection.count("No credit score", comparable - len(rejections))
    _keep_shared_months(selection)
    selection.keep(pl.col("dti") > 0, "DTI unknown, or 0, which in a rejection mostly means unknown")
    selection.keep(pl.col("amount") > 0, "No amount")
    return selection


def _keep_shared_months(selection: Selection) -> None:
    counts = selection.rows.group_by("issued").agg(
        loans=pl.col("approved").sum(), rejections=(~pl.col("approved")).sum()
    )
    shared = counts.filter(pl.col("loans") > 0, pl.col("rejections") > 0).sort("issued")
    selection.keep(pl.col("issued").is_in(shared["issued"].to_list()), "A month that has only loans or only rejections")
    ratio = pl.col("rejections") / pl.col("loans")
    usual = ratio.rolling_median(5, center=True, min_samples=1)
    partial = shared.filter(~(ratio / usual).is_between(*USUAL_RATIO))["issued"].to_list()
    named = ", ".join(map(months.iso, partial[:6])) + (" and more" if len(partial) > 6 else "")
    selection.keep(~pl.col("issued").is_in(partial), f"A month that one file covers only in part ({named})")
