"""Hold any lender's book: each file's rows as Parquet, the profile, and tallies that name no grade or status.

The rows of `loans`, `rejections` and `unemployment` stay as they are, and are Lending Club's.
"""

import io

import polars as pl
import sqlalchemy as sa
from alembic import op

revision = "loanforest_0002"
down_revision = "0001"

DATES = {"loans": "issued", "rejections": "applied", "unemployment": "month"}
CELLS_AT_ONCE = 2_000_000
DTYPES = {str: pl.String(), float: pl.Float64(), int: pl.Int32(), bool: pl.Boolean()}


def _copy_originals(originals: sa.Table, kind: str, source_id: int) -> None:
    """What a file said was kept in `_originals` for the months that it shared, and in place for the others."""
    connection = op.get_bind()
    columns = sa.inspect(connection).get_columns(f"{kind}_originals")[1:]
    dates = [column["name"] for column in columns if isinstance(column["type"], sa.Date)]
    schema = {column["name"]: DTYPES.get(column["type"].python_type, pl.String()) for column in columns}
    listed = ", ".join(f"CAST({name} AS TEXT)" if name in dates else name for name in schema)
    if connection.dialect.name == "postgresql":
        op.execute("SET LOCAL DateStyle = ISO")
    query = sa.text(
        f"SELECT {listed} FROM {kind}_originals WHERE source_id = {source_id} "
        f"UNION ALL SELECT {listed} FROM {kind} WHERE source_id = {source_id} AND NOT merged"
    )
    size = CELLS_AT_ONCE // len(schema)
    with connection.execute(query, execution_options={"stream_results": True}) as result:
        for part, rows in enumerate(result.partitions(size)):
            frame = pl.DataFrame(dict(zip(schema, zip(*rows, strict=True), strict=True)), schema=schema, strict=False)
            data = io.BytesIO()
            frame = frame.with_columns(pl.col(dates).str.to_date("%Y-%m-%d"))
            frame.select(column.name for column in frame if column.count()).write_parquet(data)
            connection.execute(
                originals.insert(), {"source_id": source_id, "kind": kind, "part": part, "data": data.getvalue()}
            )


def _tally(kind: str) -> None:
    day = DATES[kind]
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    month = f"date({day}, 'start of month')" if is_sqlite else f"CAST(date_trunc('month', {day}) AS date)"
    words = "status, grade" if kind == "loans" else "CAST(NULL AS text), CAST(NULL AS text)"
    totals = "0, 0" if kind == "unemployment" else "sum(amount), count(credit_score)"
    op.execute(
        f"INSERT INTO tallies SELECT '{kind}', {month}, {words}, count(*), {totals} FROM {kind} GROUP BY 2, 3, 4"
    )


def upgrade() -> None:
    connection = op.get_bind()
    with op.batch_alter_table("sources") as sources:
        sources.alter_column("snapshot", existing_type=sa.Date, nullable=True)
        sources.add_column(sa.Column("path", sa.Text))
        sources.add_column(sa.Column("reading", sa.Text))
    op.create_table(
        "renumbered",
        sa.Column("source_id", sa.Integer, nullable=False),
        sa.Column("other_id", sa.Integer, nullable=False),
    )
    op.create_table("lender", sa.Column("profile", sa.Text), sa.Column("home", sa.Text))
    op.execute("INSERT INTO lender VALUES (NULL, NULL)")

    originals = op.create_table(
        "originals",
        sa.Column("source_id", sa.Integer, primary_key=True),
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    if connection.dialect.name == "postgresql":
        op.execute("ALTER TABLE originals ALTER data SET STORAGE EXTERNAL")  # Parquet is compressed already.
    for source_id, kind in connection.execute(sa.text("SELECT id, kind FROM sources")).all():
        _copy_originals(originals, kind, source_id)

    op.drop_table("tallies")
    op.create_table(
        "tallies",
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("month", sa.Date),
        sa.Column("status", sa.Text),
        sa.Column("grade", sa.Text),
        sa.Column("records", sa.BigInteger, nullable=False),
        sa.Column("amount", sa.Double, nullable=False),
        sa.Column("scored", sa.BigInteger, nullable=False),
    )
    for kind in DATES:
        _tally(kind)
        op.drop_table(f"{kind}_originals")
    for name, type_ in (("listed", sa.Date), ("applied", sa.Date), ("left_to_fund", sa.Double)):
        op.add_column("loans", sa.Column(name, type_))


def downgrade() -> None:
    raise RuntimeError("Format 1 cannot hold every book. To go back, load the files into a new database.")
