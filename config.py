"""Settings, read from the environment at each call so that a long-lived process and a test see the same thing."""

import os
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from platformdirs import user_data_path


@dataclass(frozen=True)
class Settings:
    home: Path  # saved models and the SQLite file
    database_url: str | None = field(repr=False)  # PostgreSQL; it may hold a password
    trusted_hosts: tuple[str, ...]  # the public names that the web app answers to


@cache
def _default_home() -> Path:
    return user_data_path("loanforest", appauthor=False)


def settings() -> Settings:
    home = os.environ.get("LOANFOREST_HOME")
    return Settings(
        home=Path(home).expanduser().absolute() if home else _default_home(),
        database_url=os.environ.get("DATABASE_URL") or None,
        trusted_hosts=tuple(os.environ.get("LOANFOREST_TRUSTED_HOSTS", "").lower().replace(",", " ").split()),
    )
