"""The stored data as frames. Their order depends on the rows alone, not on the database or the order of loading."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from math import fsum
from typing import Any

import polars as pl

from loanforest.lending import progress
from loanforest.lending.errors import NotEnoughData, UserError
from loanforest.lending.profile import SNAPSHOT, Profile, built_in_profile
from loanforest.lending.store.access import read, read_large, reading
from loanforest.lending.store.building import building
from loanforest.lending.store.datasets import ENDINGS, LOANS, REJECTIONS, SOURCE, UNEMPLOYMENT, Dataset, datasets
from loanforest.lending.store.lender import Lender, read_lender
from loanforest.lending.store.sources import read_sources
from loanforest.models.connection import Connection, quoted
from loanforest.models.engines import configured
from loanforest.models.schemas import TALLIES

_FIRST_KEYS = 4


@contextmanager
def _view(profile: Profile, strict: bool = True) -> Iterator[tuple[Connection | None, Lender, str | None]]:
    """The tables, rebuilt first if an edit of the profile calls for it, and why they cannot serve it, if so."""
    while True:
        with reading() as view:
            lender = read_lender(view, profile)
            problem = lender.mismatch(profile) or lender.staleness(profile)
            if problem and strict:
                raise UserError(problem)
            if problem or not lender.sources or lender.fits(profile):
                yield view if lender.sources else None, lender, problem
                return
        progress.say("The profile has changed: building the tables again...")
        with building(profile) as builder:
            builder.rebuild()


def _where(dataset: Dataset, since: date | None, before: date | None, known: Sequence[str]) -> str:
    def column(name: str | None) -> str:
        return quoted(name) if name and name in dataset.columns else "NULL"

    conditions = [f"{column(name)} IS NOT NULL" for name in known]
    for sign, day in ((">=", since), ("<", before)):
        conditions += [f"{column(dataset.date)} {sign} '{day:%Y-%m-%d}'"] if day else []
    return " AND ".join(conditions) or "TRUE"


def _rows(dataset: Dataset, wanted: Sequence[str], leading: Sequence[str | None], where: str) -> pl.DataFrame:
    """Sorted by `leading` and then by the rest, with outcomes last, so that a loan keeps its place as it ages."""
    profile, first = dataset.profile, list(filter(None, leading))
    status = dataset.name("status") if dataset.kind == LOANS else None
    cancelled = dataset.columns[status].values.get("cancelled") if status else None
    needed = {*wanted, *first, status if cancelled else None}
    order = list(dict.fromkeys(name for name in (*first, *dataset.traits, *dataset.columns) if name in needed))
    schema = profile.schema_of(order) | ({SOURCE: pl.Int32()} if SNAPSHOT in wanted or not order else {})
    with _view(profile) as (view, lender, _):
        frame = read_large(view, dataset.kind, schema, where)
    if status and cancelled:
        frame = frame.filter(~pl.col(status).is_in(cancelled).fill_null(False))
    if SNAPSHOT in wanted:
        snapshots = {source.id: source.snapshot for source in lender.sources if source.snapshot}
        snapshot = pl.col(SOURCE).replace_strict(snapshots, default=None, return_dtype=pl.Date)
        frame = frame.with_columns((snapshot if snapshots else pl.lit(None, pl.Date)).alias(SNAPSHOT))
        order.append(SNAPSHOT)
    absent = (pl.lit(None, profile.columns[name].dtype).alias(name) for name in wanted if name not in frame)
    frame = frame.with_columns(absent)
    places = _sorted_places(frame, order)
    return pl.DataFrame([frame.drop_in_place(name).gather(places) for name in wanted])  # Never two copies at once.


def _sorted_places(frame: pl.DataFrame, order: list[str]) -> pl.Series:
    """A sort copies all of its keys, so in a wide table only the rows that tie in the first few get the others."""
    if len(order) <= 2 * _FIRST_KEYS:
        return frame.select(pl.arg_sort_by(order or SOURCE)).to_series()
    keys = frame.select(order[:_FIRST_KEYS])
    tied = keys.hash_rows().is_duplicated().arg_true()
    ranks = pl.zeros(len(frame), pl.UInt32, eager=True)
    if len(tied):
        ranks.scatter(tied, frame[tied].select(pl.arg_sort_by(order).arg_sort()).to_series())
    return keys.select(pl.arg_sort_by(*keys.columns, ranks)).to_series()


def loans(
    profile: Profile,
    columns: Sequence[str] | None = None,
    since: date | None = None,
    before: date | None = None,
    known: Sequence[str] = (),
) -> pl.DataFrame:
    """Loans by date: those from `since` and before `before`, with a value in each of `known`, and not cancelled."""
    dataset = datasets(profile)[LOANS]
    wanted = list(dict.fromkeys(columns or (*dataset.columns, SNAPSHOT)))
    leading = [dataset.date, *profile.names("id", "amount", "income")]
    return _rows(dataset, wanted, leading, _where(dataset, since, before, known))


def rejections(
    profile: Profile,
    columns: Sequence[str] | None = None,
    since: date | None = None,
    before: date | None = None,
    known: Sequence[str] = (),
) -> pl.DataFrame:
    """Rejections, filtered as in `loans`. At full size, ask only for the months and columns that are needed."""
    dataset = datasets(profile)[REJECTIONS]
    wanted = list(dict.fromkeys(columns or dataset.columns))
    leading = [name for name in (dataset.date, dataset.name("id")) if name in wanted]
    return _rows(dataset, wanted, leading, _where(dataset, since, before, known))


def unemployment() -> pl.DataFrame:
    schema = datasets(built_in_profile())[UNEMPLOYMENT].schema
    with reading() as view:
        return read(view, UNEMPLOYMENT, schema).select("state", "month", "rate").sort("state", "month")


def holds_data() -> bool:
    """Whether any file is loaded. Asking creates no database."""
    with reading() as view:
        return bool(read_sources(view))


def is_synthetic() -> bool:
    """Whether any loaded file came from `loanforest sample`."""
    with reading() as view:
        return any(source.synthetic for source in read_sources(view))


def require_loans() -> None:
    """Every model and study needs them, so one message serves for all."""
    with reading() as view:
        if read(view, "tallies", {"records": pl.Int64()}, f"kind = '{LOANS}'").is_empty():
            raise NotEnoughData(
                "No loans are loaded. Store some with `loanforest load FILE`; "
                "`loanforest download` or `loanforest sample DIR` gets files."
            )


def _dated_tallies(profile: Profile) -> pl.DataFrame:
    """With each status as its meaning."""
    with _view(profile, strict=False) as (view, lender, problem):
        tallies = read(view, "tallies", TALLIES, f"month IS NOT NULL AND kind <> '{UNEMPLOYMENT}'")
    profile = lender.profile if problem else profile
    words = tallies.select(pl.col("status").alias(name) for name in profile.names("status"))
    return tallies.with_columns(profile.by_role(words, "status")) if words.width else tallies


def monthly(profile: Profile) -> pl.DataFrame:
    """Totals for each month with loans or rejections. Rows without a date are left out."""

    def total(name: str, *conditions: pl.Expr, kind: str = LOANS) -> pl.Expr:
        return pl.col(name).filter(pl.col("kind") == kind, *conditions).sum()

    totals = (
        _dated_tallies(profile)
        .group_by("month")
        .agg(
            loans=total("records"),
            amount=total("amount").round(2),
            loans_scored=total("scored"),
            defaulted=total("records", pl.col("status") == "defaulted"),
            ended=total("records", pl.col("status").is_in(ENDINGS)),
            rejections=total("records", kind=REJECTIONS),
            rejections_scored=total("scored", kind=REJECTIONS),
        )
    )
    return totals.sort("month")


def monthly_grades(profile: Profile) -> pl.DataFrame:
    """`month`, `grade` and `loans`. Where the profile has groups of grades, `grade` is the group."""
    graded = _dated_tallies(profile).filter(kind=LOANS).drop_nulls("grade")
    return graded.group_by("month", "grade").agg(loans=pl.col("records").sum()).sort("month", "grade")


def summary(profile: Profile) -> dict[str, Any]:
    """What is stored, in JSON types. `problem` says why no model can be trained on it under this profile, if so."""
    with _view(profile, strict=False) as (view, lender, problem):
        tallies = read(view, "tallies", TALLIES)
    owner = lender.profile if problem else profile
    by_kind = {kind: tallies.filter(kind=kind) for kind in (LOANS, REJECTIONS, UNEMPLOYMENT)}
    months = {kind: part["month"].drop_nulls().sort() for kind, part in by_kind.items()}
    amount = round(fsum(by_kind[LOANS]["amount"]), 2)
    where = configured()
    return {
        "lender": owner.name,
        "currency": owner.currency,
        **{kind: int(part["records"].sum()) for kind, part in by_kind.items()},
        "loan_amount": (int(amount) if amount == int(amount) else amount) if owner.has("amount") else None,
        "months": {kind: [f"{found[0]:%Y-%m}", f"{found[-1]:%Y-%m}"] for kind, found in months.items() if len(found)},
        "synthetic": any(source.synthetic for source in lender.sources),
        "problem": problem,
        "database": {"engine": where.engine, "place": where.place},
        "files": [
            {
                "number": source.id,
                "name": source.name,
                "kind": source.kind,
                "rows": source.records,
                "snapshot": source.snapshot and f"{source.snapshot:%Y-%m}",
                "synthetic": source.synthetic,
                "loaded": source.loaded.isoformat(),
            }
            for source in lender.sources
        ],
    }
