"""The loaded files, and how the profile had each of them read. An edit that changes a reading calls for a reload."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from datetime import date
from typing import Any

import polars as pl

from loanforest.lending.profile import Column, Profile, built_in_profile
from loanforest.lending.readers.text import plain
from loanforest.lending.store.access import read
from loanforest.lending.store.datasets import UNEMPLOYMENT
from loanforest.models.connection import Connection
from loanforest.models.schemas import SOURCES

# The keys of a column that decide which value a cell becomes.
_READING_KEYS = {"role", "type", "instead", "unit", "scale", "date_format", "ranges", "unknown", "aliases", "true_for"}


@dataclass
class Source:
    id: int
    name: str
    kind: str
    digest: str
    synthetic: bool
    loaded: date
    path: str | None
    records: int = 0
    snapshot: date | None = None
    reading: str | None = None  # What `describe_reading` gave. Format 1 did not record it.

    def save(self, connection: Connection) -> None:
        connection.execute(f"DELETE FROM sources WHERE id = {self.id}")
        connection.write("sources", pl.DataFrame([asdict(self)], schema=SOURCES))

    def stale_columns(self, profile: Profile) -> list[str]:
        """The columns that this profile would read otherwise than they were read."""
        if self.kind == UNEMPLOYMENT:
            return []
        if self.reading is None:
            header = [heading for column in profile.stored.values() for heading in _headings(column)]
            then, words = _readings(built_in_profile(), header), _words(built_in_profile())
        else:
            recorded = json.loads(self.reading)
            header, then, words = recorded["header"], recorded["columns"], recorded["words"]
        now, allowed = _readings(profile, header), _words(profile)
        respelt = {name for name in words.keys() & allowed.keys() if not set(words[name]) <= set(allowed[name])}
        return [name for name in profile.stored if now.get(name) != then.get(name) or name in respelt]

    @property
    def columns(self) -> set[str]:
        """The columns that the file has, filled or not. Format 1 did not record them."""
        return set(json.loads(self.reading or "{}").get("columns", ()))


def read_sources(connection: Connection | None) -> list[Source]:
    return [Source(**row) for row in read(connection, "sources", SOURCES).sort("id").iter_rows(named=True)]


def describe_reading(profile: Profile, header: Iterable[str], words: Mapping[str, Iterable[str]]) -> str:
    """`words` are the statuses and grades that were stored, by column."""
    headings = list(header)
    listed = {name: sorted(found) for name, found in words.items()}
    return json.dumps({"header": headings, "columns": _readings(profile, headings), "words": listed})


def _headings(column: Column) -> tuple[str, ...]:
    return (*column.headings, column.name, *column.instead)


def _readings(profile: Profile, header: list[str]) -> dict[str, dict[str, Any]]:
    """How each column that the file has is read. Defaults are left out, so that a new key outdates no file."""
    in_file = set(map(plain, header))
    readings = {}
    for name, column in profile.stored.items():
        if found := [heading for heading in dict.fromkeys(map(plain, _headings(column))) if heading in in_file]:
            keys = _READING_KEYS | {"values"} if column.role == "decision" else _READING_KEYS  # It sorts the rows.
            readings[name] = column.model_dump(mode="json", include=keys, exclude_defaults=True) | {"found": found}
            if column.is_number and profile.decimal_mark:
                readings[name]["decimal_mark"] = profile.decimal_mark
    return readings


def _words(profile: Profile) -> dict[str, list[str]]:
    words = {name: list(profile.grades) for name in profile.names("grade")}
    for name in profile.names("status"):
        words[name] = [word for listed in profile.columns[name].values.values() for word in listed]
    return words
