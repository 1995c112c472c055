"""The tables that are the same for every lender. Changing one needs a revision in `migrations/`.

The tables of `DATA_TABLES` take their columns from the profile, so the store makes those. They have no keys or
indexes, as they are written and read in bulk only, and they can always be built again from `originals`.
"""

import sqlalchemy as sa
from flask_sqlalchemy import SQLAlchemy

DATA_TABLES = ("loans", "rejections", "unemployment")

db = SQLAlchemy()


class Source(db.Model):  # type: ignore[name-defined]
    """A file that was loaded."""

    __tablename__ = "sources"

    id = sa.Column(sa.Integer, primary_key=True, autoincrement=False)
    name = sa.Column(sa.Text, nullable=False)
    kind = sa.Column(sa.Text, nullable=False)
    digest = sa.Column(sa.Text, nullable=False, unique=True)  # SHA-256 of the file's bytes
    records = sa.Column(sa.BigInteger, nullable=False)
    snapshot = sa.Column(sa.Date)  # The month that the file describes.
    synthetic = sa.Column(sa.Boolean, nullable=False)
    loaded = sa.Column(sa.Date, nullable=False)
    path = sa.Column(sa.Text)
    reading = sa.Column(sa.Text)  # JSON: how the profile had each column read. Format 1 did not record it.


class Original(db.Model):  # type: ignore[name-defined]
    """A batch of one file's typed rows, as Parquet: it reads back many times faster than SQL rows do."""

    __tablename__ = "originals"

    source_id = sa.Column(sa.Integer, primary_key=True)
    kind = sa.Column(sa.Text, primary_key=True)
    part = sa.Column(sa.Integer, primary_key=True)
    data = sa.Column(sa.LargeBinary, nullable=False)


# Pairs of files whose ids do not stand for the same loans.
db.Table(
    "renumbered",
    sa.Column("source_id", sa.Integer, nullable=False),
    sa.Column("other_id", sa.Integer, nullable=False),
)

# One row: the profile that the data tables were built under. Null is Lending Club, as format 1 built them.
db.Table("lender", sa.Column("profile", sa.Text), sa.Column("home", sa.Text))

# Totals of the data tables, kept up by every load so that no page has to scan them.
db.Table(
    "tallies",
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("month", sa.Date),
    sa.Column("status", sa.Text),  # The lender's own word, so that its meaning can be edited.
    sa.Column("grade", sa.Text),  # Or its group, where the profile has groups.
    sa.Column("records", sa.BigInteger, nullable=False),
    sa.Column("amount", sa.Double, nullable=False),
    sa.Column("scored", sa.BigInteger, nullable=False),
)
