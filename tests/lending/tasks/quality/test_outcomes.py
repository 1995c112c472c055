from datetime import date

import polars as pl

from loanforest.lending import months
from loanforest.lending.evaluation.assessment import TARGET
from loanforest.lending.profile import SNAPSHOT, parse_profile
from loanforest.lending.tasks.quality import outcomes

COLUMNS = """
[columns]
issued = { role = "issued" }
term = { role = "term" }
last = { role = "last_payment" }
closed = { role = "ended" }
[columns.state]
role = "status"
values = { repaid = ["paid"], defaulted = ["lost"], running = ["open"], cancelled = ["off"] }
"""
NOW = date(2020, 12, 1)


def judged(loans, settings="", as_of=None):
    """Each loan is its age, term, status, and the months after issue of its last payment."""
    rows = [
        {
            "issued": months.shift(NOW, -age),
            "term": term,
            "state": state,
            "last": last and months.shift(NOW, last - age),
        }
        for age, term, state, last in loans
    ]
    frame = pl.DataFrame(rows, schema_overrides={"last": pl.Date, "term": pl.Int32}).with_row_index()
    selection = outcomes.select(
        parse_profile(settings + COLUMNS), frame.with_columns(pl.lit(NOW).alias(SNAPSHOT)), as_of
    )
    return dict(selection.rows.select("index", TARGET).rows()), {p["reason"]: p["rows"] for p in selection.left_out}


def test_a_loan_counts_once_its_cohort_has_run_its_term_and_the_lag():
    loans = [(14, 12, "paid", 12), (13, 12, "lost", 2), (9, 7, "lost", 2), (60, 48, "open", 40), (30, None, "paid", 3)]
    assert judged([*loans, (60, 12, "off", None), (60, 12, None, None)], "reporting_lag = 2") == (
        {0: False, 2: True},
        {
            "No status": 1,
            "Cancelled before it was paid out": 1,
            "No term": 1,
            "Too recent: its cohort had not yet run its whole term": 1,
            "Outcome not yet known": 1,
        },
    )


def test_a_fixed_window_takes_running_loans_and_only_the_defaults_within_it():
    loans = [
        (15, 360, "open", 15),
        (40, 360, "lost", 11),
        (40, 360, "lost", 12),
        (11, 360, "lost", 1),
        (7, 6, "paid", 6),
    ]
    assert judged(loans, "outcome_months = 12") == (
        {0: False, 1: True, 2: False, 4: False},
        {"Too recent: its cohort had not yet been watched for 12 months": 1},
    )


def test_as_of_is_blind_to_an_end_that_came_later():
    loans = [(40, 12, "lost", 20), (40, 12, "lost", 5), (20, 12, "paid", 3)]
    assert judged(loans, as_of=months.shift(NOW, -24))[0] == {1: True}


def test_without_terms_only_years_that_have_ended_count():
    loans = [(age, None, "paid" if age > 30 or age % 2 else "open", 1) for age in range(80, 0, -1)]
    kept, left_out = judged(loans)
    assert max(kept) == 80 - 29 and left_out["Too recent: over a tenth of its year's loans were still running"] == 28


def test_without_dates_the_ended_loans_count():
    selection = outcomes.select(parse_profile(COLUMNS), pl.DataFrame({"state": ["paid", "open", "lost"]}), None)
    assert selection.rows[TARGET].to_list() == [False, True]
    assert selection.left_out == [{"reason": "Outcome not yet known", "rows": 1}]


def test_a_book_of_final_outcomes_with_no_end_dates_is_used_whole():
    columns = "\n".join(line for line in COLUMNS.splitlines() if not line.startswith(("last", "closed")))
    rows = pl.DataFrame({"issued": NOW, "term": 36, "state": ["paid", "lost", "open"]})
    assert not outcomes.select(parse_profile(columns), rows.head(2), None).left_out
    assert outcomes.select(parse_profile(columns), rows, None).rows.is_empty()
