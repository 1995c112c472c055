from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loanforest.app.fields import Number
from loanforest.lending.profile import built_in_profile

read_dollars = partial(Number(0, 10_000_000, "money").read, profile=built_in_profile())


@pytest.mark.parametrize(
    "text",
    ["12000", "$12,000", " $ 12,000.00 ", "12 000", "12\u202f000", "12k", "$12 K", "12000$", "USD 12000", "１２０００"],
)
def test_amounts_are_read_as_people_type_them(text):
    assert read_dollars(text) == 12_000


@pytest.mark.parametrize(
    "value",
    [
        *("12,5", "1,20,000", "12.000,50", "0,500", "1e4", "1_000", "nan", "inf", "-5", "10-12k", "€12000", "12%"),
        *("k", "$", ".", "twelve", "9" * 5000, True, [1], {}, float("nan"), float("inf"), 10**400),
    ],
    ids=lambda value: repr(value)[:12],
)
def test_anything_else_is_refused(value):
    with pytest.raises(ValueError, match=r"Enter an amount (in digits|from \$0 to \$10,000,000)"):
        read_dollars(value)


def test_a_point_that_may_mark_thousands_is_not_guessed():
    with pytest.raises(ValueError, match="comma for thousands"):
        read_dollars("12.000")


def test_a_percent_sign_is_optional():
    assert Number(0, 100, "percent").read("10.5 %") == Number(0, 100, "percent").read(10.5) == 10.5


@given(st.integers(0, 10**9), st.sampled_from(["{:.2f}", "{:,.2f}", "${:,.2f}"]))
def test_any_amount_survives_being_written_out(cents, pattern):
    assert read_dollars(pattern.format(cents / 100)) == cents / 100


@given(st.text() | st.text("0123456789,. $k-²٣"))
def test_any_text_gives_an_amount_in_range_or_a_plain_refusal(text):
    try:
        assert 0 <= read_dollars(text) <= 10_000_000
    except ValueError as error:
        assert str(error).startswith(("Enter an amount", "Use a comma"))
