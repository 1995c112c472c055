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
    """A batch as one row of the table `originals`."""
    data = io.BytesIO()
    rows.write_parquet(data, compression="zstd", compression_level=1, statistics=False)
    return pl.DataFrame([(source.id, kind, part, data.getvalue())], schema=ORIGINALS, orient="row")


@dataclass(frozen=True)
class Original:
    """One file's rows of one kind. Columns that the profile now reads differently count as absent."""

    dataset: Dataset
    source: Source
    parts: list[Path]

    @cached_property
    def columns(self) -> list[str]:
        stale = self.source.stale_columns(self.dataset.profile)
        found = pl.read_parquet_schema(self.parts[0].read_bytes())
        return [name for name in self.dataset.columns if name in found and name not in stale]

    def scan(self, parts: list[Path] | None = None) -> pl.LazyFrame:
        rows = pl.scan_parquet(parts or self.parts, glob=False)
        return self.dataset.conform(rows.drop(set(rows.collect_schema()) - set(self.columns)))

    def batches(self) -> Iterator[pl.DataFrame]:
        return (self.scan([part]).collect() for part in self.parts)

    @cached_property
    def months(self) -> Counter[Month]:
        """How many rows each month has."""
        counts = self.scan().select(self.dataset.month).group_by("month").len().collect(engine="streaming")
        return Counter(dict(counts.iter_rows()))


def fetch(connection: Connection, dataset: Dataset, source: Source, folder: Path) -> Original | None:
    """Copies the parts into `folder`, so that memory holds one at a time."""
    where = f"source_id = {source.id} AND kind = '{dataset.kind}'"
    parts = []
    for part in connection.read("originals", {"part": pl.Int32()}, where)["part"].sort():
        parts.append(folder / f"{dataset.kind}-{source.id}-{part}.parquet")
        parts[-1].write_bytes(connection.read("originals", {"data": pl.Binary()}, f"{where} AND part = {part}").item())
    return Original(dataset, source, parts) if parts else None
