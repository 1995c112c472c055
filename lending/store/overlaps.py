"""Keeps the tables free of double counts. Only months that files share are touched, one month at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise

import polars as pl

from loanforest.lending import progress
from loanforest.lending.months import shift
from loanforest.lending.store.access import between, in_months, in_parts
from loanforest.lending.store.merging import merge
from loanforest.lending.store.tallies import read_tallies, tally, write_tallies
from loanforest.models.columns import schema
from loanforest.models.connection import Connection
from loanforest.models.datasets import LOANS, REJECTIONS, SOURCES, Dataset

ROWS_AT_ONCE = 300_000
_SAME_LOAN = ["id", "amount", "income"]
_KEY = pl.struct(_SAME_LOAN).hash()  # Eight bytes a loan, since every loan's key is held at once.


@dataclass(frozen=True)
class Overlap:
    months: set[date]
    redated: pl.DataFrame  # Loans that files put in different months.


def _redated_loans(connection: Connection) -> pl.DataFrame:
    """The key and the months of each loan that has several months."""
    columns = schema([*_SAME_LOAN, "issued"])
    keys = pl.concat(
        connection.read(table, columns, part).select("issued", key=_KEY)
        for table, where in ((LOANS.table, "NOT merged"), (LOANS.originals, "TRUE"))
        for part in in_parts(connection, table, f"id IS NOT NULL AND {where}", "Comparing the ids of")
    ).sort("key")
    differs = (pl.col("key") == pl.col("key").shift()) & (pl.col("issued") != pl.col("issued").shift())
    return keys.filter(pl.col("key").is_in(pl.col("key").filter(differs).implode()))


def find_overlap(connection: Connection, dataset: Dataset, source_id: int, repeats: set[date]) -> Overlap:
    """The months in which a stored file's rows may describe the same things as other rows.

    `repeats` are the months where the file repeats itself.
    """
    tallies = read_tallies(connection, dataset)
    ours = tallies.filter(pl.col("source_id") == source_id)
    theirs = tallies.filter(pl.col("source_id") != source_id)
    months = repeats | (set(ours["month"]) & set(theirs["month"])) | set(ours.filter("superseded")["month"])
    if dataset is not LOANS or not (months or len(theirs)):
        return Overlap(months, pl.DataFrame())
    redated = _redated_loans(connection)
    return Overlap(months | set(redated["issued"]), redated)


def _set_aside(connection: Connection, dataset: Dataset, months: set[date]) -> None:
    """Empty these months, keeping what each file said of them among the originals."""
    columns = ", ".join(dataset.schema)
    dated = in_months(dataset.date, months)
    for part in in_parts(connection, dataset.table, dated, "Setting aside overlapping"):
        as_loaded = f"SELECT {columns} FROM {dataset.table} WHERE NOT merged AND {part}"
        connection.execute(f"INSERT INTO {dataset.originals} ({columns}) {as_loaded}")
        connection.execute(f"DELETE FROM {dataset.table} WHERE {part}")
    tallied = f"kind = '{dataset.table}' AND {in_months('month', months)}"
    connection.execute(f"DELETE FROM tallies WHERE source_id IS NULL AND {tallied}")
    connection.execute(f"UPDATE tallies SET superseded = TRUE WHERE {tallied}")


def _periods(connection: Connection, dataset: Dataset, months: set[date]) -> Iterator[tuple[date, date]]:
    """Each month as a start and an end. A month with many dated rows is cut into runs of days, to bound memory."""
    tallies = read_tallies(connection, dataset)
    for month in sorted(months):
        end = shift(month, 1)
        rows = int(tallies.filter(month=month)["records"].sum())
        days = max(31 * ROWS_AT_ONCE // max(rows, ROWS_AT_ONCE), 1) if dataset is REJECTIONS else 31
        starts = [month + timedelta(offset) for offset in range(0, (end - month).days, days)]
        yield from pairwise([*starts, end])


def resolve(connection: Connection, dataset: Dataset, overlap: Overlap, newest: int | None = None) -> Counter[str]:
    """Rebuild the overlapping months from the originals, and count what became of the `newest` file's rows."""
    changes: Counter[str] = Counter()
    if not overlap.months:
        return changes
    sources = connection.read("sources", SOURCES)
    tallies, redated = [], []

    def store(rows: pl.DataFrame) -> None:
        if len(rows):
            merged = merge(dataset, rows, sources, newest)
            connection.write(dataset.table, merged.rows.with_columns(merged=True))
            tallies.append(tally(dataset, merged.rows))
            changes.update(merged.changes)

    _set_aside(connection, dataset, overlap.months)
    periods = list(_periods(connection, dataset, overlap.months))
    with progress.bar("Merging with other files", len(periods), "parts") as bar:
        for start, end in periods:
            rows = connection.read(dataset.originals, dataset.schema, between(dataset.date, start, end))
            if len(overlap.redated):
                is_redated = _KEY.is_in(overlap.redated["key"].implode())
                redated.append(rows.filter(is_redated))
                rows = rows.filter(~is_redated)
            store(rows)
            bar.update()
    if redated:
        store(pl.concat(redated))
    write_tallies(connection, dataset, tallies, source_id=None)
    return changes
