"""Alembic runs this for every `flask db` command and for every automatic upgrade."""

from alembic import context
from flask import current_app

from loanforest.models.migrate import transaction
from loanforest.models.tables import db

with transaction(current_app.config["DATABASE"]) as connection:
    context.configure(
        connection=connection, target_metadata=db.metadata, **current_app.extensions["migrate"].configure_args
    )
    context.run_migrations()
