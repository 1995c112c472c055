"""What each file said, kept in the database as Parquet. The tables are built from this, so a file can be taken out."""

import io
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

import polars as pl

from loanforest.lending.store.datasets import Dataset
from loanforest.lending.store.sources import Source
from loanforest.models.connection import Connection
from loanforest.models.schemas import ORIGINALS

Month = date | None


def packed(rows: pl.DataFrame, source: Source, kind: str, part: int) -> pl.DataFrame:
    """A batch as one row of the table `originals`. Empty columns are left out, but one must stay to count the rows."""
    data = io.BytesIO()
    rows = rows.select([column.name for column in rows if column.count()] or rows.columns[0])
    rows.write_parquet(data, compression="zstd", compression_level=1, statistics=False)
    return pl.DataFrame([(source.id, kind, part, data.getvalue())], schema=ORIGINALS, orient="row")


@dataclass(frozen=True)
class Original:
    """One file's rows of one kind. Columns that the profile now reads differently count as absent."""

    dataset: Dataset
    source: Source
    parts: list[Path]

    @cached_property
    def _filled(self) -> dict[Path, set[str]]:
        usable = set(self.dataset.columns) - set(self.source.stale_columns(self.dataset.profile))
        return {part: usable.intersection(_scan(part).collect_schema()) for part in self.parts}

    @cached_property
    def columns(self) -> set[str]:
        """Those in which some row has a value."""
        return set().union(*self._filled.values())

    def scan(self, part: Path) -> pl.LazyFrame:
        return self.dataset.conform(_scan(part), self._filled[part])

    def select(self, *expressions: pl.Expr) -> pl.DataFrame:
        """Reads only the columns that the expressions need."""
        return pl.concat(self.scan(part).select(expressions).collect() for part in self.parts)

    def batches(self) -> Iterator[pl.DataFrame]:
        return (self.scan(part).collect() for part in self.parts)

    @cached_property
    def months_by_part(self) -> dict[Path, Counter[Month]]:
        """How many rows each month has."""
        counts = pl.collect_all(self.scan(part).group_by(self.dataset.month).len() for part in self.parts)
        return {part: Counter(dict(found.iter_rows())) for part, found in zip(self.parts, counts, strict=True)}

    @cached_property
    def months(self) -> Counter[Month]:
        return sum(self.months_by_part.values(), Counter())

    @cached_property
    def ids(self) -> pl.DataFrame:
        """Each id, with the place and the month of its first row."""
        ids = self.select(self.dataset.role("id"), self.dataset.month).with_row_index("row").drop_nulls("id")
        return ids if ids["id"].hash().n_unique() == len(ids) else ids.unique("id", keep="first")


def _scan(part: Path) -> pl.LazyFrame:
    return pl.scan_parquet(part, glob=False)


def fetch(connection: Connection, dataset: Dataset, source: Source, folder: Path) -> Original | None:
    """Copies the parts into `folder`, so that memory holds one at a time."""
    where = f"source_id = {source.id} AND kind = '{dataset.kind}'"
    parts = []
    for part in connection.read("originals", {"part": pl.Int32()}, where)["part"].sort():
        parts.append(folder / f"{dataset.kind}-{source.id}-{part}.parquet")
        parts[-1].write_bytes(connection.read("originals", {"data": pl.Binary()}, f"{where} AND part = {part}").item())
    return Original(dataset, source, parts) if parts else None
