"""Transactions whose failures are the user's to fix, and the SQL that the store's modules share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date

import polars as pl

from loanforest.lending import progress
from loanforest.lending.errors import UserError
from loanforest.lending.months import shift
from loanforest.models import database
from loanforest.models.connection import Connection, DatabaseError
from loanforest.models.datasets import Schema


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        raise UserError(str(error)) from error


@contextmanager
def reading() -> Iterator[Connection | None]:
    with _explained(), database.reading() as connection:
        yield connection


@contextmanager
def writing() -> Iterator[Connection]:
    with _explained(), database.writing(lambda: progress.say("Waiting for another load to finish...")) as connection:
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


def between(column: str, start: date, end: date) -> str:
    return f"({column} >= '{start}' AND {column} < '{end}')"


def in_months(column: str, months: Iterable[date]) -> str:
    """An SQL condition, with neighbouring months joined into ranges."""
    ranges: list[list[date]] = []
    for month in sorted(months):
        following = shift(month, 1)
        if ranges and ranges[-1][1] == month:
            ranges[-1][1] = following
        else:
            ranges.append([month, following])
    return "(" + " OR ".join(between(column, start, end) for start, end in ranges) + ")"
