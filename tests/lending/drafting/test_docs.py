import re

import pytest

from loanforest.lending.profile import (
    MEANINGS,
    ROLES,
    Column,
    Derived,
    Known,
    Profile,
    Scenario,
    Type,
    Use,
    parse_profile,
)
from loanforest.lending.profile.columns import Guess
from loanforest.lending.profile.lender import Losses
from tests.conftest import ROOT

PAGE = (ROOT / "docs" / "profile.md").read_text()


def test_every_key_and_value_of_a_profile_is_documented():
    keys = [key for table in (Profile, Column, Derived, Guess, Losses, Scenario) for key in table.model_fields]
    words = [*keys, *ROLES, *Type, *Known, *Use, *MEANINGS["status"], *MEANINGS["decision"]]
    assert [word for word in words if f"`{word}`" not in PAGE] == []


def test_the_pages_profile_is_valid():
    (text,) = re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)
    assert parse_profile(text).has("amount", "status")


@pytest.mark.parametrize(("name", "book"), [("prosper", "prosper_2005_2014"), ("hmda", "hmda_texas_2022")])
def test_the_examples_read_their_books(request, name, book):
    from loanforest.lending.readers import read_for_scoring

    profile = parse_profile((ROOT / "examples" / f"{name}.toml").read_text())
    frame = read_for_scoring(profile, request.getfixturevalue("real_data") / "books" / f"{book}.csv.gz")
    assert set(profile.stored) <= set(frame.columns)
