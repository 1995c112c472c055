"""Create the tables: sources, tallies, and each kind of data with its originals."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

# Written out, not imported from `models`: a revision must mean the same after the declarations have moved on.
COLUMNS: dict[str, dict[str, type[sa.types.TypeEngine]]] = {
    "loans": {
        "id": sa.Text,
        "issued": sa.Date,
        "zip": sa.Text,
        "funded_amount": sa.Double,
        "in_policy": sa.Boolean,
        "amount": sa.Double,
        "term": sa.Integer,
        "employment_years": sa.Integer,
        "home_ownership": sa.Text,
        "income": sa.Double,
        "purpose": sa.Text,
        "state": sa.Text,
        "joint": sa.Boolean,
        "dti": sa.Double,
        "credit_score": sa.Integer,
        "earliest_credit": sa.Date,
        "delinquencies_2y": sa.Integer,
        "inquiries_6m": sa.Integer,
        "months_since_delinquency": sa.Integer,
        "months_since_record": sa.Integer,
        "open_accounts": sa.Integer,
        "total_accounts": sa.Integer,
        "public_records": sa.Integer,
        "bankruptcies": sa.Integer,
        "revolving_balance": sa.Double,
        "revolving_utilization": sa.Double,
        "mortgage_accounts": sa.Integer,
        "accounts_opened_24m": sa.Integer,
        "accounts_opened_12m": sa.Integer,
        "active_revolving_accounts": sa.Integer,
        "months_since_inquiry": sa.Integer,
        "months_since_new_account": sa.Integer,
        "card_utilization": sa.Double,
        "card_available": sa.Double,
        "card_limit": sa.Double,
        "revolving_limit": sa.Double,
        "total_balance": sa.Double,
        "total_limit": sa.Double,
        "verification": sa.Text,
        "sub_grade": sa.Text,
        "grade": sa.Text,
        "rate": sa.Double,
        "installment": sa.Double,
        "status": sa.Text,
        "total_payment": sa.Double,
        "principal_received": sa.Double,
        "interest_received": sa.Double,
        "late_fees": sa.Double,
        "recoveries": sa.Double,
        "collection_fees": sa.Double,
        "outstanding": sa.Double,
        "last_payment": sa.Date,
        "last_payment_amount": sa.Double,
    },
    "rejections": {
        "applied": sa.Date,
        "amount": sa.Double,
        "credit_score": sa.Integer,
        "dti": sa.Double,
        "employment_years": sa.Integer,
        "zip": sa.Text,
        "state": sa.Text,
    },
    "unemployment": {
        "month": sa.Date,
        "state": sa.Text,
        "rate": sa.Double,
    },
}
REQUIRED = {
    "loans": ("amount", "issued"),
    "rejections": ("amount", "applied"),
    "unemployment": ("state", "month", "rate"),
}
DATES = {"loans": "issued", "rejections": "applied", "unemployment": "month"}
COUNTS = ("records", "scored", "charged_off", "ended", *(f"grade_{grade}" for grade in "abcdefg"))


def _columns(table: str) -> list[sa.Column]:
    declared = [sa.Column(name, kind, nullable=name not in REQUIRED[table]) for name, kind in COLUMNS[table].items()]
    return [sa.Column("source_id", sa.Integer, nullable=False), *declared]


def upgrade() -> None:
    op.create_table(
        "sources",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False, unique=True),
        sa.Column("records", sa.BigInteger, nullable=False),
        sa.Column("snapshot", sa.Date, nullable=False),
        sa.Column("synthetic", sa.Boolean, nullable=False),
        sa.Column("loaded", sa.Date, nullable=False),
    )
    op.create_table(
        "tallies",
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("source_id", sa.Integer),
        sa.Column("month", sa.Date, nullable=False),
        sa.Column("superseded", sa.Boolean, nullable=False),
        sa.Column("amount", sa.Double, nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in COUNTS),
    )
    for table in COLUMNS:
        op.create_table(table, *_columns(table), sa.Column("merged", sa.Boolean, nullable=False))
        op.create_table(f"{table}_originals", *_columns(table))
        op.create_index(f"ix_{table}_originals", f"{table}_originals", [DATES[table]])


def downgrade() -> None:
    for table in COLUMNS:
        op.drop_table(f"{table}_originals")
        op.drop_table(table)
    op.drop_table("tallies")
    op.drop_table("sources")
