"""Deals the files' rows into parts that fit in memory, so that rows which could be the same loan share a part."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from math import ceil
from pathlib import Path

import polars as pl

from loanforest.lending.store.datasets import SOURCE
from loanforest.lending.store.evidence import Comparer
from loanforest.lending.store.merging import Merger
from loanforest.lending.store.originals import Month, Original

Piece = Callable[[], pl.DataFrame]  # Reads some rows from the disk.

MAX_CELLS = 10_000_000  # in one part
_ROW_CELLS = 12  # Matching takes about as much memory for each row as this many columns.
_MAX_READS = 3  # A batch that belongs to more parts than this is cut up once, and not read again for each.


def partitions(merger: Merger, months: set[Month] | None, folder: Path) -> Iterator[pl.DataFrame]:
    """The rows of these months, or of all, in their files' order: whole months together, or a large one in parts."""
    max_rows = max(MAX_CELLS // (len(merger.dataset.columns) + _ROW_CELLS), 1)
    sizes: Counter[Month] = sum((original.months for original in merger.originals), Counter())
    wanted = sorted((month for month in sizes if months is None or month in months), key=str)
    groups = _grouped(wanted, sizes, max_rows) if merger.by_month else dict.fromkeys(wanted, 0)

    pieces: dict[int, list[Piece]] = defaultdict(list)
    for original in merger.originals:
        for part, found in original.months_by_part.items():
            places = {month: groups[month] for month in found if month in groups}
            if len(set(places.values())) > _MAX_READS:
                rows = _read(original, part, list(places))
                _deal(rows, merger.dataset.month.replace_strict(places), pieces, folder)
            else:
                for group in set(places.values()):
                    pieces[group].append(partial(_read, original, part, [m for m in places if places[m] == group]))

    for group, whole in sorted(pieces.items()):
        grouped = {month for month in wanted if groups[month] == group}
        count = ceil(sum(sizes[month] for month in grouped) / max_rows)
        parts = {0: whole}
        if count > 1 and (key := _key(merger, grouped, whole)) is not None:
            parts = defaultdict(list)
            for piece in whole:
                _deal(piece(), key % count, parts, folder)
        for _, part_pieces in sorted(parts.items()):
            yield pl.concat((piece() for piece in part_pieces), rechunk=True)


def _grouped(months: list[Month], sizes: Counter[Month], max_rows: int) -> dict[Month, int]:
    groups, group, rows = {}, 0, 0
    for month in months:
        if rows + sizes[month] > max_rows:
            group, rows = group + 1, 0
        groups[month] = group
        rows += sizes[month]
    return groups


def _read(original: Original, part: Path, months: list[Month]) -> pl.DataFrame:
    rows = original.scan(part).with_columns(pl.lit(original.source.id, pl.Int32).alias(SOURCE)).collect()
    is_all = len(months) == len(original.months_by_part[part])
    return rows if is_all else rows.filter(original.dataset.month.is_in(months))


def _deal(rows: pl.DataFrame, key: pl.Expr, pieces: dict[int, list[Piece]], folder: Path) -> None:
    folder = Path(tempfile.mkdtemp(dir=folder))
    # No profile can name a column `merged`.
    for (part,), dealt in rows.with_columns(merged=key).partition_by("merged", as_dict=True).items():
        dealt.drop("merged").write_ipc(path := folder / str(part), compression="lz4")
        pieces[part].append(partial(_read_dealt, path))


def _read_dealt(path: Path) -> pl.DataFrame:
    return pl.read_ipc(path.read_bytes())


def _key(merger: Merger, months: set[Month], pieces: list[Piece]) -> pl.Expr | None:
    """A hash that is equal for any two rows that could match: of their ids, or of the fixed columns without gaps."""
    files = {original.source.id: original for original in merger.originals if months & original.months.keys()}
    are_related = all(files.keys().isdisjoint(merger.renumbered.get(source_id, ())) for source_id in files)
    identifier = merger.dataset.role("id")
    if are_related and not any(file.select(identifier.has_nulls()).to_series().any() for file in files.values()):
        return identifier.hash()
    with_gaps = {column.name for piece in pieces for column in piece() if column.has_nulls()}
    comparer = Comparer(merger.dataset)
    complete = comparer.aliases(set(merger.dataset.fixed) - with_gaps)
    return pl.struct(comparer.facts_of(complete)).hash() if complete else None
