"""Totals by month, status and grade. They tell which months are stored, and answer `status` without a scan."""

import polars as pl

from loanforest.lending.store.datasets import Dataset
from loanforest.lending.store.originals import Month
from loanforest.models.connection import Connection
from loanforest.models.schemas import TALLIES

_KEYS = ("month", "status", "grade")
# Records that some file has rows without a date, even if other files supplied all of those dates.
UNDATED = pl.DataFrame([{"records": 0, "amount": 0.0, "scored": 0}], schema=TALLIES).drop("kind")


def tally(dataset: Dataset, rows: pl.DataFrame) -> pl.DataFrame:
    """`rows` have the table's columns."""
    status = dataset.name("status")
    found = dataset.profile.by_role(rows, "grade_group", "amount", "score").with_columns(
        month=rows.select(dataset.month).to_series(), status=rows[status] if status else pl.lit(None, pl.String)
    )
    return found.group_by("month", "status", grade="grade_group").agg(
        records=pl.len().cast(pl.Int64),
        amount=pl.col("amount").cast(pl.Float64).sum(),
        scored=pl.col("score").count().cast(pl.Int64),
    )


def write_tallies(connection: Connection, dataset: Dataset, parts: list[pl.DataFrame]) -> None:
    if parts:
        connection.write("tallies", pl.concat(parts).group_by(_KEYS).sum().with_columns(kind=pl.lit(dataset.kind)))


def _read(connection: Connection, dataset: Dataset, name: str) -> pl.Series:
    return connection.read("tallies", {name: TALLIES[name]}, f"kind = '{dataset.kind}'").to_series()


def stored_months(connection: Connection, dataset: Dataset) -> set[Month]:
    return set(_read(connection, dataset, "month").unique())


def count_rows(connection: Connection, dataset: Dataset) -> int:
    return int(_read(connection, dataset, "records").sum())
