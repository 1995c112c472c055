"""The tables. Their columns come from `models.columns`; changing either needs a revision in `migrations/`.

Each kind of data has one table with a row per loan, application or rate. Where several files cover a month, its rows
are `merged` from them, and what each file said is kept in the matching `_originals` table, so that a file can be
taken out again. The large tables have no keys or indexes: they are written and read in bulk only.
"""

import sqlalchemy as sa
from flask_sqlalchemy import SQLAlchemy

from loanforest.models.columns import COLUMNS, Type
from loanforest.models.datasets import DATASETS, TALLY_COUNTS, Dataset

db = SQLAlchemy()

_SQL_TYPES = {
    Type.MONEY: sa.Double,
    Type.PERCENT: sa.Double,
    Type.COUNT: sa.Integer,
    Type.CATEGORY: sa.Text,
    Type.TEXT: sa.Text,
    Type.FLAG: sa.Boolean,
    Type.MONTH: sa.Date,
    Type.DAY: sa.Date,
}


class Source(db.Model):  # type: ignore[name-defined]
    """A file that was loaded."""

    __tablename__ = "sources"

    id = sa.Column(sa.Integer, primary_key=True, autoincrement=False)
    name = sa.Column(sa.Text, nullable=False)
    kind = sa.Column(sa.Text, nullable=False)
    digest = sa.Column(sa.Text, nullable=False, unique=True)  # SHA-256 of the file's bytes
    records = sa.Column(sa.BigInteger, nullable=False)
    snapshot = sa.Column(sa.Date, nullable=False)  # The month that the file describes.
    synthetic = sa.Column(sa.Boolean, nullable=False)
    loaded = sa.Column(sa.Date, nullable=False)


# Monthly totals, kept up by every load so that no page has to scan the large tables.
db.Table(
    "tallies",
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("source_id", sa.Integer),  # Null for the total of a merged month.
    sa.Column("month", sa.Date, nullable=False),
    sa.Column("superseded", sa.Boolean, nullable=False),  # One file's share of a merged month.
    sa.Column("amount", sa.Double, nullable=False),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in TALLY_COUNTS),
)


def _columns(dataset: Dataset) -> list[sa.Column]:
    declared: list[sa.Column] = [
        sa.Column(name, _SQL_TYPES[COLUMNS[name].type], nullable=name not in dataset.required)
        for name in dataset.columns
    ]
    return [sa.Column("source_id", sa.Integer, nullable=False), *declared]


for _dataset in DATASETS.values():
    db.Table(_dataset.table, *_columns(_dataset), sa.Column("merged", sa.Boolean, nullable=False))
    db.Table(_dataset.originals, *_columns(_dataset), sa.Index(f"ix_{_dataset.originals}", _dataset.date))
