"""Monthly totals. They tell which files share a month, and answer `status` and the pages without a scan."""

import polars as pl

from loanforest.models.columns import ENDED, GRADES
from loanforest.models.connection import Connection
from loanforest.models.datasets import TALLIES, TALLY_COUNTS, Dataset

_TOTALS = ("amount", *TALLY_COUNTS)


def tally(dataset: Dataset, rows: pl.DataFrame) -> pl.DataFrame:
    """Totals by month. A count whose column is absent is 0."""
    totals = {"records": pl.len()}
    if "amount" in rows:
        totals["amount"] = pl.col("amount").sum()
    if "credit_score" in rows:
        totals["scored"] = pl.col("credit_score").count()
    if "status" in rows:
        totals["charged_off"] = (pl.col("status") == "charged_off").sum()
        totals["ended"] = pl.col("status").is_in(ENDED).sum()
    if "grade" in rows:
        totals |= {f"grade_{grade.lower()}": (pl.col("grade") == grade).sum() for grade in GRADES}
    by_month = rows.group_by(month=pl.col(dataset.date).dt.month_start()).agg(**totals)
    return by_month.select(
        "month",
        *((pl.col(name) if name in totals else pl.lit(0)).cast(TALLIES[name]).alias(name) for name in _TOTALS),
    )


def write_tallies(connection: Connection, dataset: Dataset, parts: list[pl.DataFrame], source_id: int | None) -> None:
    if not parts:
        return
    totals = pl.concat(parts).group_by("month").sum()
    labels = {"kind": pl.lit(dataset.table), "source_id": pl.lit(source_id, pl.Int32), "superseded": pl.lit(False)}
    connection.write("tallies", totals.with_columns(**labels))


def count_rows(connection: Connection, dataset: Dataset) -> int:
    return int(read_tallies(connection, dataset).filter(superseded=False)["records"].sum())


def read_tallies(connection: Connection, dataset: Dataset) -> pl.DataFrame:
    return connection.read("tallies", TALLIES, f"kind = '{dataset.table}'")
