"""Which of Lending Club's rejections can be compared with its loans."""

from datetime import date

import polars as pl

from loanforest.lending import store
from loanforest.lending.evaluation.holdout import Selection
from loanforest.lending.profile import Profile

# From 5 November 2013 a rejection's score is a VantageScore, while loans go on giving FICO.
FIRST_VANTAGE_MONTH = date(2013, 11, 1)
_TOO_LATE = "From November 2013 on, when rejections give a VantageScore and loans give FICO"
_NO_SCORE = "No credit score"


def read_rejections(profile: Profile, columns: list[str]) -> tuple[pl.DataFrame, dict[str, int]]:
    """Most of the full file's are later or unscored. They stay in the database, and are only counted, by reason."""
    rejections = store.rejections(profile, columns, before=FIRST_VANTAGE_MONTH, known=["credit_score"])
    by_month = store.monthly(profile)
    in_time = int(by_month.filter(pl.col("month") < FIRST_VANTAGE_MONTH)["rejections"].sum())
    return rejections, {_TOO_LATE: int(by_month["rejections"].sum()) - in_time, _NO_SCORE: in_time - len(rejections)}


def keep_comparable(selection: Selection) -> None:
    if selection.month is not None:
        selection.keep((selection.month < FIRST_VANTAGE_MONTH).fill_null(True), _TOO_LATE)
    selection.keep(selection.profile.role("score", selection.rows.columns).is_not_null(), _NO_SCORE)
    for name, reason in {
        "dti": "DTI unknown, or 0, which in a rejection mostly means unknown",
        "amount": "No amount",
    }.items():
        if name in selection.rows.columns:
            selection.keep(pl.col(name) > 0, reason)
