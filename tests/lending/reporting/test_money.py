import pytest
from babel.numbers import format_currency

from loanforest.lending.reporting.money import brief_money, money


@pytest.mark.parametrize("currency", ["USD", "EUR", "GBP", "INR", "TWD"])
@pytest.mark.parametrize("value", [0, 0.5, -1234.56, 98_765_432.1])
def test_money_is_written_as_babel_writes_it(value, currency):
    assert money(value, currency, 2) == format_currency(value, currency, locale="en").replace("-", "−")


def test_other_ways_to_write_it():
    assert [money(1250, "SEK"), money(1250, None), money(-0.2, "EUR")] == ["SEK\xa01,250", "1,250", "€0"]
    assert [money(25, "USD", None), money(12.5, "USD", None)] == ["$25", "$12.50"]
    assert [brief_money(471_700_000, "USD"), brief_money(12_000, "EUR"), brief_money(12_000, "EUR", 1000)] == [
        *("$471.7M", "€12,000", "€12K")
    ]
