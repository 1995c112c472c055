"""PostgreSQL through psycopg2, with COPY in both directions."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import polars as pl
import psycopg2
from psycopg2.extensions import parse_dsn

from loanforest.models.connection import Connection, Database, DatabaseError, quoted
from loanforest.models.schemas import Schema

SLICE_PAGES = 8192
_WRITER_LOCK = 0x4C6F616E  # Any number will do, as long as every writer asks for the same one.
_URL_FORM = "postgresql://USER:PASSWORD@HOST:PORT/DATABASE"
# The driver's own words on a failed connection can quote parts of the URL, so they are never passed on.
_CONNECTION_REMEDIES = {
    "password": "The server refused the user name or password. Check them in DATABASE_URL.",
    "authentication failed": "The server goes by the name of your system account. Run as the user in DATABASE_URL, "
    "or connect through localhost with a password.",
    'role ""': "The server does not know that user, or does not let it log in. Check DATABASE_URL.",
    'database "" does not exist': "That database does not exist. Create it with `createdb`, or check DATABASE_URL.",
    "permission denied for": "This user may not connect to it. Grant that right, or check DATABASE_URL.",
    "pg_hba.conf": "The server does not accept this user from this host. Check its pg_hba.conf.",
    "host name": "That host name is unknown. Check DATABASE_URL.",
    "ssl": "The encrypted connection failed. Check `sslmode` in DATABASE_URL.",
    "too many": "The server has no free connections. Try again later.",
    "the database system is": "The server is starting or stopping. Try again in a moment.",
}
_NO_ANSWER = "The server does not answer. Start it, check DATABASE_URL, or unset that to use SQLite."
_REMEDIES = {
    "53100": "Its disk is full. Free some space and try again",
    "42501": "Grant this user the right to create and change tables there",
    "2BP01": "The profile's columns have changed. Drop your views of that table, and make them again afterwards",
    "54000": 'A row is too wide for PostgreSQL. Give some columns use = "ignored" in the profile',
    "42P07": "Give Loanforest a database of its own",
}


def _parameters(url: str) -> dict[str, str]:
    scheme, _, rest = url.strip().partition("://")
    if not re.fullmatch(r"postgres(ql)?(\+\w+)?", scheme):
        raise DatabaseError(f"DATABASE_URL must look like {_URL_FORM}. Unset it to use SQLite.")
    malformed = DatabaseError(
        f"DATABASE_URL is not of the form {_URL_FORM}. In a password, write @ as %40, / as %2F, ? as %3F and % as %25."
    )
    # Otherwise the tail of a password would be taken for the host or the database, and shown.
    if "@" in rest and re.search(r"[@/]", rest.rpartition("@")[0]):
        raise malformed
    try:
        parameters: dict[str, str] = parse_dsn(f"postgresql://{rest}")
    except (psycopg2.Error, ValueError) as error:
        if "invalid URI query parameter" in str(error):
            raise DatabaseError("PostgreSQL does not know an option after the ? in DATABASE_URL. Remove it.") from None
        raise malformed from None
    if not re.fullmatch(r"[0-9,]*", parameters.get("port", "")):
        raise malformed
    return {"connect_timeout": "5", **parameters, "client_encoding": "utf8"}


def _connection_remedy(error: psycopg2.Error) -> str:
    said = re.sub(r'"[^"]*"', '""', str(error).lower())  # A host or a database can be called anything.
    return next((remedy for sign, remedy in _CONNECTION_REMEDIES.items() if sign in said), _NO_ANSWER)


class _Connection(Connection):
    def __init__(self, cursor: Any) -> None:
        self._cursor = cursor

    def execute(self, statement: str) -> None:
        self._cursor.execute(statement)

    def ask(self, expression: str) -> Any:
        self._cursor.execute(f"SELECT {expression}")
        return self._cursor.fetchone()[0]

    def read(self, table: str, schema: Schema, where: str = "TRUE") -> pl.DataFrame:
        types = {f"c{place}": dtype for place, dtype in enumerate(schema.values())}
        listed = ", ".join(f"{quoted(name)} AS {alias}" for name, alias in zip(schema, types, strict=True))
        text = io.BytesIO()
        self._cursor.copy_expert(
            f"COPY (SELECT {listed} FROM {table} WHERE {where}) TO STDOUT (FORMAT csv, HEADER)", text
        )
        flags, blobs = ([name for name in types if types[name] == dtype] for dtype in (pl.Boolean, pl.Binary))
        frame = pl.read_csv(text.getvalue(), schema=types | dict.fromkeys(flags + blobs, pl.String()))
        frame = frame.with_columns(pl.col(flags) == "t", pl.col(blobs).str.slice(2).str.decode("hex"))
        frame.columns = list(schema)
        return frame

    def slices(self, table: str) -> list[str]:
        pages = self.ask(f"pg_relation_size('{table}') / current_setting('block_size')::int")
        starts = range(0, pages + 1, SLICE_PAGES)
        return [f"ctid >= '({start},0)' AND ctid < '({start + SLICE_PAGES},0)'" for start in starts]

    def write(self, table: str, frame: pl.DataFrame) -> None:
        if frame.is_empty():
            return
        text = io.BytesIO()
        blobs = [name for name, dtype in frame.schema.items() if dtype == pl.Binary]
        frame = frame.with_columns(("\\x" + pl.col(name).bin.encode("hex")).alias(name) for name in blobs)
        frame.write_csv(text, include_header=False)
        text.seek(0)
        listed = ", ".join(map(quoted, frame.columns))
        self._cursor.copy_expert(f"COPY {table} ({listed}) FROM STDIN (FORMAT csv)", text, 2**20)

    def has_table(self, table: str) -> bool:
        return self.ask(f"to_regclass('{table}')") is not None


class Postgres(Database):
    engine = "PostgreSQL"
    dialect = "postgresql+psycopg2"

    def __init__(self, url: str) -> None:
        self._parameters = _parameters(url)
        server = ":".join(self._parameters[key] for key in ("host", "port") if key in self._parameters)
        self.place = f"{self._parameters.get('dbname', 'the default database')} on {server or 'this machine'}"

    def exists(self) -> bool:
        return True

    @contextmanager
    def _connect(self) -> Iterator[Any]:
        """Closing rolls back whatever was not committed."""
        problem = f"Cannot use the PostgreSQL database {self.place}."
        try:
            raw = psycopg2.connect(**self._parameters)
        except psycopg2.Error as error:
            raise DatabaseError(f"{problem} {_connection_remedy(error)}") from None
        try:
            with closing(raw):
                yield raw
        except psycopg2.Error as error:
            said = error.diag.message_primary or "the connection was lost"
            remedy = _REMEDIES.get(error.pgcode or "", "Check the server and try again")
            raise DatabaseError(f"{problem} The server said: {said}. {remedy}; nothing stored was changed.") from None

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._connect() as raw:
            raw.set_session(isolation_level="REPEATABLE READ", readonly=True)
            yield _Connection(raw.cursor())

    @contextmanager
    def writing(self, on_wait: Callable[[], None]) -> Iterator[Connection]:
        with self._connect() as raw:
            raw.set_session(isolation_level="READ COMMITTED")  # To see what the writer before us committed.
            connection = _Connection(raw.cursor())
            if not connection.ask(f"pg_try_advisory_xact_lock({_WRITER_LOCK})"):
                on_wait()
                connection.execute(f"SELECT pg_advisory_xact_lock({_WRITER_LOCK})")
            yield connection
            raw.commit()

    @contextmanager
    def for_migration(self) -> Iterator[Any]:
        with self._connect() as raw:
            raw.cursor().execute(f"SELECT pg_advisory_lock({_WRITER_LOCK})")
            raw.commit()
            yield raw
