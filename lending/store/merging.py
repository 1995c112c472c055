"""What several files say of the same months, merged into one row per loan, application or rate."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from loanforest.lending.profile import MEANINGS
from loanforest.lending.store.datasets import SOURCE, Dataset
from loanforest.lending.store.evidence import Comparer, Indices, differences
from loanforest.lending.store.matching import identify
from loanforest.lending.store.originals import Original

_TRANSIENT = ("days_late", "outstanding")  # Roles in which a later gap means "no longer", and is not filled in.


@dataclass(frozen=True)
class Merger:
    dataset: Dataset
    originals: Sequence[Original]
    renumbered: Mapping[int, Collection[int]]  # For each file, those whose ids stand for other loans.
    by_month: bool  # False if any row has no date, and so could be of any month.
    newest: int | None  # The file whose effect is counted.

    def merge(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, Counter[str]]:
        """The merged rows, and how many of the newest file's were updated, unchanged, repeated, doubtful or reused."""
        comparer = Comparer(self.dataset)
        sources = rows[SOURCE].to_numpy()
        # Files with ids go first, so that a file without them cannot tie two different ids together.
        id_name = self.dataset.name("id")
        turns = sorted(self.originals, key=lambda o: (id_name not in o.columns, -len(o.columns), o.source.digest))
        files = {o.source.id: places for o in turns if len(places := np.flatnonzero(sources == o.source.id))}
        identities = identify(comparer, rows.select(comparer.facts()), files, self.renumbered, self.by_month)
        numbers = identities.numbers
        order = self._oldest_first(rows, numbers)
        merged = self._latest(rows, order, numbers)
        if self.newest not in files:
            return merged, Counter()

        is_new = sources == self.newest
        in_new = np.bincount(numbers[is_new], minlength=len(merged)) > 0
        stored = order[~is_new[order] & in_new[numbers[order]]]
        before = self._latest(rows, stored, numbers)
        after = merged[numbers[stored[_ends(numbers[stored])]]]
        changed = differences(before, after, self.dataset.columns) > 0
        for name in self.dataset.columns:
            if before[name].null_count() != after[name].null_count():
                changed |= (before[name].is_null() != after[name].is_null()).to_numpy()
        is_added = in_new.copy()
        is_added[numbers[stored]] = False
        changes = Counter(
            updated=int(changed.sum()),
            unchanged=int((~changed).sum()),
            repeated=int(is_new.sum() - in_new.sum()),
            doubtful=int(is_added[np.unique(identities.doubtful)].sum()),
        )
        if id_name and merged[id_name].count() and not self.renumbered.get(self.newest):
            named = merged.select(self.dataset.role("id"), self.dataset.month)
            changes["reused"] = int(((named.is_duplicated() & named["id"].is_not_null()).to_numpy() & in_new).sum())
        return merged, changes

    def _oldest_first(self, rows: pl.DataFrame, numbers: Indices) -> Indices:
        """A loan's own progress outranks its file's date, which is only inferred: a loan that has ended stays ended."""
        sources = sorted((original.source for original in self.originals), key=lambda source: source.digest)
        ids, stages = [source.id for source in sources], MEANINGS["status"]
        keys = rows.select(
            number=pl.Series(numbers),
            ended=self.dataset.ending.is_not_null(),
            snapshot=pl.col(SOURCE).replace_strict(ids, [source.snapshot or date.min for source in sources]),
            last_payment=self.dataset.role("last_payment"),
            total_payment=self.dataset.role("total_payment"),
            stage=self.dataset.role("status").replace_strict(stages, range(len(stages)), default=None),
            file=pl.col(SOURCE).replace_strict(ids, range(len(ids)), return_dtype=pl.Int32),
        )
        filled = [key.name for key in keys if key.count()]
        return keys.select(pl.arg_sort_by(filled, maintain_order=True)).to_series().to_numpy().astype(np.intp)

    def _latest(self, rows: pl.DataFrame, order: Indices, numbers: Indices) -> pl.DataFrame:
        """For each thing and each column, the latest value that is known."""
        ends = _ends(numbers[order])
        latest = rows[order[ends]]
        if len(ends) == len(order):
            return latest
        starts, places = np.concatenate([[0], ends[:-1] + 1]), np.arange(len(order))
        transient = {self.dataset.name(role) for role in _TRANSIENT}
        filled = []
        for column in rows:
            if not (latest[column.name].has_nulls() and column.count()):
                continue
            known = column.is_not_null()
            if column.name in transient:
                known |= rows[SOURCE].is_in([o.source.id for o in self.originals if column.name in o.source.columns])
            last = np.maximum.accumulate(np.where(known.to_numpy()[order], places, -1))[ends]
            filled.append(column.gather(order[np.where(last >= starts, last, ends)]))
        return latest.with_columns(filled)


def _ends(numbers: Indices) -> Indices:
    """The last place of each run of equal numbers."""
    return np.flatnonzero(np.diff(numbers, append=-1))
