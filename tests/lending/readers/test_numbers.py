"""One parser for files, requests and forms, in any currency."""

import polars as pl
import pytest
from babel.numbers import format_currency
from hypothesis import given
from hypothesis import strategies as st

from loanforest.lending.readers.currencies import currency_of
from loanforest.lending.readers.errors import BadValue, or_none
from loanforest.lending.readers.numbers import Notation, parse_number, parse_numbers, typed_number

LOCALES = {
    **{"en_US": ("USD", "."), "en_GB": ("GBP", "."), "de_DE": ("EUR", ","), "fr_FR": ("EUR", ",")},
    **{"de_CH": ("CHF", "."), "pt_BR": ("BRL", ","), "pl_PL": ("PLN", ","), "sv_SE": ("SEK", ",")},
    **{"en_IN": ("INR", "."), "es_MX": ("MXN", "."), "ru_RU": ("RUB", ","), "nl_NL": ("EUR", ",")},
    **{"da_DK": ("DKK", ","), "en_ZA": ("ZAR", ","), "en_CA": ("CAD", "."), "cs_CZ": ("CZK", ",")},
}


@pytest.mark.parametrize("locale", LOCALES)
def test_money_as_each_country_writes_it(locale):
    currency, mark = LOCALES[locale]
    amounts = [cents / 100 for cents in range(-1_234_567, 98_765_432, 333_337)]
    texts = [format_currency(amount, currency, locale=locale) for amount in amounts]
    notation = Notation(mark, currency, kind="money")
    assert [parse_number(text, notation) for text in texts] == amounts
    assert parse_numbers(pl.Series(texts), notation).to_list() == amounts


@pytest.mark.parametrize(
    ("text", "value"),
    [("(1.200,50)", -1200.5), ("1200-", -1200), ("12.000,- €", 12000), ("EUR 5", 5), ("5 euros", 5), ("1,5k", 1500)],
)
def test_other_ways_to_write_money(text, value):
    assert parse_number(text, Notation(",", "EUR", kind="money")) == value


@pytest.mark.parametrize("text", ["$5", "5 USD", "£5"])
def test_another_currency_is_refused(text):
    with pytest.raises(BadValue, match="is not in EUR"):
        parse_number(text, Notation(".", "EUR", kind="money"))
    assert parse_number(text, Notation(kind="money")) == 5


@pytest.mark.parametrize("text", ["1 2", "1,2,3", "12 apples", "5%", "--5", "1 000,500.5", "2011-12-01", "€", "5 m"])
def test_what_is_not_money(text):
    with pytest.raises(BadValue):
        parse_number(text, Notation(".", "EUR", "low", kind="money"))


def test_the_currency_of_a_mark():
    assert [currency_of(mark) for mark in ("€", "$", "R$", "gbp", "zł", "x")] == [
        "EUR",
        "USD",
        "BRL",
        "GBP",
        "PLN",
        None,
    ]


@pytest.mark.parametrize(
    ("text", "low", "middle"),
    [
        *(("660-664", 660, 662), ("20%-<30%", 20, 25), ("<20%", 0, 10), (">60%", 60, 60), ("25 to 34", 25, 29.5)),
        *(("$25,000-49,999", 25000, 37499.5), ("$100,000+", 100000, 100000), ("10–12k", 10000, 11000), ("-5", -5, -5)),
    ],
)
def test_ranges(text, low, middle):
    assert [parse_number(text, Notation(ranges=ranges)) for ranges in ("low", "middle")] == [low, middle]


def test_a_range_is_read_only_where_it_is_declared():
    with pytest.raises(BadValue, match="is a range"):
        parse_number("660-664", Notation())


CELLS = st.from_regex(r"[ $(-]{0,2}[0-9., ]{1,9}( ?[%k$)-]| years)?", fullmatch=True)


@given(
    st.lists(CELLS, min_size=1, max_size=6),
    st.sampled_from([".", ",", None]),
    st.sampled_from([None, "fraction", "months"]),
)
def test_a_column_is_read_as_its_cells_are(texts, mark, unit):
    notation = Notation(mark, unit=unit)
    read = or_none(lambda text: parse_number(text, notation))
    column = parse_numbers(pl.Series(texts * 250), notation, read)
    assert column.head(len(texts)).to_list() == pytest.approx([read(text) for text in texts])


@pytest.mark.parametrize("text", ["12.000", "12 000 €", "€12k", "about 12.000,00", "12000.0", "12k-ish"])
def test_typed_money_with_a_decimal_comma(text):
    assert typed_number(text, "money", "EUR", ",") == 12000


@pytest.mark.parametrize("value", ["12,50", "$12", "10-12k", "1e4", "(5)", "1,20,000", "", True, None, "9" * 500])
def test_typed_money_that_could_be_a_slip_is_refused(value):
    with pytest.raises(ValueError, match="Enter an amount in digits, such as 1,250"):
        typed_number(value, "money", "EUR")


def test_typed_money_has_no_three_decimals():
    with pytest.raises(ValueError, match="point for thousands"):
        typed_number("12,000", "money", "EUR", ",")
    assert typed_number("1,20,000", "money", "INR") == 120_000
