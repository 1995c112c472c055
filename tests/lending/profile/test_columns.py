"""The declarations themselves."""

from collections import Counter

from loanforest.lending.readers.text import plain
from loanforest.models.columns import COLUMNS
from tests.conftest import ROOT


def test_no_spelling_belongs_to_two_columns():
    owners = Counter(key for column in COLUMNS.values() for key in set(map(plain, (column.name, *column.spellings))))
    assert max(owners.values()) == 1


def test_every_column_is_documented_with_its_moment_and_spellings():
    lines = (ROOT / "docs" / "data.md").read_text(encoding="utf-8").splitlines()
    for column in COLUMNS.values():
        [line] = [line for line in lines if line.startswith(f"| `{column.name}` |")]
        assert f"| {column.moment.name.lower().replace('_', ' ')} |" in line
        assert all(f"`{spelling}`" in line for spelling in column.spellings)
