"""What the API takes for Lending Club besides the values that a model has seen: its files spell them in many ways."""

from typing import Any

from loanforest.lending.lendingclub.converter import PLACEHOLDERS

ANY_TEXT = ("purpose", "home_ownership")
SPELLINGS = {
    "verification": tuple(
        spelling
        for words in ("Verified", "Source Verified", "Not Verified")
        for spelling in (words, words.upper().replace(" ", "_"), words.lower().replace(" ", "_"))
    )
}
# These routes need every input of their model, and pass over any other field.
FIXED_INPUTS = ("approval",)


def without_placeholders(row: dict[str, Any]) -> dict[str, Any]:
    """As in its files, 0 months since something of which there are none means that it never happened."""
    for months, count in PLACEHOLDERS.items():
        if row.get(months) == 0 and row.get(count) == 0:
            row[months] = None
    return row
