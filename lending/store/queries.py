"""The stored data as frames. Their order depends on the rows alone, not on the database or the order of loading."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import polars as pl

from loanforest.lending.errors import NotEnoughData
from loanforest.lending.profile import Profile
from loanforest.lending.store.access import read, read_large, reading
from loanforest.models import database
from loanforest.models.columns import GRADES, LOAN_COLUMNS, REJECTION_COLUMNS, schema
from loanforest.models.datasets import LOANS, REJECTIONS, SOURCES, TALLIES, UNEMPLOYMENT, Dataset

_LOAN_ORDER = ["issued", "id", "amount", "income", "dti"]  # No outcome: a loan keeps its place as it ages.


def _where(dataset: Dataset, since: date | None, before: date | None, known: Sequence[str]) -> str:
    conditions = [f"{name} IS NOT NULL" for name in schema(list(known))]
    if since:
        conditions.append(f"{dataset.date} >= '{since:%Y-%m-%d}'")
    if before:
        conditions.append(f"{dataset.date} < '{before:%Y-%m-%d}'")
    return " AND ".join(conditions) or "TRUE"


def loans(
    profile: Profile,
    columns: Sequence[str] | None = None,
    since: date | None = None,
    before: date | None = None,
    known: Sequence[str] = (),
) -> pl.DataFrame:
    """Loans by month of issue: those issued from `since` and before `before`, with a value in each of `known`."""
    wanted = list(dict.fromkeys(columns or (*LOAN_COLUMNS, "snapshot")))
    stored = [name for name in LOAN_COLUMNS if name in wanted or name in _LOAN_ORDER]
    with reading() as view:
        frame = read_large(
            view, LOANS.table, {"source_id": pl.Int32(), **schema(stored)}, _where(LOANS, since, before, known)
        )
        sources = read(view, "sources", SOURCES)
    snapshot = pl.col("source_id").replace_strict(
        sources["id"], sources["snapshot"], default=None, return_dtype=pl.Date
    )
    without_ids = [name for name in stored if name not in _LOAN_ORDER] if frame["id"].has_nulls() else []
    return frame.with_columns(snapshot=snapshot).sort(_LOAN_ORDER + without_ids).select(wanted)


def rejections(
    profile: Profile,
    columns: Sequence[str] | None = None,
    since: date | None = None,
    before: date | None = None,
    known: Sequence[str] = (),
) -> pl.DataFrame:
    """Rejections, filtered as in `loans`. At full size, ask only for the months and columns that are needed."""
    wanted = list(dict.fromkeys(columns or REJECTION_COLUMNS))
    with reading() as view:
        frame = read_large(view, REJECTIONS.table, schema(wanted), _where(REJECTIONS, since, before, known))
    return frame.sort([name for name in REJECTION_COLUMNS if name in wanted])


def unemployment() -> pl.DataFrame:
    with reading() as view:
        return read(view, UNEMPLOYMENT.table, schema(["state", "month", "rate"])).sort("state", "month")


def is_synthetic() -> bool:
    """Whether any loaded file came from `loanforest sample`."""
    with reading() as view:
        return read(view, "sources", SOURCES)["synthetic"].any()


def require_loans() -> None:
    """Every model and study needs them, so one message serves for all."""
    with reading() as view:
        if read(view, "sources", SOURCES).filter(kind=LOANS.table).is_empty():
            raise NotEnoughData(
                "No loans are loaded. Store some with `loanforest load FILE`; "
                "`loanforest download` or `loanforest sample DIR` gets files."
            )


def monthly(profile: Profile) -> pl.DataFrame:
    """Totals for each month with loans or rejections. The columns `A` to `G` count loans by grade."""
    with reading() as view:
        tallies = read(view, "tallies", TALLIES, f"NOT superseded AND kind <> '{UNEMPLOYMENT.table}'")

    def total(name: str, dataset: Dataset = LOANS) -> pl.Expr:
        return pl.col(name).filter(pl.col("kind") == dataset.table).sum()

    totals = tallies.group_by("month").agg(
        loans=total("records"),
        amount=total("amount"),
        loans_scored=total("scored"),
        charged_off=total("charged_off"),
        ended=total("ended"),
        **{grade: total(f"grade_{grade.lower()}") for grade in GRADES},
        rejections=total("records", REJECTIONS),
        rejections_scored=total("scored", REJECTIONS),
    )
    return totals.sort("month")


def summary(profile: Profile) -> dict[str, Any]:
    """What is stored, in JSON types."""
    with reading() as view:
        tallies = read(view, "tallies", TALLIES, "NOT superseded")
        sources = read(view, "sources", SOURCES).sort("id")
    by_kind = {dataset.table: tallies.filter(kind=dataset.table) for dataset in (LOANS, REJECTIONS, UNEMPLOYMENT)}
    amount = round(sum(sorted(by_kind[LOANS.table]["amount"])), 2)
    where = database.configured()
    return {
        **{kind: int(part["records"].sum()) for kind, part in by_kind.items()},
        "loan_amount": int(amount) if amount == int(amount) else amount,
        "months": {
            kind: [f"{pick(part['month']):%Y-%m}" for pick in (min, max)] for kind, part in by_kind.items() if len(part)
        },
        "synthetic": sources["synthetic"].any(),
        "database": {"engine": where.engine, "place": where.place},
        "files": sources.select(
            pl.col("id").alias("number"),
            "name",
            "kind",
            pl.col("records").alias("rows"),
            pl.col("snapshot").dt.to_string("%Y-%m"),
            "synthetic",
            pl.col("loaded").cast(pl.String),
        ).to_dicts(),
    }
