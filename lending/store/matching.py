"""Which rows are the same loan, application or rate.

Rows with ids are the same if their ids and everything that cannot change agree. Where an id is missing, every trait
must agree, and the files must agree more often than chance explains. Rows that ended differently are never the same.

What is decided for a month depends only on the rows of that month, and never on the order in which files were loaded.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from loanforest.lending.store.evidence import (
    MAX_FALSE_SHARE,
    Comparer,
    Flags,
    Indices,
    Pairs,
    agreeing_pairs,
    differences,
    row_keys,
    trusted,
)

MAX_REVISED_SHARE = 0.1  # of the fixed columns, in which a file's repeats of one loan may differ


@dataclass(frozen=True)
class Identities:
    numbers: Indices  # Equal for the rows that describe the same thing.
    doubtful: Indices  # The numbers of rows that agree with another file's, though chance could explain it.


def identify(
    comparer: Comparer,
    facts: pl.DataFrame,
    files: Mapping[int, Indices],
    renumbered: Mapping[int, Collection[int]],
    by_month: bool,
) -> Identities:
    """`files` has each file's places in `facts`. In its order, each is matched with all that is known so far."""
    numbers = np.empty(len(facts), np.intp)
    known = facts.clear().with_columns(named_by=pl.lit(None, pl.Int32))
    doubtful = []
    for turn, (source_id, places) in enumerate(files.items(), 1):
        ours = _take(facts, places).with_columns(named_by=pl.when(pl.col("id").is_not_null()).then(source_id))
        first = _first_of_repeats(comparer, ours)
        distinct = np.flatnonzero(first == np.arange(len(ours)))
        ours = _take(ours, distinct)
        is_unrelated = pl.col("named_by").is_in(list(renumbered.get(source_id, ())))
        theirs = known.with_columns(id=pl.when(~is_unrelated).then("id"))
        found, doubts = _match(comparer, ours, theirs, by_month)
        is_new = found < 0
        number = found.copy()
        number[is_new] = len(known) + np.arange(is_new.sum())
        doubtful += [side for left, right in doubts for side in (number[left], right)]
        numbers[places] = number[np.searchsorted(distinct, first)]
        if turn < len(files):
            known = pl.concat([_filled(known, ours, found), ours.filter(is_new)], rechunk=True)
    return Identities(numbers, np.concatenate([numbers[:0], *doubtful]))


def _take(rows: pl.DataFrame, places: Indices) -> pl.DataFrame:
    """`places` rise. A run of them costs no copy."""
    is_run = len(places) and places[-1] - places[0] == len(places) - 1
    return rows.slice(int(places[0]), len(places)) if is_run else rows[places]


def _filled(known: pl.DataFrame, ours: pl.DataFrame, found: Indices) -> pl.DataFrame:
    matched = np.flatnonzero(found >= 0)
    if not len(matched):
        return known
    places = pl.repeat(None, len(known), dtype=pl.Int64, eager=True).scatter(found[matched], matched)
    gaps = (column for column in known if column.has_nulls() and ours[column.name].count())
    return known.with_columns(column.fill_null(ours[column.name].gather(places)) for column in gaps)


def _first_of_repeats(comparer: Comparer, rows: pl.DataFrame) -> Indices:
    """For each of one file's rows, the place of the row that it repeats, or its own."""
    first = np.arange(len(rows))
    if not _has_repeated_ids(rows):
        return first
    terms = ["id", "month", *comparer.aliases(map(comparer.dataset.name, ("amount", "term")))]
    rows = rows.with_row_index("place").filter(pl.col("id").is_not_null(), pl.struct("id", "month").is_duplicated())
    # Exports that were each numbered from 1 and then joined repeat their ids for other loans, and some agree by chance.
    repeats = pl.len().over("month") - pl.col("id").n_unique().over("month")
    agreeing = pl.len().over("month") - pl.struct("id", *comparer.fixed).n_unique().over("month")
    for part in rows.with_columns(repeats=repeats, agreeing=agreeing).partition_by("month"):
        trials, matches = part["repeats"][0], part["agreeing"][0]
        prior = comparer.prior(part, comparer.fixed)
        if 2 * matches < trials and trials * prior > MAX_FALSE_SHARE * max(matches, 1):
            continue
        revised = int(MAX_REVISED_SHARE * sum(bool(part[alias].count()) for alias in comparer.fixed))
        part = part.sort("ending", nulls_last=True, maintain_order=True)
        for key in (["id", *comparer.fixed, "ending"], [*terms, "ending"], terms):
            heads = part[part.select(pl.int_range(pl.len()).first().over(key)).to_series()]
            same = (differences(part, heads, comparer.fixed) <= revised) & (differences(part, heads, ["ending"]) == 0)
            same &= (part["place"] != heads["place"]).to_numpy()
            first[part["place"].to_numpy()[same]] = heads["place"].to_numpy()[same]
            part = part.filter(~same)
            first = first[first]
    return first


def _has_repeated_ids(rows: pl.DataFrame) -> bool:
    ids = rows["id"].drop_nulls()
    return ids.n_unique() < len(ids)


def _match(comparer: Comparer, ours: pl.DataFrame, theirs: pl.DataFrame, by_month: bool) -> tuple[Indices, list[Pairs]]:
    """For each of our rows, the place of the same thing in theirs or -1; and the pairs that are in doubt."""
    found = np.full(len(ours), -1, np.intp)
    taken = np.zeros(len(theirs), np.bool_)
    we_name, they_name = ours["id"].is_not_null().to_numpy(), theirs["id"].is_not_null().to_numpy()

    def unmatched(we_qualify: Flags, they_qualify: Flags) -> Pairs:
        return np.flatnonzero(we_qualify & (found < 0)), np.flatnonzero(they_qualify & ~taken)

    def accept(left: Indices, right: Indices) -> None:
        found[left], taken[right] = right, True

    keys = [["id"]]
    if we_name.any() and they_name.any() and (_has_repeated_ids(ours) or _has_repeated_ids(theirs)):
        keys = [["id", *comparer.fixed], ["id", "month"], *keys]
    for key in keys:
        left, right = unmatched(we_name, they_name)
        if len(left) and len(right):
            we, they = _take(ours, left), _take(theirs, right)
            at_left, at_right = agreeing_pairs(we, they, (row_keys(we, key), row_keys(they, key)), comparer.fixed)
            accept(left[at_left], right[at_right])

    doubtful = []
    for we_qualify, they_qualify in ((~we_name, np.ones_like(they_name)), (we_name, ~they_name)):
        left, right = unmatched(we_qualify, they_qualify)
        if not (len(left) and len(right)):
            continue
        our_months, their_months = _by_month(ours, left, by_month), _by_month(theirs, right, by_month)
        for month in our_months.keys() & their_months.keys():
            left, right = our_months[month], their_months[month]
            (at_left, at_right), doubts = _match_values(comparer, _take(ours, left), _take(theirs, right))
            accept(left[at_left], right[at_right])
            doubtful += [(left[at_left], right[at_right]) for at_left, at_right in doubts]
    return found, doubtful


def _by_month(rows: pl.DataFrame, places: Indices, by_month: bool) -> dict[object, Indices]:
    if not by_month:
        return {None: places}
    groups = pl.DataFrame({"month": rows["month"].gather(places), "place": places}).partition_by("month", as_dict=True)
    return {month: group["place"].to_numpy() for month, group in groups.items()}


def _match_values(comparer: Comparer, ours: pl.DataFrame, theirs: pl.DataFrame) -> tuple[Pairs, list[Pairs]]:
    """Pairs by the most telling key first: with the outcomes, without them, and without the columns that have gaps."""
    found = np.full(len(ours), -1, np.intp)
    left, right = np.arange(len(ours)), np.arange(len(theirs))
    traits, outcomes = (
        [alias for alias in aliases if ours[alias].count() and theirs[alias].count()]
        for aliases in (comparer.traits, comparer.outcomes)
    )
    complete = [alias for alias in traits if not (ours[alias].has_nulls() or theirs[alias].has_nulls())]
    doubtful: list[Pairs] = []
    for key in dict.fromkeys(map(tuple, (traits + outcomes, traits, complete))):
        if not (key and len(left) and len(right)):
            break
        we, they = _take(ours, left), _take(theirs, right)
        keys = row_keys(we, key), row_keys(they, key)
        at_left, at_right = agreeing_pairs(we, they, keys, [alias for alias in traits if alias not in key])
        if not len(at_left):
            continue
        prior = comparer.prior(we, (alias for alias in key if alias in traits))
        sure = trusted(*keys, at_left, at_right, prior)
        doubtful = [(left[at_left[~sure]], right[at_right[~sure]])]
        found[left[at_left[sure]]] = right[at_right[sure]]
        left, right = np.delete(left, at_left[sure]), np.delete(right, at_right[sure])
    matched = np.flatnonzero(found >= 0)
    return (matched, found[matched]), doubtful
