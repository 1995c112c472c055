"""What two files' ids mean to each other: the same loans, other loans, or loans on which the files disagree."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from loanforest.lending.store.evidence import Comparer, beyond_chance, differences
from loanforest.lending.store.originals import Original

MAX_COMPARED = 20_000  # pairs of rows, which is plenty to judge by
MIN_ROWS = 10  # for a pattern in the ids or in the differences
_MOST = 0.9


@dataclass(frozen=True)
class Verdict:
    renumbered: bool = False  # The ids do not stand for the same loans, so only values can match the rows.
    conflict: str | None = None  # What the files disagree on, and the remedy.
    reused: int = 0  # Ids that each file gives to a loan of another month.


def read_ids(original: Original) -> pl.DataFrame:
    """Each id's first row."""
    ids = original.scan().select(original.dataset.role("id"), original.dataset.month).with_row_index("row")
    return ids.drop_nulls("id").unique("id", keep="first").collect()


def compare_ids(ours: Original, our_ids: pl.DataFrame, theirs: Original) -> Verdict:
    their_ids = read_ids(theirs)
    common = our_ids.join(their_ids, on="id")
    if common.is_empty():
        # One file counts its rows where the other has real ids. A file that goes on counting has other loans.
        starts = [_count_start(ids["id"]) for ids in (our_ids, their_ids) if len(ids)]
        return Verdict(None in starts and bool({0, 1} & set(starts)) and min(len(our_ids), len(their_ids)) >= MIN_ROWS)
    is_moved = (pl.col("month") != pl.col("month_right")).fill_null(False)
    common = common.with_columns(moved=is_moved, draw=pl.col("id").hash())
    sample = common.bottom_k(MAX_COMPARED, by="draw")
    moved = common.filter("moved")
    pairs = pl.concat([sample, moved.bottom_k(MAX_COMPARED, by="draw")]).unique("id").sort("draw")
    comparer = Comparer(ours.dataset)
    left, right = _facts(comparer, ours, pairs["row"]), _facts(comparer, theirs, pairs["row_right"])

    shared = [alias for alias in comparer.fixed if left[alias].count() and right[alias].count()]
    undated = [alias for alias in shared if alias not in comparer.date]
    alike = differences(left, right, undated) == 0
    chance, dated_chance = (_chance(comparer, left, right, aliases) for aliases in (undated, shared))
    agreeing, trials = int(alike[: len(sample)].sum()), len(sample)
    is_numbered = all(ids["id"].is_in(["0", "1"]).any() for ids in (our_ids, their_ids))
    if is_numbered:
        related = agreeing >= _MOST * trials and beyond_chance(agreeing, trials, chance if len(moved) else dated_chance)
    else:
        related = 2 * agreeing >= trials

    redated = alike & pairs["moved"].to_numpy()
    if redated.any() and (related or beyond_chance(int(redated.sum()), int(pairs["moved"].sum()), chance)):
        first = pairs.filter(redated).sort("row").row(0, named=True)
        count = len(moved) if redated.sum() == MAX_COMPARED else int(redated.sum())
        return Verdict(
            conflict=f"it gives other months than {theirs.source.name} to {count:,} of the same {ours.dataset.kind}. "
            f"Id {first['id']} is of {first['month']:%Y-%m} here, and of {first['month_right']:%Y-%m} there. Correct "
            f"the dates, or if this file is right, first run: loanforest unload {theirs.source.id}"
        )
    if alias := _revised_column(comparer, left.filter(~alike), right.filter(~alike), undated):
        name, example = comparer.columns[alias].name, left["id"].filter(left[alias] != right[alias]).min()
        return Verdict(
            conflict=f"it has the same {ours.dataset.kind} as {theirs.source.name}, but with other values of {name}, "
            f'which should not change (see id {example!s}). If it does change, give it known = "outcome" in the '
            f"profile. If this file is to replace the other, first run: loanforest unload {theirs.source.id}"
        )
    return Verdict(renumbered=not related, reused=len(moved) * related)


def _facts(comparer: Comparer, original: Original, rows: pl.Series) -> pl.DataFrame:
    """These rows, in this order."""
    wanted, start, parts = np.sort(rows.to_numpy()), 0, []
    for batch in original.batches():
        parts.append(batch[wanted[(wanted >= start) & (wanted < start + len(batch))] - start])
        start += len(batch)
    return pl.concat(parts).select(comparer.facts())[np.searchsorted(wanted, rows.to_numpy())]


def _chance(comparer: Comparer, left: pl.DataFrame, right: pl.DataFrame, aliases: list[str]) -> float:
    """How often rows with different ids agree in these columns. The rows are in random order."""
    prior = comparer.prior(left, aliases)
    if len(left) == 1:
        return prior
    agreeing = int((differences(left, right[np.roll(np.arange(len(right)), 1)], aliases) == 0).sum())
    return (agreeing + MIN_ROWS * prior) / (len(left) + MIN_ROWS)


def _revised_column(comparer: Comparer, left: pl.DataFrame, right: pl.DataFrame, aliases: list[str]) -> str | None:
    """If these pairs, which all differ, are plainly the same loans: the column in which they differ most often."""
    if len(left) < MIN_ROWS:
        return None
    differing = {alias: float(differences(left, right, [alias]).mean()) for alias in aliases}
    telling = [alias for alias in aliases if _chance(comparer, left, right, [alias]) < 0.5]
    kept = [alias for alias in telling if differing[alias] < 1 - _MOST]
    return max(differing, key=differing.__getitem__) if kept and 2 * len(kept) >= len(telling) else None


def _count_start(ids: pl.Series) -> int | None:
    """The lowest id, if the ids count up from it without a gap."""
    numbers = ids.cast(pl.Int64, strict=False)
    if numbers.has_nulls():
        return None
    low, high = int(numbers.to_numpy().min()), int(numbers.to_numpy().max())
    return low if high - low + 1 == len(ids) else None
