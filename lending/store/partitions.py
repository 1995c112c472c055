"""Deals the files' rows into parts that fit in memory, so that rows which could be the same loan share a part."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from math import ceil
from pathlib import Path

import polars as pl

from loanforest.lending.store.datasets import SOURCE
from loanforest.lending.store.evidence import Comparer
from loanforest.lending.store.merging import Merger
from loanforest.lending.store.originals import Month

MAX_CELLS = 10_000_000  # in one part
_ROW_CELLS = 12  # Matching takes about as much memory for each row as this many columns.


def partitions(merger: Merger, months: set[Month] | None, folder: Path) -> Iterator[pl.DataFrame]:
    """The rows of these months, or of all, in their files' order: whole months together, or a large one in parts."""
    dataset = merger.dataset
    max_rows = max(MAX_CELLS // (len(dataset.columns) + _ROW_CELLS), 1)
    sizes: Counter[Month] = sum((original.months for original in merger.originals), Counter())
    wanted = [month for month in sizes if months is None or month in months]
    groups = _grouped(sorted(wanted, key=str), sizes, max_rows) if merger.by_month else dict.fromkeys(wanted, 0)

    def batches() -> Iterator[pl.DataFrame]:
        for original in merger.originals:
            if original.months.keys() & groups.keys():
                for batch in original.batches():
                    batch = batch if months is None else batch.filter(dataset.month.is_in(wanted))
                    yield batch.with_columns(pl.lit(original.source.id, pl.Int32).alias(SOURCE))

    if not wanted:
        return
    if sum(sizes[month] for month in wanted) <= max_rows:
        yield pl.concat(batches(), rechunk=True)
        return
    by_group = dataset.month.replace_strict(groups) if merger.by_month else pl.lit(0)
    for group, pieces in _dealt(batches(), by_group, folder).items():
        count = ceil(sum(sizes[month] for month in wanted if groups[month] == group) / max_rows)
        key = _key(merger, pieces) if count > 1 else None
        parts = [pieces] if key is None else _dealt(_drained(pieces), key % count, folder).values()
        for part in parts:
            yield pl.concat(_drained(part), rechunk=True)


def _grouped(months: list[Month], sizes: Counter[Month], max_rows: int) -> dict[Month, int]:
    groups, group, rows = {}, 0, 0
    for month in months:
        if rows + sizes[month] > max_rows:
            group, rows = group + 1, 0
        groups[month] = group
        rows += sizes[month]
    return groups


def _key(merger: Merger, pieces: list[Path]) -> pl.Expr | None:
    """A hash that is equal for any two rows that could match: of their ids, or of the fixed columns without gaps."""
    comparer = Comparer(merger.dataset)
    gaps = pl.concat(pl.read_ipc(piece.read_bytes()).null_count() for piece in pieces).sum().row(0, named=True)
    sources = set(pl.scan_ipc(pieces, glob=False).select(pl.col(SOURCE).unique()).collect().to_series())
    name = merger.dataset.name("id")
    if name and not gaps[name] and not any(sources.intersection(merger.renumbered.get(one, ())) for one in sources):
        return pl.col(name).hash()
    complete = comparer.aliases(name for name in merger.dataset.fixed if not gaps[name])
    facts = [fact for fact in comparer.facts() if fact.meta.output_name() in complete]
    return pl.struct(facts).hash() if facts else None


def _dealt(batches: Iterable[pl.DataFrame], key: pl.Expr, folder: Path) -> dict[int, list[Path]]:
    folder = Path(tempfile.mkdtemp(dir=folder))
    pieces = defaultdict(list)
    for index, batch in enumerate(batches):
        # No profile can name a column `merged`.
        for (part,), rows in batch.with_columns(merged=key).partition_by("merged", as_dict=True).items():
            pieces[part].append(folder / f"{part}-{index}.arrow")
            rows.drop("merged").write_ipc(pieces[part][-1], compression="lz4")
    return dict(sorted(pieces.items()))


def _drained(pieces: list[Path]) -> Iterator[pl.DataFrame]:
    for piece in pieces:
        yield pl.read_ipc(piece.read_bytes())
        piece.unlink()
