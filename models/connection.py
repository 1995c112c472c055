"""What the two databases have in common: frames in, frames out, and one writer at a time.

Bulk transfer goes straight to each database's fastest driver. SQLAlchemy describes and migrates the tables, and is
imported only for that: it would add half a second to every command, and a Python object to every cell.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import polars as pl

from loanforest.models.datasets import Schema


class DatabaseError(Exception):
    """The message names the cause and the remedy, and never the password."""


class Connection(ABC):
    """One transaction. Statements take no parameters: text from a user reaches the database only through `write`."""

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
