"""Puts a file into the database. That happens whole or not at all."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import polars as pl

from loanforest.lending import progress, readers
from loanforest.lending.profile import Profile
from loanforest.lending.readers import BadFile, open_file
from loanforest.lending.readers.errors import shown_names
from loanforest.lending.readers.prefetch import one_ahead
from loanforest.lending.store.building import Builder, building
from loanforest.lending.store.conflicts import Verdict
from loanforest.lending.store.datasets import LOANS, REJECTIONS, SOURCE, UNEMPLOYMENT, Dataset
from loanforest.lending.store.intake import Intake
from loanforest.lending.store.originals import packed
from loanforest.lending.store.sources import Source, describe_reading
from loanforest.lending.store.tallies import stored_months, tally, write_tallies

APPLICATIONS = "applications"  # The kind of a file that has both loans and rejections.


@dataclass
class Loaded:
    """What became of a file's rows."""

    name: str
    kind: str
    synthetic: bool = False
    added_by_kind: dict[str, int] = field(default_factory=dict)
    updated: int = 0
    skipped: Counter[str] = field(default_factory=Counter)  # By reason.
    passed_over: list[str] = field(default_factory=list)  # Headings that the profile does not list.
    notes: list[str] = field(default_factory=list)  # What was assumed, or is worth a look.

    @property
    def added(self) -> int:
        return sum(self.added_by_kind.values())

    def lines(self) -> list[str]:
        """The same in words."""
        added = " and ".join(
            f"{count:,} {'synthetic ' * self.synthetic}{noun(kind)}"
            for kind, count in (self.added_by_kind or {self.kind: 0}).items()
        )
        counts = f"{self.name}: {added} added, {self.updated:,} updated, {self.skipped.total():,} skipped"
        reasons = [f"{count:,} skipped: {reason}" for reason, count in self.skipped.items()]
        if len(reasons) == 1:
            counts, reasons = f"{counts}: {next(iter(self.skipped))}", []
        return [counts, *(f"  {line}" for line in (*reasons, *self.notes))]


def noun(kind: str) -> str:
    return "unemployment rates" if kind == UNEMPLOYMENT else kind


def load(profile: Profile, source: readers.Source, name: str | None = None) -> Loaded:
    """Store a file or frame of loans, applications, rejections or unemployment rates.

    Loading it again changes nothing, unless the profile now reads it differently.
    """
    with open_file(profile, source, name) as file:
        intake, digest = Intake(profile, file), file.digest()
        path = storable(str(Path(source).resolve())) if isinstance(source, str | os.PathLike) else None
        with building(profile) as builder:
            number = max(builder.sources, default=0) + 1
            new = Source(number, storable(file.name), intake.dataset.kind, digest, file.synthetic, date.today(), path)
            loaded = Loaded(new.name, new.kind, new.synthetic, passed_over=list(file.passed_over))
            if same := next((stored for stored in builder.sources.values() if stored.digest == digest), None):
                if not (same.stale_columns(profile) or same.columns - set(profile.stored)):
                    builder.rebuild()
                    reason = "this file is already loaded" + ("" if same.name == new.name else f", as {same.name}")
                    return Loaded(new.name, same.kind, skipped=Counter({reason: same.records}))
                builder.remove(same)
                new.id = same.id
                loaded.notes.append(
                    f"It was read again as the profile now says, in place of its {same.records:,} rows."
                )
            _store(builder, intake, new, loaded)
        loaded.notes += _column_notes(intake)
    return loaded


def storable(text: str) -> str:
    """A file's name can hold bytes that are not text."""
    return text.encode(errors="replace").decode().replace("\0", "")


def _store(builder: Builder, intake: Intake, source: Source, loaded: Loaded) -> None:
    records, with_ids = _copy(builder, intake, source)
    loaded.skipped = intake.skipped
    if not records:
        reasons = "".join(f" {count:,} skipped: {reason}." for reason, count in loaded.skipped.items())
        raise BadFile(f"it has a header, but no rows that can be stored.{reasons}")
    source.kind = loaded.kind = next(iter(records)) if len(records) == 1 else APPLICATIONS
    source.records, source.snapshot = records.total(), intake.snapshot
    source.reading = describe_reading(builder.profile, intake.file.header, intake.words)
    source.save(builder.connection)
    builder.sources[source.id] = source

    verdicts = []
    for kind in records:
        for other, verdict in builder.compare(builder.datasets[kind], source, has_ids=kind in with_ids):
            if verdict.conflict:
                raise BadFile(verdict.conflict)
            verdicts.append((other.name, verdict))

    by_kind = builder.rebuild(source.id)
    changes: Counter[str] = Counter()
    for kind in (kind for kind in (LOANS, REJECTIONS, UNEMPLOYMENT) if kind in records):
        changes.update(counted := by_kind.get(kind, Counter()))
        loaded.added_by_kind[kind] = records[kind] - counted["updated"] - counted["unchanged"] - counted["repeated"]
    loaded.updated = changes["updated"]
    loaded.skipped["already stored, with nothing newer"] = changes["unchanged"]
    loaded.skipped["repeated within the file"] = changes["repeated"]
    loaded.skipped = +loaded.skipped
    loaded.notes += _assumptions(loaded.kind, verdicts, changes)
    if intake.cancelled:
        loaded.notes.append(f"Cancelled loans are stored, but no model learns from them. It has {intake.cancelled:,}.")


def _assumptions(kind: str, verdicts: list[tuple[str, Verdict]], changes: Counter[str]) -> Iterator[str]:
    if renumbered := list(dict.fromkeys(name for name, verdict in verdicts if verdict.renumbered)):
        yield f"Its ids are not those of {shown_names(renumbered)}, so the rows were compared by their values."
    if reused := changes["reused"] + sum(verdict.reused for _, verdict in verdicts):
        yield (
            f"Assumed to be different {kind}, though each shares its id with another row: {reused:,}. "
            "They have other terms, or ended differently."
        )
    if moved := sum(verdict.moved for _, verdict in verdicts):
        yield f"Assumed to be different {kind}, though each equals another file's row in all but its month: {moved:,}."
    if doubtful := changes["doubtful"]:
        yield (
            f"Assumed to be different {kind}, though each agrees with a row of another file: {doubtful:,}. The files "
            "share too little to rule out chance. If they do hold the same rows, unload one of them."
        )


def _copy(builder: Builder, intake: Intake, source: Source) -> tuple[Counter[str], list[str]]:
    """Keeps all rows as originals, and gives their number by kind, and the kinds that have ids.

    The rows of months that no other file has go straight into the table. The other months are marked as outdated.
    """
    connection, file = builder.connection, intake.file
    shared = {
        kind: stored_months(connection, found) | builder.outdated[kind] for kind, found in builder.datasets.items()
    }
    records: Counter[str] = Counter()
    tallies, keys = defaultdict(list), defaultdict(list)  # A key takes 12 bytes.

    def prepared() -> Iterator[tuple[Dataset, pl.DataFrame, pl.DataFrame]]:
        for dataset, batch in intake.batches():
            kind, rows = dataset.kind, dataset.conform(batch, batch.columns)
            records[kind] += len(rows)
            months = rows.select(dataset.month).to_series()
            if (name := dataset.name("id")) in batch.columns:
                named = pl.DataFrame([rows[name].alias("id"), months]).drop_nulls("id")
                keys[kind].append(named.select("month", key=pl.struct("id", "month").hash()))
            if None in shared[kind] or (shared[kind] and months.has_nulls()):
                builder.outdated[kind].add(None)
                rows = rows.clear()
            elif overlap := shared[kind].intersection(months.unique()):
                builder.outdated[kind] |= overlap
                rows = rows.filter(~months.is_in(list(overlap)))
            tallies[kind].append(tally(dataset, rows))
            yield dataset, batch, rows.select(name for name in rows.columns if name in batch)

    with progress.bar(source.name, file.size, "B") as bar, one_ahead(prepared()) as batches:
        for part, (dataset, batch, rows) in enumerate(batches):
            connection.write("originals", packed(batch, source, dataset.kind, part))
            if len(rows):
                connection.write(dataset.kind, rows.with_columns(**{SOURCE: source.id}, merged=False))
            bar.update(max(file.position() - bar.n, 0))
    for kind, parts in tallies.items():
        write_tallies(connection, builder.datasets[kind], parts)
    for kind, parts in keys.items():
        builder.outdated[kind].update(pl.concat(parts).filter(pl.col("key").is_duplicated())["month"].unique())
    return records, list(keys)


def _column_notes(intake: Intake) -> Iterator[str]:
    profile, file = intake.profile, intake.file
    if intake.dataset.kind == UNEMPLOYMENT:
        return
    if not profile.built_in:
        if file.passed_over:
            yield f"Passed over, as the profile does not list them: {shown_names(file.passed_over)}."
        if absent := [name for name in intake.expected if name not in file.columns]:
            yield f"In the profile but not in this file: {shown_names(absent)}."
        return
    # Lending Club's own files have up to a hundred columns that no model reads, and most layouts lack some that do.
    if published := [heading for heading in file.passed_over if heading not in file.unpublished]:
        yield f"Passed over, as no model reads them: {shown_names(published, 5)}."
    if file.unpublished:
        yield (
            f"Passed over, as {profile.name} never published them: {shown_names(file.unpublished)}. If this is another "
            "lender's book, unload it and begin with `loanforest init`, so that the models learn from them."
        )
