"""The database that the settings name, at the current revision of the tables."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import polars as pl

from loanforest.config import settings
from loanforest.models.connection import Connection, Database

REVISION = "0001"  # The newest revision in migrations/. Knowing it here spares most commands the import of Alembic.
VERSION_TABLE = "alembic_version"
SQLITE_FILE = "loanforest.sqlite"


def configured() -> Database:
    current = settings()
    if current.database_url:
        from loanforest.models.postgres import Postgres

        return Postgres(current.database_url)
    from loanforest.models.sqlite import SQLite

    return SQLite(current.home / SQLITE_FILE)


def _revision(connection: Connection) -> str | None:
    if not connection.has_table(VERSION_TABLE):
        return None
    return next(iter(connection.read(VERSION_TABLE, {"version_num": pl.String()}).to_series()), None)


def _migrate(database: Database) -> None:
    from loanforest.models.migrate import upgrade

    upgrade(database)


@contextmanager
def reading() -> Iterator[Connection | None]:
    """A consistent view, or None if nothing was ever loaded. Reading creates no database."""
    database = configured()
    if not database.exists():
        yield None
        return
    with database.reading() as connection:
        revision = _revision(connection)
        if revision in (None, REVISION):
            yield connection if revision else None
            return
    _migrate(database)
    with database.reading() as connection:
        yield connection


@contextmanager
def writing(on_wait: Callable[[], None] = lambda: None) -> Iterator[Connection]:
    """The only writer's transaction, on tables that are created or migrated first."""
    with reading() as connection:
        is_new = connection is None
    database = configured()
    if is_new:
        _migrate(database)
    with database.writing(on_wait) as connection:
        yield connection
