"""Transactions whose failures are the user's to fix, and the SQL that the store's modules share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from functools import partial

import polars as pl

from loanforest.lending import progress
from loanforest.lending.errors import UserError
from loanforest.lending.months import shift
from loanforest.models import database
from loanforest.models.connection import Connection, DatabaseError, quoted
from loanforest.models.schemas import Schema

_WAITING = partial(progress.say, "Waiting for another load to finish...")
_UPGRADING = partial(progress.say, "Upgrading the database. That happens once, and takes minutes if it is large...")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        raise UserError(str(error)) from error


@contextmanager
def reading() -> Iterator[Connection | None]:
    with _explained(), database.reading(_UPGRADING) as connection:
        yield connection


@contextmanager
def writing() -> Iterator[Connection]:
    with _explained(), database.writing(_WAITING, _UPGRADING) as connection:
        yield connection


def read(connection: Connection | None, table: str, schema: Schema, where: str = "TRUE") -> pl.DataFrame:
    """A database that does not exist yet has empty tables."""
    return connection.read(table, schema, where) if connection else pl.DataFrame(schema=schema)


def in_parts(connection: Connection, table: str, where: str, doing: str) -> Iterator[str]:
    """`where`, narrowed to one part of a large table after another, with a progress bar."""
    slices = connection.slices(table)
    with progress.bar(f"{doing} {table}", len(slices), "parts") as bar:
        for condition in slices:
            yield f"{condition} AND {where}"
            bar.update()


def read_large(connection: Connection | None, table: str, schema: Schema, where: str) -> pl.DataFrame:
    """The same in parts, which shows progress and keeps the driver's own copy of the rows small."""
    if not connection:
        return pl.DataFrame(schema=schema)
    return pl.concat(connection.read(table, schema, part) for part in in_parts(connection, table, where, "Reading"))


def in_months(column: str, months: Iterable[date]) -> str:
    """An SQL condition, with neighbouring months joined into ranges."""
    ranges: list[list[date]] = []
    for month in sorted(months):
        following = shift(month, 1)
        if ranges and ranges[-1][1] == month:
            ranges[-1][1] = following
        else:
            ranges.append([month, following])
    name = quoted(column)
    return "(" + " OR ".join(f"({name} >= '{start}' AND {name} < '{end}')" for start, end in ranges) + ")"
