"""Whose data the database holds, and whether the current profile can read it as it is."""

import hashlib
import json
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from loanforest.config import settings
from loanforest.lending.profile import Profile, built_in_profile
from loanforest.lending.readers.errors import shown_names
from loanforest.lending.store.access import read
from loanforest.lending.store.datasets import datasets
from loanforest.lending.store.sources import Source, read_sources
from loanforest.models.connection import Connection
from loanforest.models.schemas import LENDER


@dataclass(frozen=True)
class Lender:
    profile: Profile  # The one that the tables were built under.
    home: str | None  # Null until the first change to a new database, or to one of format 1.
    sources: list[Source]

    def mismatch(self, profile: Profile) -> str | None:
        """Why this profile is another lender's, if it is. A name may be edited, but only in the home that loaded."""
        ours, theirs = set(profile.columns), set(self.profile.columns)
        is_like = 2 * len(ours & theirs) >= min(len(ours), len(theirs))
        same_name, same_home = profile.name == self.profile.name, self.home == _home()
        if not self.sources or (profile.built_in == self.profile.built_in and is_like + same_name + same_home >= 2):
            return None
        numbers = " ".join(str(source.id) for source in self.sources)
        return (
            f"The database holds the files of another lender ({self.profile.name}) than this profile describes "
            f"({profile.name}). Give each lender its own LOANFOREST_HOME and database, or put the earlier profile "
            f"back, or take the files out: loanforest unload {numbers}"
        )

    def staleness(self, profile: Profile) -> str | None:
        """Which files must be loaded again after an edit of the profile, if any."""
        stale = [(source, columns) for source in self.sources if (columns := source.stale_columns(profile))]
        if not stale:
            return None
        columns = list(dict.fromkeys(name for _, names in stale for name in names))
        changed = shown_names(columns, 5)
        files = ", ".join(source.name for source, _ in stale)
        return (
            f"The profile now reads {changed} differently, so these files must be loaded again: {files}. "
            "Run `loanforest load` on each, or `loanforest unload` on one that you no longer have as it was."
        )

    def fits(self, profile: Profile) -> bool:
        """Whether the tables are what this profile would build."""
        return profile == self.profile or self._layout(profile) == self._layout(self.profile)

    def _layout(self, profile: Profile) -> object:
        stale = [source.stale_columns(profile) for source in self.sources]
        return [dataset.layout for dataset in datasets(profile).values()], stale


def read_lender(connection: Connection | None, profile: Profile) -> Lender:
    """`profile` is the likely answer, and spares parsing the stored one."""
    stored, home = next(read(connection, "lender", LENDER).iter_rows(), (None, None))
    if connection and stored != profile.model_dump_json():
        profile = _parsed(stored) if stored else built_in_profile()
    return Lender(profile, home, read_sources(connection))


@lru_cache(maxsize=1)  # every query asks
def _parsed(stored: str) -> Profile:
    return Profile.from_state(json.loads(stored))


def save_lender(connection: Connection, profile: Profile) -> None:
    connection.execute("DELETE FROM lender")
    connection.write("lender", pl.DataFrame({"profile": [profile.model_dump_json()], "home": [_home()]}))


def _home() -> str:
    return hashlib.sha256(bytes(settings().home.resolve())).hexdigest()
