"""The revisions build the declared tables, and a database of the first format still opens."""

import gzip
from contextlib import closing
from pathlib import Path

import flask_migrate
import psycopg2
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from loanforest.lending import store
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.models import migrate
from loanforest.models.database import REVISION, SQLITE_FILE, configured
from loanforest.models.tables import db
from tests.lending.readers.made import loan

# Written by the first release from two overlapping synthetic samples. Never regenerate them.
FORMAT_1 = Path(__file__).parent / "format1"
AMOUNT = 542750


def test_the_revisions_build_exactly_the_declared_tables(database):
    migrate.upgrade(configured())
    with migrate.transaction(configured()) as connection:
        context = MigrationContext.configure(connection)
        assert context.get_current_revision() == REVISION
        assert compare_metadata(context, db.metadata) == []


def test_down_and_up_again(database, write):
    store.load(LENDING_CLUB, path := write("a.csv", [loan()]))
    with migrate.create_app().app_context():
        flask_migrate.downgrade(revision="base")
    assert store.summary(LENDING_CLUB)["loans"] == 0
    assert store.load(LENDING_CLUB, path).added == 1


def test_a_database_of_format_1_opens(database, home, request, write):
    if database == "sqlite":
        home.mkdir()
        (home / SQLITE_FILE).write_bytes(gzip.decompress((FORMAT_1 / "sqlite.gz").read_bytes()))
    else:
        with closing(psycopg2.connect(request.getfixturevalue("postgres"))) as connection, connection:
            connection.cursor().execute(gzip.decompress((FORMAT_1 / "postgres.sql.gz").read_bytes()).decode())
    summary = store.summary(LENDING_CLUB)
    assert (summary["loans"], summary["rejections"], summary["loan_amount"]) == (50, 60, AMOUNT)
    assert store.loans(LENDING_CLUB)["amount"].sum() == AMOUNT
    store.unload(LENDING_CLUB, "second.csv")
    assert store.load(LENDING_CLUB, write("a.csv", [loan()])).added == 1
    assert len(store.loans(LENDING_CLUB)) == 31
