"""Keeps the tables equal to what the originals and the profile give. Only months that can have changed are rebuilt."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import combinations
from pathlib import Path

import polars as pl

from loanforest.lending import progress
from loanforest.lending.errors import UserError
from loanforest.lending.profile import Profile
from loanforest.lending.readers.prefetch import one_ahead
from loanforest.lending.store.access import in_months, in_parts, writing
from loanforest.lending.store.conflicts import Verdict, compare
from loanforest.lending.store.datasets import LOANS, REJECTIONS, SOURCE, Dataset, datasets
from loanforest.lending.store.lender import Lender, read_lender, save_lender
from loanforest.lending.store.merging import Merger
from loanforest.lending.store.originals import Month, Original, fetch
from loanforest.lending.store.partitions import partitions
from loanforest.lending.store.snapshot import latest_month
from loanforest.lending.store.sources import Source
from loanforest.lending.store.tallies import UNDATED, stored_months, tally, write_tallies
from loanforest.models.connection import Connection
from loanforest.models.schemas import RENUMBERED


class Builder:
    """One transaction's changes to the tables."""

    def __init__(self, connection: Connection, lender: Lender, profile: Profile, folder: Path) -> None:
        self.connection = connection
        self.lender = lender
        self.profile = profile
        self.datasets = datasets(profile)
        self.sources = {source.id: source for source in lender.sources}
        self._folder = folder
        self._fetched: dict[tuple[str, int], Original | None] = {}
        # By kind, the months to rebuild. Rows without a date could be of any month, so None among them means all.
        self.outdated: dict[str, set[Month]] = defaultdict(set)

    def adopt_profile(self) -> None:
        """If the tables were built otherwise than this profile would, empties them and marks all months outdated."""
        lender = self.lender
        if self.profile != lender.profile or not lender.home:
            save_lender(self.connection, self.profile)
        if lender.home and lender.fits(self.profile):
            return
        for kind, dataset in self.datasets.items():
            before = datasets(lender.profile)[kind]
            if (before.schema, before.profile.built_in) == (dataset.schema, dataset.profile.built_in):
                self.connection.execute(f"DELETE FROM {kind}")
            else:
                self.connection.replace_table(kind, {SOURCE: pl.Int32(), **dataset.schema, "merged": pl.Boolean()})
        for table in ("tallies", "renumbered"):
            self.connection.execute(f"DELETE FROM {table}")
        for dataset in self.datasets.values():
            if originals := self.originals(dataset):
                self.outdated[dataset.kind].add(None)
            for old, new in combinations(originals, 2):
                if conflict := self._compare(new, old).conflict:
                    progress.say(f"Some rows of {new.source.name} count twice, since {conflict}")
        for source in self.sources.values():
            found = [self.original(self.datasets[kind], source) for kind in (LOANS, REJECTIONS)]
            if source.reading and any(found):
                batches = (batch for original in found if original for batch in original.batches())
                source.snapshot = max(filter(None, map(partial(latest_month, self.profile), batches)), default=None)
                source.save(self.connection)

    def original(self, dataset: Dataset, source: Source) -> Original | None:
        if (dataset.kind, source.id) not in self._fetched:
            self._fetched[dataset.kind, source.id] = fetch(self.connection, dataset, source, self._folder)
        return self._fetched[dataset.kind, source.id]

    def originals(self, dataset: Dataset) -> list[Original]:
        return list(filter(None, (self.original(dataset, source) for source in self.sources.values())))

    def remove(self, source: Source) -> None:
        for dataset in self.datasets.values():
            if original := self.original(dataset, source):
                self.outdated[dataset.kind] |= original.months.keys()
            del self._fetched[dataset.kind, source.id]
        del self.sources[source.id]
        self.connection.execute(f"DELETE FROM sources WHERE id = {source.id}")
        self.connection.execute(f"DELETE FROM originals WHERE source_id = {source.id}")
        self.connection.execute(f"DELETE FROM renumbered WHERE {source.id} IN (source_id, other_id)")

    def compare(self, dataset: Dataset, source: Source, has_ids: bool) -> Iterator[tuple[Source, Verdict]]:
        """A new file against each other file."""
        for other in self.sources.values():
            is_worth_it = other is not source and (has_ids or dataset.kind == LOANS)
            if is_worth_it and (theirs := self.original(dataset, other)) and (ours := self.original(dataset, source)):
                yield other, self._compare(ours, theirs)

    def _compare(self, ours: Original, theirs: Original) -> Verdict:
        verdict = compare(ours, theirs)
        if verdict.renumbered:
            pair = [ours.source.id, theirs.source.id]
            self.connection.write("renumbered", pl.DataFrame([pair, pair[::-1]], schema=RENUMBERED, orient="row"))
        return verdict

    def rebuild(self, newest: int | None = None) -> dict[str, Counter[str]]:
        """Builds the outdated months again, and counts by kind what became of the `newest` file's rows."""
        outdated, self.outdated = self.outdated, defaultdict(set)
        return {kind: self._rebuild(self.datasets[kind], months, newest) for kind, months in outdated.items() if months}

    def _rebuild(self, dataset: Dataset, outdated: set[Month], newest: int | None) -> Counter[str]:
        originals = self.originals(dataset)
        by_month = not any(None in original.months for original in originals)
        months = outdated if by_month and None not in outdated else None
        self._empty(dataset, months)
        renumbered = defaultdict(set)
        for source_id, other_id in self.connection.read("renumbered", RENUMBERED).iter_rows():
            renumbered[source_id].add(other_id)
        merger = Merger(dataset, originals, renumbered, by_month, newest)
        total = sum(
            n for original in originals for month, n in original.months.items() if not months or month in months
        )
        changes: Counter[str] = Counter()
        tallies = [] if by_month else [UNDATED]

        def merged_parts() -> Iterator[tuple[int, pl.DataFrame]]:
            for part in partitions(merger, months, self._folder):
                rows, counted = merger.merge(part)
                changes.update(counted)
                tallies.append(tally(dataset, rows))
                yield len(part), rows

        with progress.bar(f"Merging {dataset.kind}", total) as bar, one_ahead(merged_parts()) as parts:
            for count, rows in parts:
                self.connection.write(dataset.kind, rows.with_columns(merged=True))
                bar.update(count)
        write_tallies(self.connection, dataset, tallies)
        return changes

    def _empty(self, dataset: Dataset, months: set[Month] | None) -> None:
        table, tallied = dataset.kind, f"kind = '{dataset.kind}'"
        stored = stored_months(self.connection, dataset)
        if months is None or dataset.date is None or stored <= months:
            self.connection.execute(f"DELETE FROM {table}")
            self.connection.execute(f"DELETE FROM tallies WHERE {tallied}")
        elif dated := list(filter(None, months & stored)):
            for part in in_parts(self.connection, table, in_months(dataset.date, dated), "Clearing months of"):
                self.connection.execute(f"DELETE FROM {table} WHERE {part}")
            self.connection.execute(f"DELETE FROM tallies WHERE {tallied} AND {in_months('month', dated)}")


@contextmanager
def building(profile: Profile, any_lender: bool = False) -> Iterator[Builder]:
    """The only writer's transaction. With `any_lender`, it works under the stored profile, even another lender's."""
    with writing() as connection, tempfile.TemporaryDirectory(prefix="loanforest-") as folder:
        lender = read_lender(connection, profile)
        if not any_lender and (problem := lender.mismatch(profile)):
            raise UserError(problem)
        builder = Builder(connection, lender, lender.profile if any_lender else profile, Path(folder))
        builder.adopt_profile()
        yield builder
