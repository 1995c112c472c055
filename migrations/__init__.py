"""Alembic revisions, run through Flask-Migrate by `models.migrate`."""
