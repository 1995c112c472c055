"""The revisions build the declared tables, and a database of the first format still opens."""

import gzip
from pathlib import Path

import polars as pl
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from polars.testing import assert_frame_equal

from loanforest.lending import store
from loanforest.lending.errors import UserError
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.store.datasets import datasets
from loanforest.models import migrate
from loanforest.models.database import REVISION
from loanforest.models.engines import SQLITE_FILE, configured
from loanforest.models.tables import db
from tests.lending.readers.made import loan

# Written by the first release from two overlapping synthetic samples. Never regenerate them.
FORMAT_1 = Path(__file__).parent / "format1"
AMOUNT = 542750


@pytest.fixture
def format_1(database, home, connect):
    if database == "sqlite":
        home.mkdir()
        (home / SQLITE_FILE).write_bytes(gzip.decompress((FORMAT_1 / "sqlite.gz").read_bytes()))
    else:
        with connect() as cursor:
            cursor.execute(gzip.decompress((FORMAT_1 / "postgres.sql.gz").read_bytes()).decode())


def test_the_revisions_build_exactly_the_declared_tables_and_lending_clubs(database):
    migrate.upgrade(configured())
    with migrate.transaction(configured()) as connection:
        context = MigrationContext.configure(connection, opts={"include_name": migrate.is_declared})
        assert context.get_current_revision() == REVISION
        assert compare_metadata(context, db.metadata) == []
        for kind, dataset in datasets(LENDING_CLUB).items():
            found = {column["name"]: column["type"].python_type for column in sa.inspect(connection).get_columns(kind)}
            assert found == {"source_id": int, "merged": bool, **pl.Schema(dataset.schema).to_python()}


def test_a_database_of_format_1_opens_whole(format_1, connect):
    before = {}
    with connect() as cursor:
        for table in ("loans", "rejections"):
            cursor.execute(f"SELECT * FROM {table}")
            names = [column[0] for column in cursor.description]
            rows = pl.DataFrame(cursor.fetchall(), names, orient="row").drop("source_id", "merged")
            schema = LENDING_CLUB.schema_of(rows.columns)
            dates = [name for name in schema if schema[name] == pl.Date]
            before[table] = rows.with_columns(pl.col(dates).cast(pl.String).str.to_date()).cast(schema)
        cursor.execute(
            "SELECT sum(records), sum(scored), sum(grade_b) FROM tallies WHERE kind = 'loans' AND NOT superseded"
        )
        tallied = cursor.fetchone()

    summary = store.summary(LENDING_CLUB)
    assert (summary["loans"], summary["rejections"], summary["loan_amount"]) == (50, 60, AMOUNT)
    assert [file["rows"] for file in summary["files"]] == [30, 30, 60] and summary["problem"] is None
    graded = store.monthly_grades(LENDING_CLUB).filter(grade="B")["loans"].sum()
    assert (*store.monthly(LENDING_CLUB).select("loans", "loans_scored").sum().row(0), graded) == tallied
    for table, rows in before.items():
        assert_frame_equal(getattr(store, table)(LENDING_CLUB, rows.columns), rows, check_row_order=False)


def test_the_files_of_format_1_can_be_taken_out_and_added_to(format_1, write):
    before = store.loans(LENDING_CLUB), store.rejections(LENDING_CLUB)
    assert store.load(LENDING_CLUB, write("a.csv", [loan()])).added == 1
    assert store.unload(LENDING_CLUB, "a.csv").removed == 1
    assert_frame_equal(store.loans(LENDING_CLUB), before[0])
    assert_frame_equal(store.rejections(LENDING_CLUB), before[1])
    assert store.unload(LENDING_CLUB, "second.csv").left == len(store.loans(LENDING_CLUB)) == 30


def test_a_database_of_format_1_is_lending_clubs(format_1, book_profile, book_file):
    with pytest.raises(UserError, match=r"another lender \(Lending Club\)"):
        store.load(book_profile, book_file)
