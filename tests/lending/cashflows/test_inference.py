from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loanforest.lending.cashflows import inference
from loanforest.lending.cashflows.histories import CENSORED, DEFAULTED, PREPAID
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.months import month_number, shift
from loanforest.lending.profile import parse_profile
from tests.lending.cashflows.made import ISSUED, cash_and_balance, frame, infer, lender, loan

START = month_number(ISSUED)


def endings(histories):
    return list(zip(histories.months.tolist(), histories.ending.tolist(), strict=True))


@given(st.floats(0.5, 31), st.integers(2, 480), st.floats(0, 1))
def test_the_month_of_an_ending_is_recovered_from_the_totals(rate, term, share):
    month = 1 + round(share * (term - 2))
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
    assert len(infer(old, young)) == 1
    assert len(infer(old, young, running)) == 3


def test_ended_and_running_loans_may_come_in_files_of_their_own():
    young = {"issued": date(2012, 6, 1)}
    ended = loan("charged_off", 5, snapshot=date(2013, 5, 1), **young)
    found = infer(ended, loan("current", 12, snapshot=date(2013, 6, 1), **young))
    assert endings(found) == [(5, DEFAULTED), (8, CENSORED)] and found.watched.tolist() == [7, 8]


def bare(status, month=36, **given):
    """With no record of payments but what is given."""
    return {key: value for key, value in loan(status, month).items() if "received" not in key} | {
        "last_payment": None,
        **given,
    }


def test_a_charge_off_that_never_paid_defaulted_in_its_first_month():
    found = infer(bare("paid", last_payment=shift(ISSUED, 20)), bare("charged_off"))
    assert endings(found) == [(20, PREPAID), (1, DEFAULTED)]


@pytest.mark.parametrize("lag", [0, 3])
def test_a_date_of_default_or_closing_does_for_payment_totals(lag):
    rows = [bare("charged_off", ended=shift(ISSUED, 10 + lag)), bare("paid", ended=shift(ISSUED, 20)), bare("paid")]
    found = infer(*rows, profile=lender(reporting_lag=lag))
    assert endings(found) == [(10, DEFAULTED), (20, PREPAID), (36, CENSORED)]
    assert endings(found.known_at(START + 9 + lag))[0] == (9, CENSORED)


def test_a_default_without_its_date_is_kept_at_the_typical_age():
    rows = [bare("charged_off", ended=shift(ISSUED, month)) for month in (4, 9, 30)]
    assert endings(infer(*rows, bare("charged_off"), profile=lender(reporting_lag=0)))[-1] == (9, DEFAULTED)


def test_the_principal_repaid_or_written_off_dates_a_default():
    owed = 1000 * cash_and_balance(12.0, 36, "default", 10)[1][9]
    rows = bare("charged_off", written_off=owed), bare("charged_off", principal_received=1000 - owed)
    assert endings(infer(*rows, profile=lender())) == [(10, DEFAULTED)] * 2


def test_the_totals_of_an_interest_free_loan_date_a_default_but_no_payoff():
    rows = loan("charged_off", 5, 0.0, 12), loan("paid", 7, 0.0, 12), loan("paid", 7, 0.0, 12, last_payment=None)
    assert endings(infer(*rows)) == [(5, DEFAULTED), (7, PREPAID), (12, CENSORED)]


def test_a_book_without_recoveries_gets_the_profiles_rate():
    owed = cash_and_balance(12.0, 36, "default", 10)[1][9]
    found = infer(loan("charged_off", 10), loan(), profile=lender(recovery_rate=0.4))
    assert found.extras == pytest.approx([0.4 * owed, 0])


def test_a_book_that_follows_loans_for_a_fixed_window_says_nothing_of_later_months():
    rows, profile = [bare("paid"), bare("charged_off", ended=shift(ISSUED, 7))], lender(outcome_months=12)
    assert endings(infer(*rows, profile=profile)) == [(12, CENSORED), (3, DEFAULTED)]
    later = bare("charged_off", ended=shift(ISSUED, 30))
    assert endings(infer(*rows, later, profile=profile))[0] == (36, CENSORED)


def test_each_loan_left_out_gets_its_own_reason():
    rows = {
        "month of issue": loan() | {"issued": None},
        "status": loan() | {"status": None},
        "term": loan() | {"term": None},
        "amount": loan(amount=0.0),
        "no payment totals or dates": bare("charged_off", snapshot=date(2020, 1, 1)),
    }
    *reasons, usable = inference.exclusions(LENDING_CLUB, frame(*rows.values(), loan(term=48, rate=0.0)))
    assert usable is None and all(words in reason for words, reason in zip(rows, reasons, strict=True))


def test_a_book_is_told_which_roles_it_lacks():
    profile = parse_profile('[columns]\nsum = { role = "amount" }\nday = { role = "issued" }')
    assert inference.lacking(profile, "rate").startswith("the roles term, status, rate, and one of the roles that date")
    assert inference.lacking(LENDING_CLUB, "rate") is None
