"""The database that the settings name, at the current revision of the tables."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import polars as pl

from loanforest.models.connection import Connection, Database, DatabaseError
from loanforest.models.engines import configured

# The newest revision in migrations/. Knowing it here spares most commands the import of Alembic.
REVISION = "loanforest_0002"
VERSION_TABLE = "alembic_version"
# Many programs number their first revision as we did, so ours is known by its tables too.
_FIRST_REVISION, _FIRST_TABLES = "0001", ("tallies", "loans_originals", "unemployment_originals")


def _revision(database: Database, connection: Connection) -> str | None:
    if not connection.has_table(VERSION_TABLE):
        return None
    revision = next(iter(connection.read(VERSION_TABLE, {"version_num": pl.String()}).to_series()), None)
    is_first = revision == _FIRST_REVISION and all(map(connection.has_table, _FIRST_TABLES))
    if revision and not (is_first or revision.startswith("loanforest_")):
        raise DatabaseError(
            f"The database {database.place} belongs to another program. Give Loanforest a database of its own."
        )
    return revision


def _migrate(database: Database) -> None:
    from loanforest.models.migrate import upgrade

    upgrade(database)


@contextmanager
def reading(on_upgrade: Callable[[], None] = lambda: None) -> Iterator[Connection | None]:
    """A consistent view, or None if nothing was ever loaded. Reading creates no database."""
    database = configured()
    if not database.exists():
        yield None
        return
    with database.reading() as connection:
        revision = _revision(database, connection)
        if revision in (None, REVISION):
            yield connection if revision else None
            return
    on_upgrade()
    _migrate(database)
    with database.reading() as connection:
        yield connection


@contextmanager
def writing(
    on_wait: Callable[[], None] = lambda: None, on_upgrade: Callable[[], None] = lambda: None
) -> Iterator[Connection]:
    """The only writer's transaction, on tables that are created or migrated first."""
    with reading(on_upgrade) as connection:
        is_new = connection is None
    database = configured()
    if is_new:
        _migrate(database)
    with database.writing(on_wait) as connection:
        yield connection
