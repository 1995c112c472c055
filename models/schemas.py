"""The tables that are the same for every lender, as frames. `tables` says what each is for."""

import polars as pl

Schema = dict[str, pl.DataType]

SOURCES: Schema = {
    "id": pl.Int32(),
    "name": pl.String(),
    "kind": pl.String(),
    "digest": pl.String(),
    "records": pl.Int64(),
    "snapshot": pl.Date(),
    "synthetic": pl.Boolean(),
    "loaded": pl.Date(),
    "path": pl.String(),
    "reading": pl.String(),
}
ORIGINALS: Schema = {"source_id": pl.Int32(), "kind": pl.String(), "part": pl.Int32(), "data": pl.Binary()}
RENUMBERED: Schema = {"source_id": pl.Int32(), "other_id": pl.Int32()}
LENDER: Schema = {"profile": pl.String(), "home": pl.String()}
TALLIES: Schema = {
    "kind": pl.String(),
    "month": pl.Date(),
    "status": pl.String(),
    "grade": pl.String(),
    "records": pl.Int64(),
    "amount": pl.Float64(),
    "scored": pl.Int64(),
}
