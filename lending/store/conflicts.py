"""Two files side by side: whether their ids stand for the same loans, and whether they disagree on any loan.

A verdict depends on the two files alone, so files that were accepted together stay so when others are taken out.
"""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl

from loanforest.lending.store.datasets import LOANS, UNEMPLOYMENT
from loanforest.lending.store.evidence import (
    MAX_FALSE_SHARE,
    MAX_P_VALUE,
    Comparer,
    agreeing_pairs,
    differences,
    trusted,
)
from loanforest.lending.store.originals import Original

MAX_COMPARED = 20_000  # pairs of rows, which is plenty to judge by
MIN_ROWS = 10  # for a pattern in the ids or in the differences
_MIN_AGREEMENT = 0.9
_MIN_MOVED = 3  # Fewer rows without ids that differ only in their month could be a borrower who came back.


@dataclass(frozen=True)
class Verdict:
    renumbered: bool = False  # The ids do not stand for the same loans, so only values can match the rows.
    conflict: str | None = None  # What the files disagree on, and the remedy.
    reused: int = 0  # Ids that each file gives to a loan of another month.
    moved: int = 0  # Rows without ids that agree in all but their month, and are too few to be a conflict.


def compare(ours: Original, theirs: Original) -> Verdict:
    dataset = ours.dataset
    if dataset.kind == UNEMPLOYMENT:
        return Verdict()
    shared = ours.columns & theirs.columns
    has_ids = dataset.name("id") in shared
    verdict = _compare_ids(ours, theirs) if has_ids else Verdict()
    # An applicant may well be rejected again in another month.
    if dataset.kind != LOANS or dataset.date not in shared or (has_ids and not verdict.renumbered):
        return verdict
    return replace(_compare_months(ours, theirs), renumbered=verdict.renumbered)


def _compare_months(ours: Original, theirs: Original) -> Verdict:
    """Where ids cannot tell, looks for loans that agree in everything but their month."""
    comparer = Comparer(ours.dataset)
    shared = comparer.aliases(ours.columns & theirs.columns)
    if not (traits := [alias for alias in shared if alias in comparer.traits and alias not in comparer.dates]):
        return Verdict()
    facts = comparer.facts_of(traits)
    wanted = (pl.struct(facts).hash().alias("key"), ours.dataset.month, ours.dataset.ending)
    left, right = (original.select(*wanted).drop_nulls("month") for original in (ours, theirs))
    smaller = min(len(left), len(right))
    left, right = (rows.join(other, on=["key", "month"], how="anti") for rows, other in ((left, right), (right, left)))
    keys = left["key"].to_numpy(), right["key"].to_numpy()
    at_left, at_right = agreeing_pairs(left, right, keys, [])
    if not len(at_left):
        return Verdict()
    prior = comparer.prior(ours.scan(ours.parts[0]).select(facts).collect(), traits)
    sure = trusted(*keys, at_left, at_right, prior)
    if (count := int(sure.sum())) < min(MIN_ROWS, max(_MIN_MOVED, smaller / 2)):
        return Verdict(moved=count)
    here, there = left["month"][int(at_left[sure][0])], right["month"][int(at_right[sure][0])]
    return _redated(ours, theirs, count, "One", here, there)


def _redated(ours: Original, theirs: Original, count: int, example: str, here: date, there: date) -> Verdict:
    return Verdict(
        conflict=f"it gives other months than {theirs.source.name} to {count:,} of the same {ours.dataset.kind}. "
        f"{example} is of {here:%Y-%m} here, and of {there:%Y-%m} there. Correct the dates, or if this file is right, "
        f"first run: loanforest unload {theirs.source.id}"
    )


def _compare_ids(ours: Original, theirs: Original) -> Verdict:
    our_ids, their_ids = ours.ids, theirs.ids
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
    undated = [alias for alias in shared if alias not in comparer.dates]
    is_redated = pairs["moved"].to_numpy()
    alike = (differences(left, right, undated) == 0) & (is_redated | (differences(left, right, comparer.dates) == 0))
    chance, dated_chance = (_chance(comparer, left, right, aliases) for aliases in (undated, shared))
    agreeing, trials = int(alike[: len(sample)].sum()), len(sample)
    is_numbered = all(ids["id"].is_in(["0", "1"]).any() for ids in (our_ids, their_ids))
    if is_numbered:
        related = agreeing >= _MIN_AGREEMENT * trials and _beyond_chance(
            agreeing, trials, chance if len(moved) else dated_chance
        )
    else:
        related = trials < MIN_ROWS or 2 * agreeing >= trials

    redated = alike & is_redated
    if redated.any() and (related or _beyond_chance(int(redated.sum()), int(is_redated.sum()), chance)):
        first = pairs.filter(redated).sort("row").row(0, named=True)
        count = len(moved) if redated.sum() == MAX_COMPARED else int(redated.sum())
        return _redated(ours, theirs, count, f"Id {first['id']}", first["month"], first["month_right"])
    if alias := _revised_column(comparer, left.filter(~alike), right.filter(~alike), shared):
        name, example = comparer.columns[alias].name, left["id"].filter(left[alias] != right[alias]).min()
        return Verdict(
            conflict=f"it has the same {ours.dataset.kind} as {theirs.source.name}, but with other values of {name}, "
            f'which should not change (see id {example!s}). If it does change, give it known = "outcome" in the '
            f"profile. If this file is to replace the other, first run: loanforest unload {theirs.source.id}"
        )
    return Verdict(renumbered=not related, reused=len(moved) * related)


def _beyond_chance(matches: int, trials: int, chance: float) -> bool:
    """Whether so many of `trials` pairs agree that they can be trusted, if one pair agrees by `chance`."""
    return trials * chance <= MAX_FALSE_SHARE * matches or (matches == trials and chance**matches <= MAX_P_VALUE)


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
    informative = [alias for alias in aliases if _chance(comparer, left, right, [alias]) < 0.5]
    kept = [alias for alias in informative if differing[alias] < 1 - _MIN_AGREEMENT]
    return max(differing, key=differing.__getitem__) if kept and 2 * len(kept) >= len(informative) else None


def _count_start(ids: pl.Series) -> int | None:
    """The lowest id, if the ids count up from it without a gap."""
    numbers = ids.cast(pl.Int64, strict=False)
    if numbers.has_nulls():
        return None
    low, high = int(numbers.to_numpy().min()), int(numbers.to_numpy().max())
    return low if high - low + 1 == len(ids) else None
