"""The database that the settings name. Only its own driver is imported."""

from loanforest.config import settings
from loanforest.models.connection import Database

SQLITE_FILE = "loanforest.sqlite"


def configured() -> Database:
    current = settings()
    if current.database_url:
        from loanforest.models.postgres import Postgres

        return Postgres(current.database_url)
    from loanforest.models.sqlite import SQLite

    return SQLite(current.home / SQLITE_FILE)
