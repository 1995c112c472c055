"""Reading a profile, and what a mistake in one is told."""

import pickle
from datetime import date

import polars as pl
import pytest

from loanforest.lending.errors import UserError
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.profile import Known, Profile, Type, Use, current_profile, parse_profile

SMALL = """
name = "Example Credit"
currency = "EUR"
grades = ["R1", "R2"]
[columns]
principal = { role = "amount", more_is = "worse", ask = true }
"net income" = { type = "money" }
paid_out = { role = "issued", type = "date" }
class = { role = "grade" }
state = { role = "status", values = { repaid = ["Repaid"], defaulted = ["Written off", 9] } }
sex = { use = "protected" }
"""


def test_a_role_implies_the_type_the_moment_and_the_use():
    columns = parse_profile(SMALL).columns
    assert (columns["principal"].type, columns["principal"].use) == (Type.MONEY, Use.INPUT)
    assert (columns["state"].known, columns["state"].use) == (Known.OUTCOME, Use.STORED)
    assert (columns["class"].known, columns["net income"].label) == (Known.PRICING, "Net income")


def test_roles_give_meanings_months_and_nulls_for_what_is_absent():
    rows = pl.DataFrame({"state": ["Repaid", "9", None], "paid_out": date(2024, 3, 17), "class": "R2"})
    found = parse_profile(SMALL).by_role(rows, "status", "issued", "grade_group", "amount", "term")
    assert found.rows() == [(status, date(2024, 3, 1), "R2", None, None) for status in ("repaid", "defaulted", None)]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('x = { more_is = "good" }', ["columns.x.more_is", "'better' or 'worse'", "'good'"]),
        ('x = { moreis = "better" }', ["columns.x.moreis", "no such key", "more_is"]),
        ('x = { role = "ammount" }', ["columns.x", "'ammount'", "amount, term"]),
        ('x = { role = "amount" }', ["each role belongs to one column", "'amount'"]),
        ('x = { known = "later" }', ["columns.x.known", "'credit report'"]),
        ('x = { known = "outcome", use = "input" }', ["columns.x", "cannot be an input"]),
        ('x = { role = "ended", use = "input", known = "application" }', ["columns.x", "cannot be an input"]),
        ('x = { role = "decision", values = { yes = ["1"] } }', ["columns.x", "approved, declined"]),
        ('x = { type = "category", more_is = "worse" }', ["columns.x", "needs a number"]),
        ('x = { type = "money", unit = "fraction" }', ["columns.x", "cannot be in fraction"]),
        ('x = { type = "date", date_format = "%d" }', ["columns.x.date_format", "day first"]),
        ("x = { unknown = -1 }", ["columns.x.unknown", "square brackets"]),
        ("SEX = {}", ["used twice", "'sex'"]),
        ("x = {", ["not valid TOML", "line"]),
        ('[derived.x]\nvalue = "principal / income"', ["derived.x.value", "'income'"]),
        ('[derived.x]\nvalue = "principal /"', ["derived.x.value", "SQL"]),
        ("[derived.x]\nvalue = \"sex = 'F'\"", ["derived.x.value", "'sex'", "protected"]),
        ("[derived.x]\nvalue = \"state = 'Repaid'\"", ["derived.x.value", "'state'", "outcomes"]),
        ("[scenarios.x]\nweight = 2", ["scenarios.x.weight", "less than or equal to 1"]),
        ("[colums.x]", ["colums", "no such key", "columns"]),
    ],
)
def test_a_mistake_gets_its_key_its_cause_and_what_is_allowed(line, words):
    with pytest.raises(UserError) as refusal:
        parse_profile(SMALL + line)
    assert [word for word in words if word not in str(refusal.value)] == []


def test_the_homes_profile_is_read_again_when_it_changes(home):
    assert current_profile() == LENDING_CLUB
    home.mkdir()
    for name in ("Example Credit", "Another"):
        (home / "profile.toml").write_text("\ufeff" + SMALL.replace("Example Credit", name), encoding="utf-8")
        assert current_profile().name == name and not current_profile().built_in


@pytest.mark.parametrize(
    "profile", [LENDING_CLUB, parse_profile(SMALL + "[derived.x]\nvalue = 'principal / \"net income\"'")]
)
def test_a_profile_survives_a_model_file(profile):
    assert b"loanforest" not in (stored := pickle.dumps(profile.to_state()))
    assert Profile.from_state(pickle.loads(stored)) == profile
