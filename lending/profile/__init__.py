"""What a lender's columns mean. Meaning is declared once, in profile.toml, and never guessed for each file."""

from loanforest.lending.profile.columns import MEANINGS, ROLES, Column, Derived, Known, Type, Use, Variable
from loanforest.lending.profile.file import built_in_profile, current_profile, parse_profile, profile_path
from loanforest.lending.profile.lender import MAX_COLUMNS, PAYMENT, SNAPSHOT, Profile, Scenario

__all__ = [
    "MAX_COLUMNS",
    "MEANINGS",
    "PAYMENT",
    "ROLES",
    "SNAPSHOT",
    "Column",
    "Derived",
    "Known",
    "Profile",
    "Scenario",
    "Type",
    "Use",
    "Variable",
    "built_in_profile",
    "current_profile",
    "parse_profile",
    "profile_path",
]
