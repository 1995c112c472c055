"""SQLite through ADBC, which moves Arrow columns without making a Python object of each cell."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import adbc_driver_manager as adbc
import adbc_driver_sqlite
import polars as pl

from loanforest.models.connection import Connection, Database, DatabaseError, quoted
from loanforest.models.schemas import Schema

SLICE_ROWS = 50_000
_BUSY_MS = 60_000
_REMEDIES = {
    "disk is full": "The disk is full. Free some space and try again; nothing stored was changed.",
    "disk i/o": "The disk is full or failing. Free some space and try again; nothing stored was changed.",
    "not a database": "It is not a database. Move it away and load the files again.",
    "malformed": "It is damaged. Move it away and load the files again.",
    "readonly": "It is read-only. Fix its permissions, or set LOANFOREST_HOME to another folder.",
    "locked": "Another program has locked it. Close that program and try again.",
}


def _example(dtype: pl.DataType) -> str:
    if dtype == pl.Binary:
        return "x'00'"
    return "0.0" if dtype.is_float() else "0" if dtype.is_integer() or dtype == pl.Boolean else "''"


class _Connection(Connection):
    def __init__(self, raw: adbc.AdbcConnection) -> None:
        self._raw = raw

    def execute(self, statement: str) -> None:
        with adbc.AdbcStatement(self._raw) as prepared:
            prepared.set_sql_query(statement)
            prepared.execute_update()

    def read(self, table: str, schema: Schema, where: str = "TRUE") -> pl.DataFrame:
        # The driver infers types from the first rows, where a column may be all null: lead with a row of examples.
        examples = ", ".join(f"{_example(dtype)} AS c{place}" for place, dtype in enumerate(schema.values()))
        listed = ", ".join(map(quoted, schema))
        with adbc.AdbcStatement(self._raw) as prepared:
            prepared.set_options(**{adbc_driver_sqlite.StatementOptions.BATCH_ROWS.value: "65536"})
            prepared.set_sql_query(f"SELECT {examples} UNION ALL SELECT {listed} FROM {table} WHERE {where}")
            frame = pl.DataFrame(prepared.execute_query()[0]).slice(1)
        frame.columns = list(schema)
        return frame.select(
            pl.col(name).str.to_date("%Y-%m-%d") if dtype == pl.Date else pl.col(name).cast(dtype)
            for name, dtype in schema.items()
        )

    def slices(self, table: str) -> list[str]:
        bounds = f"(SELECT (SELECT min(_rowid_) FROM {table}) AS low, (SELECT max(_rowid_) FROM {table}) AS high)"
        low, high = self.read(bounds, {"low": pl.Int64(), "high": pl.Int64()}).fill_null(0).row(0)
        return [f"_rowid_ BETWEEN {start} AND {start + SLICE_ROWS - 1}" for start in range(low, high + 1, SLICE_ROWS)]

    def write(self, table: str, frame: pl.DataFrame) -> None:
        if frame.is_empty():
            return
        frame = frame.select(column.name for column in frame if column.null_count() < len(frame))
        listed = ", ".join(map(quoted, frame.columns))
        with adbc.AdbcStatement(self._raw) as prepared:
            prepared.set_sql_query(f"INSERT INTO {table} ({listed}) VALUES ({', '.join('?' * frame.width)})")
            prepared.bind_stream(frame.with_columns(pl.col(pl.Date).cast(pl.String)).__arrow_c_stream__())
            prepared.execute_update()

    def has_table(self, table: str) -> bool:
        return len(self.read("sqlite_master", {"name": pl.String()}, f"name = '{table}'")) > 0


class SQLite(Database):
    engine = "SQLite"
    dialect = "sqlite"

    def __init__(self, path: Path) -> None:
        self.path = path
        self.place = str(path)

    def exists(self) -> bool:
        return self.path.exists()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (adbc.Error, sqlite3.Error, pl.exceptions.ComputeError) as error:
            said = str(error).lower()
            remedy = next((remedy for sign, remedy in _REMEDIES.items() if sign in said), None)
            fallback = f"Check the file and its folder, or set LOANFOREST_HOME to another. SQLite said: {error}"
            raise DatabaseError(f"Cannot use the database {self.place}. {remedy or fallback}") from error

    @contextmanager
    def _connect(self) -> Iterator[_Connection]:
        """Closing rolls back whatever was not committed."""
        with (
            self._explained(),
            adbc_driver_sqlite.connect(self.path.as_uri()) as database,
            adbc.AdbcConnection(database) as raw,
        ):
            connection = _Connection(raw)
            connection.execute(f"PRAGMA busy_timeout = {_BUSY_MS}")
            yield connection

    @contextmanager
    def _turn(self, on_wait: Callable[[], None]) -> Iterator[None]:
        """SQLite's own lock can neither be waited on for ever nor be held across the switch to write-ahead logging."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.path.with_suffix(".lock"))
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            held = lock.acquire(timeout=1)
        except Timeout:
            on_wait()
            held = lock.acquire()
        except OSError as error:
            raise DatabaseError(
                f"Cannot keep the database in {self.path.parent} ({error.strerror}). "
                "Set LOANFOREST_HOME to a folder that you can write to."
            ) from error
        with held:
            yield

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._connect() as connection:
            connection.execute("BEGIN")
            yield connection

    @contextmanager
    def writing(self, on_wait: Callable[[], None]) -> Iterator[Connection]:
        with self._turn(on_wait), self._connect() as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection
            connection.execute("COMMIT")

    @contextmanager
    def for_migration(self) -> Iterator[Any]:
        with (
            self._turn(lambda: None),
            self._explained(),
            closing(sqlite3.connect(self.path, timeout=_BUSY_MS / 1000, isolation_level=None)) as raw,
        ):
            raw.execute("PRAGMA page_size = 16384")
            raw.execute("PRAGMA journal_mode = WAL")  # Readers go on while a file loads.
            yield raw
