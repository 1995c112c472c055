"""Settings, read from the environment at each call so that a long-lived process and a test see the same thing."""

import os
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from platformdirs import user_data_path


@dataclass(frozen=True)
class Settings:
    home: Path  # saved models and the SQLite file
    database_url: str | None = field(repr=False)  # PostgreSQL; it may hold a password
    trusted_hosts: tuple[str, ...]  # the public names that the web app answers to
    token: str | None = field(repr=False)  # opens the private pages and API beyond loopback


def settings() -> Settings:
    return _parse(
        os.environ.get("LOANFOREST_HOME"),
        os.environ.get("DATABASE_URL"),
        os.environ.get("LOANFOREST_TRUSTED_HOSTS"),
        os.environ.get("LOANFOREST_TOKEN"),
    )


@lru_cache(maxsize=1)  # every request asks
def _parse(home: str | None, database_url: str | None, trusted_hosts: str | None, token: str | None) -> Settings:
    return Settings(
        home=Path(home).expanduser().absolute() if home else user_data_path("loanforest", appauthor=False),
        database_url=database_url or None,
        trusted_hosts=tuple((trusted_hosts or "").lower().replace(",", " ").split()),
        token=token or None,
    )
