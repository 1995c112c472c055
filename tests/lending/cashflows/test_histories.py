from datetime import date

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from loanforest.lending.cashflows.histories import CENSORED, DEFAULTED, PREPAID, usable
from loanforest.lending.months import month_number
from tests.lending.cashflows.made import ISSUED, infer, loan

START = month_number(ISSUED)


def endings(histories):
    return list(zip(histories.months.tolist(), histories.ending.tolist(), strict=True))


@given(st.floats(5, 31), st.sampled_from([36, 60]), st.integers(1, 35))
def test_the_month_of_an_ending_is_recovered_from_the_totals(rate, term, month):
    found = infer(
        loan("paid", month, rate, term), loan("charged_off", month, rate, term), loan("paid", term, rate, term)
    )
    assert endings(found) == [(month, PREPAID), (month, DEFAULTED), (term, CENSORED)]


def test_recoveries_and_late_fees_are_not_instalments():
    row = loan("charged_off", 10, recoveries=300.0, late_fees=15.0, collection_fees=50.0)
    total = row.pop("principal_received") + row.pop("interest_received") + 315
    found = infer(row | {"total_payment": total})
    assert endings(found) == [(10, DEFAULTED)]
    assert found.extras[0] == 0.265


def test_without_totals_the_last_payment_dates_the_ending():
    rows = [loan("charged_off", 10), loan("paid", 20)]
    found = infer(*(row | {"principal_received": None} for row in rows))
    assert endings(found) == [(10, DEFAULTED), (20, PREPAID)]


def test_loans_beside_a_running_one_are_all_cut_off_four_months_before_the_snapshot():
    rows = [loan("current", 20), loan("late", 18), loan("paid", 19), loan("default", 16), loan("late", 9)]
    expected = [(16, CENSORED), (16, CENSORED), (16, CENSORED), (16, DEFAULTED), (10, DEFAULTED)]
    assert endings(infer(*(row | {"snapshot": date(2011, 9, 1)} for row in rows))) == expected


def test_without_a_snapshot_the_running_loans_date_the_file():
    assert endings(infer(loan("current", 20), loan("current", 20), loan("paid", 19))) == [(16, CENSORED)] * 3


def test_a_default_is_known_four_months_later():
    found = infer(loan("charged_off", 10))
    assert endings(found.known_at(START + 13)) == [(9, CENSORED)]
    assert endings(found.known_at(START + 14)) == [(10, DEFAULTED)]
    assert endings(found.known_at(START + 2)) == [(0, CENSORED)]


def test_a_loan_that_was_still_paying_had_not_yet_defaulted_whatever_its_totals_say():
    found = infer(loan("charged_off", 10, last_payment=date(2011, 9, 1)))
    assert endings(found.known_at(START + 20)) == [(16, CENSORED)]
    assert endings(found.known_at(START + 24)) == [(10, DEFAULTED)]


def test_young_loans_are_dropped_from_an_export_of_finished_loans():
    seen = {"snapshot": date(2013, 6, 1)}
    old, young = loan("paid", 36, **seen), loan("charged_off", 5, issued=date(2012, 6, 1), **seen)
    running = loan("current", 12, issued=date(2012, 6, 1), **seen)
    assert len(usable(pl.DataFrame([old, young]))) == 1
    assert len(usable(pl.DataFrame([old, young, running]))) == 3
