"""Flask-Migrate, set up for the configured database.

After changing a table: `flask --app loanforest.models.migrate db migrate --rev-id loanforest_0003 -m "..."`,
then raise `database.REVISION`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.util import CommandError
from flask import Flask
from flask_migrate import Migrate

from loanforest import migrations
from loanforest.models.connection import Database, DatabaseError
from loanforest.models.engines import configured
from loanforest.models.tables import DATA_TABLES, db


def is_declared(name: str | None, kind: str, parents: object) -> bool:
    """Alembic must not take the tables that follow the profile for leftovers."""
    return kind != "table" or name not in DATA_TABLES


def create_app(database: Database | None = None) -> Flask:
    database = database or configured()
    app = Flask(__name__)
    # The URL only names the dialect. Connections come from `Database`, which keeps the password to itself.
    app.config.update(SQLALCHEMY_DATABASE_URI=f"{database.dialect}://", DATABASE=database)
    db.init_app(app)
    Migrate(app, db, directory=str(Path(migrations.__file__).parent), include_name=is_declared)
    return app


@contextmanager
def transaction(database: Database) -> Iterator[sa.Connection]:
    """A migration happens whole or not at all."""
    with database.for_migration() as raw:
        engine = sa.create_engine(f"{database.dialect}://", creator=lambda: raw, poolclass=sa.StaticPool)
        try:
            with engine.begin() as connection:
                if engine.name == "sqlite":
                    connection.exec_driver_sql("BEGIN IMMEDIATE")  # Its driver opens no transaction for DDL.
                yield connection
        except sa.exc.DBAPIError as error:
            raise error.orig or error from None  # `database` explains its own driver's errors.


def upgrade(database: Database) -> None:
    app = create_app(database)
    with app.app_context():
        try:
            command.upgrade(app.extensions["migrate"].migrate.get_config(), "head")
        except CommandError as error:
            raise DatabaseError(
                f"The database {database.place} was made by a newer Loanforest. Upgrade this one."
            ) from error
