import pytest

from loanforest.app import formats


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("-0.0%", "0.0%"),
        ("−0.000 to -0.1", "0.000 to −0.1"),
        ("(-0%)", "(0%)"),
        ("-0.04%", "−0.04%"),
        ("2011-01", "2011-01"),
        ("20%-0.0%", "20%-0.0%"),
    ],
)
def test_a_figure_that_was_rounded_to_zero_has_no_sign(text, shown):
    assert formats.signed(text) == shown


def test_nor_has_it_in_a_sentence_or_a_chart():
    assert formats.prose("It lost -0.0% a year.") == "It lost 0.0% a year."
    assert [formats.cell(-1e-9, kind, "EUR") for kind in ("percent", "integer", "money")] == ["0.0%", "0", "€0.00"]
