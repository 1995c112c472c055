"""The three kinds of stored data, and the shapes of the two small tables that keep track of them."""

from dataclasses import dataclass

import polars as pl

from loanforest.models.columns import GRADES, LOAN_COLUMNS, REJECTION_COLUMNS, UNEMPLOYMENT_COLUMNS, schema

Schema = dict[str, pl.DataType]


@dataclass(frozen=True)
class Dataset:
    table: str
    columns: tuple[str, ...]
    date: str  # The column that puts a row in a month.
    required: tuple[str, ...]
    identity: tuple[str, ...]  # What tells one row from another without an id. None of it changes over time.

    @property
    def originals(self) -> str:
        return f"{self.table}_originals"

    @property
    def schema(self) -> Schema:
        return {"source_id": pl.Int32(), **schema(self.columns)}


LOANS = Dataset(
    "loans",
    LOAN_COLUMNS,
    date="issued",
    required=("amount", "issued"),
    identity=("issued", "amount", "term", "sub_grade", "state", "zip", "income", "dti", "revolving_balance"),
)
REJECTIONS = Dataset(
    "rejections", REJECTION_COLUMNS, date="applied", required=("amount", "applied"), identity=REJECTION_COLUMNS
)
UNEMPLOYMENT = Dataset(
    "unemployment", UNEMPLOYMENT_COLUMNS, date="month", required=("state", "month", "rate"), identity=("month", "state")
)
DATASETS = {dataset.table: dataset for dataset in (LOANS, REJECTIONS, UNEMPLOYMENT)}

SOURCES: Schema = {
    "id": pl.Int32(),
    "name": pl.String(),
    "kind": pl.String(),
    "digest": pl.String(),
    "records": pl.Int64(),
    "snapshot": pl.Date(),
    "synthetic": pl.Boolean(),
    "loaded": pl.Date(),
}
TALLY_COUNTS = ("records", "scored", "charged_off", "ended", *(f"grade_{grade.lower()}" for grade in GRADES))
TALLIES: Schema = {
    "kind": pl.String(),
    "source_id": pl.Int32(),
    "month": pl.Date(),
    "superseded": pl.Boolean(),
    "amount": pl.Float64(),
    **dict.fromkeys(TALLY_COUNTS, pl.Int64()),
}
