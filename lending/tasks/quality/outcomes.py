"""Which loans are old enough to judge, and whether each defaulted.

In a young cohort only the early defaults and early repayments have ended, which is not a fair sample. So a loan counts
only once its whole term, or the profile's `outcome_months`, has passed, and the time that a default takes to be known.
"""

from datetime import date

import polars as pl

from loanforest.lending import months
from loanforest.lending.evaluation.assessment import TARGET
from loanforest.lending.evaluation.holdout import Selection
from loanforest.lending.profile import SNAPSHOT, Profile

MIN_ENDED = 0.9  # without terms, the share of a year's loans that must have ended


def select(profile: Profile, loans: pl.DataFrame, as_of: date | None) -> Selection:
    def role(name: str) -> pl.Expr:
        return profile.role(name, loans.columns)

    selection, window, lag = Selection(profile, "quality", loans), profile.outcome_months, profile.reporting_lag
    status = role("status")
    selection.keep(status.is_not_null(), "No status")
    selection.keep(status != "cancelled", "Cancelled before it was paid out")
    selection.keep_issued_by(as_of)
    defaulted, ended = status == "defaulted", status.is_in(["defaulted", "repaid"])
    if selection.month is not None:
        issued, last_paid, closed = (months.number(x) for x in (selection.month, role("last_payment"), role("ended")))
        if as_of:
            known = pl.coalesce(closed, last_paid + defaulted * (1 + lag))
            ended &= (known <= months.month_number(as_of)).fill_null(True)
        if as_of or not taken_as_final(profile, selection.rows):
            _keep_matured(selection, role("term"), ended, as_of)
        if window:
            defaulted &= (pl.coalesce(last_paid + 1, closed - lag) <= issued + window).fill_null(True)
    if not window:
        selection.keep(ended, "Outcome not yet known")
    selection.rows = selection.rows.with_columns(defaulted.alias(TARGET))
    return selection


def taken_as_final(profile: Profile, loans: pl.DataFrame) -> bool:
    """Whether every loan has ended, in a book that does not say when. Its file is later than its dates can show."""
    ended = profile.role("status", loans.columns).is_in(["defaulted", "repaid"])
    return not profile.names("ended", "last_payment") and loans.select(ended.all()).item()


def _keep_matured(selection: Selection, term: pl.Expr, ended: pl.Expr, as_of: date | None) -> None:
    profile, rows, window = selection.profile, selection.rows, selection.profile.outcome_months
    assert selection.month is not None
    issued = months.number(selection.month)
    if not window and not rows.select(term.count()).item():
        cohorts = rows.group_by(issued).agg(ended=ended.sum(), loans=pl.len()).sort("month")
        year = cohorts.rolling("month", period="12i").agg(share=pl.col("ended").sum() / pl.col("loans").sum())
        last = year.filter(pl.col("share") >= MIN_ENDED)["month"].max()
        selection.keep(
            issued <= pl.lit(last, pl.Int32), "Too recent: over a tenth of its year's loans were still running"
        )
        return
    if not window:
        selection.keep(term.is_not_null(), "No term")
    dates = (profile.role(name, rows.columns) for name in ("issued", "applied", "ended", "last_payment"))
    latest = rows.select(pl.max_horizontal(selection.month, *dates).max()).item()
    snapshot = pl.col(SNAPSHOT).fill_null(latest) if SNAPSHOT in rows.columns else pl.lit(latest, pl.Date)
    known_by = months.number(pl.min_horizontal(snapshot, pl.lit(as_of, pl.Date)))
    horizon = pl.min_horizontal(term, pl.lit(window, pl.Int32))
    waited = f"been watched for {window} months" if window else "run its whole term"
    selection.keep(issued + horizon + profile.reporting_lag <= known_by, f"Too recent: its cohort had not yet {waited}")
