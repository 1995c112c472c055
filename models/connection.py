"""What the two databases have in common: frames in, frames out, and one writer at a time.

Bulk transfer goes straight to each database's fastest driver. SQLAlchemy describes and migrates the tables, and is
imported only for that: it would add half a second to every command, and a Python object to every cell.
"""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import polars as pl

from loanforest.models.schemas import Schema

MAX_NAME_BYTES = 63  # PostgreSQL cuts longer names short without a word.
_SYSTEM_COLUMNS = {"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid", "_rowid_"}
_SQL_TYPES: dict[pl.DataType, str] = {
    pl.Float64(): "DOUBLE PRECISION",
    pl.Int32(): "INTEGER",
    pl.String(): "TEXT",
    pl.Date(): "DATE",
    pl.Boolean(): "BOOLEAN",
}


def quoted(name: str) -> str:
    """A column's name in SQL. One that either database cannot take is cut short, and ends in a hash of the whole."""
    raw = name.encode()
    if len(raw) > MAX_NAME_BYTES or name.lower() in _SYSTEM_COLUMNS or "\0" in name:
        start = raw.replace(b"\0", b"")[: MAX_NAME_BYTES - 9].decode(errors="ignore")
        name = f"{start}~{hashlib.sha256(raw).hexdigest()[:8]}"
    return '"' + name.replace('"', '""') + '"'


class DatabaseError(Exception):
    """The message names the cause and the remedy, and never the password."""


class Connection(ABC):
    """One transaction. Statements take no parameters: a user's text gets in only through `write` and `quoted`."""

    @abstractmethod
    def execute(self, statement: str) -> None: ...

    @abstractmethod
    def read(self, table: str, schema: Schema, where: str = "TRUE") -> pl.DataFrame:
        """These columns of the matching rows, in no particular order."""

    @abstractmethod
    def slices(self, table: str) -> list[str]:
        """Conditions that cut a table into parts, each of which can be read without scanning the others."""

    @abstractmethod
    def write(self, table: str, frame: pl.DataFrame) -> None:
        """Append rows. Columns that the frame lacks are null."""

    @abstractmethod
    def has_table(self, table: str) -> bool: ...

    def replace_table(self, table: str, schema: Schema) -> None:
        """An empty table with these columns, in place of the one of that name."""
        columns = ", ".join(f"{quoted(name)} {_SQL_TYPES[dtype]}" for name, dtype in schema.items())
        self.execute(f"DROP TABLE {table}")
        self.execute(f"CREATE TABLE {table} ({columns})")


class Database(ABC):
    engine: str
    place: str  # Where it is, in a form that is safe to show.
    dialect: str  # SQLAlchemy's name for it.

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def reading(self) -> AbstractContextManager[Connection]:
        """A consistent view, which a load in progress neither blocks nor changes."""

    @abstractmethod
    def writing(self, on_wait: Callable[[], None]) -> AbstractContextManager[Connection]:
        """Commits at the end or changes nothing. Waits its turn, and calls `on_wait` once if it has to."""

    @abstractmethod
    def for_migration(self) -> AbstractContextManager[Any]:
        """A DB-API connection for SQLAlchemy, with other writers locked out."""
