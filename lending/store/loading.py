"""Puts a file into the database, or takes it out again. Either happens whole or not at all."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import IO, Any

import polars as pl

from loanforest.lending import progress
from loanforest.lending.errors import UserError
from loanforest.lending.profile import Profile
from loanforest.lending.readers import with_grade
from loanforest.lending.readers.cells import LINE, Cells
from loanforest.lending.readers.errors import BadFile
from loanforest.lending.readers.layouts import Kind
from loanforest.lending.readers.prefetch import one_ahead
from loanforest.lending.readers.reader import about, open_cells, open_path, typed_batches
from loanforest.lending.store.access import in_parts, read, reading, writing
from loanforest.lending.store.overlaps import find_overlap, resolve
from loanforest.lending.store.snapshot import latest_month
from loanforest.lending.store.tallies import count_rows, tally, write_tallies
from loanforest.models.columns import COLUMNS
from loanforest.models.connection import Connection
from loanforest.models.datasets import DATASETS, LOANS, SOURCES, UNEMPLOYMENT, Dataset


@dataclass
class Loaded:
    """What became of a file's rows."""

    name: str
    kind: str
    added: int = 0
    updated: int = 0
    skipped: Counter[str] = field(default_factory=Counter)  # By reason.
    synthetic: bool = False


@dataclass(frozen=True)
class Unloaded:
    name: str
    kind: str
    removed: int  # Fewer than the file had, if other files have the same rows.
    left: int


@dataclass
class _Copied:
    """What was learned of a file while its rows went by."""

    records: int = 0
    snapshot: date = date.min
    tallies: list[pl.DataFrame] = field(default_factory=list)
    keys: list[pl.DataFrame] = field(default_factory=list)  # 12 bytes for each row that should be unique.
    incomplete: Counter[str] = field(default_factory=Counter)  # By the column that is empty.
    first_incomplete: dict[str, int] = field(default_factory=dict)

    def months_with_repeats(self) -> set[date]:
        return set(pl.concat(self.keys).filter(pl.col("key").is_duplicated())["month"]) if self.keys else set()


def _digest(file: IO[bytes]) -> str:
    digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    file.seek(0)
    return digest


def _dataset(cells: Cells) -> Dataset:
    layout = cells.layout
    if layout.kind is Kind.LISTINGS and "listed" in layout.positions:
        raise BadFile(
            "it holds listings, which have no outcome to learn from. Use `loanforest portfolio` or `predict`."
        )
    dataset = DATASETS.get(layout.kind, LOANS)
    if missing := [name for name in dataset.required if name not in layout.positions]:
        spellings = " and ".join(COLUMNS[name].spellings[0] for name in missing)
        raise BadFile(
            f"it has no column {spellings}. Loans need loan_amnt and issue_d; rejections need Amount Requested and "
            "Application Date. To score rows without storing them, use `loanforest predict`."
        )
    return dataset


def _prepared(batches: Iterator[pl.DataFrame], dataset: Dataset, copied: _Copied) -> Iterator[pl.DataFrame]:
    for batch in batches:
        for name in dataset.required:
            if empty := batch[name].null_count():
                copied.incomplete[name] += empty
                copied.first_incomplete.setdefault(name, batch.filter(pl.col(name).is_null())[LINE][0])
                batch = batch.drop_nulls(name)
        if batch.is_empty():
            continue
        batch = with_grade(batch)
        copied.records += len(batch)
        copied.snapshot = max(copied.snapshot, latest_month(batch))
        copied.tallies.append(tally(dataset, batch))
        if "id" in batch:
            copied.keys.append(batch.drop_nulls("id").select(key=pl.col("id").hash(), month="issued"))
        elif dataset is UNEMPLOYMENT:
            copied.keys.append(batch.select(key=pl.struct(dataset.identity).hash(), month="month"))
        yield batch.select(name for name in dataset.columns if name in batch)


def _skipped(cells: Cells, copied: _Copied) -> Counter[str]:
    reasons: Counter[str] = Counter()
    for name, count in copied.incomplete.items():
        cause = "not a state" if name == "state" else f"no value for {cells.layout.heading(name)}"
        reasons[f"{cause} (first on {cells.row_word} {copied.first_incomplete[name]})"] = count
    return reasons


def _store(connection: Connection, file: IO[bytes], cells: Cells, dataset: Dataset, source: dict[str, Any]) -> Loaded:
    copied = _Copied()
    with (
        progress.bar(source["name"], os.fstat(file.fileno()).st_size, "B") as bar,
        closing(cells.batches(cells.layout.positions)) as texts,
        one_ahead(_prepared(typed_batches(cells, texts), dataset, copied)) as batches,
    ):
        for batch in batches:
            connection.write(dataset.table, batch.with_columns(source_id=source["id"], merged=False))
            bar.update(max(file.tell() - bar.n, 0))
    skipped = _skipped(cells, copied)
    if not copied.records:
        reasons = "".join(f" {count:,} with {reason}." for reason, count in skipped.items())
        raise BadFile(f"it has a header, but no rows that can be stored.{reasons}")

    source = source | {"records": copied.records, "snapshot": copied.snapshot, "loaded": date.today()}
    connection.write("sources", pl.DataFrame([source], schema=SOURCES))
    write_tallies(connection, dataset, copied.tallies, source["id"])
    overlap = find_overlap(connection, dataset, source["id"], copied.months_with_repeats())
    changes = resolve(connection, dataset, overlap, newest=source["id"])
    skipped["already stored, with nothing newer"] = changes["unchanged"]
    skipped["repeated within the file"] = changes["repeated"]
    added = copied.records - changes.total()
    return Loaded(source["name"], dataset.table, added, changes["updated"], +skipped, source["synthetic"])


def load(profile: Profile, path: Path) -> Loaded:
    """Store a file of loans, rejections or unemployment rates. Loading it again changes nothing."""
    name = path.name.encode(errors="replace").decode()
    with about(name), open_path(path) as file:
        digest = _digest(file)
        cells = open_cells(file)
        dataset = _dataset(cells)
        with writing() as connection:
            sources = connection.read("sources", SOURCES)
            for same in sources.filter(digest=digest).iter_rows(named=True):
                reason = "this file is already loaded" + ("" if same["name"] == name else f", as {same['name']}")
                return Loaded(name, dataset.table, skipped=Counter({reason: same["records"]}))
            source = {
                "id": max(sources["id"], default=0) + 1,
                "name": name,
                "kind": dataset.table,
                "digest": digest,
                "synthetic": cells.layout.synthetic,
            }
            return _store(connection, file, cells, dataset, source)


def _find_source(sources: pl.DataFrame, which: str) -> dict[str, Any]:
    """By the content of a file that is still there, else by its name, else by its number in `status`."""
    tests = [pl.col("name") == Path(which).name, pl.col("id").cast(pl.String) == which]
    if Path(which).is_file():
        with about(which), open_path(Path(which)) as file:
            tests.insert(0, pl.col("digest") == _digest(file))
    for test in tests:
        found = sources.filter(test)
        if len(found) == 1:
            return found.row(0, named=True)
        if len(found) > 1:
            numbers = ", ".join(map(str, sorted(found["id"])))
            raise UserError(f"Several loaded files are called {which}. Give one of their numbers: {numbers}.")
    raise UserError(f"No loaded file is called {which}. `loanforest status` lists them.")


def unload(profile: Profile, which: str) -> Unloaded:
    """Take a file out, leaving what the other files say."""
    with reading() as view:
        _find_source(read(view, "sources", SOURCES), which)  # A mistake here must not create a database.
    with writing() as connection:
        source = _find_source(connection.read("sources", SOURCES), which)
        dataset = DATASETS[source["kind"]]
        before = count_rows(connection, dataset)
        overlap = find_overlap(connection, dataset, source["id"], repeats=set())
        for table in (dataset.table, dataset.originals, "tallies"):
            for part in in_parts(connection, table, f"source_id = {source['id']}", "Taking rows out of"):
                connection.execute(f"DELETE FROM {table} WHERE {part}")
        connection.execute(f"DELETE FROM sources WHERE id = {source['id']}")
        resolve(connection, dataset, overlap)
        left = count_rows(connection, dataset)
    return Unloaded(source["name"], dataset.table, before - left, left)
