"""What can be wrong with a file. `about` adds the file's name and makes a `UserError` of it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NoReturn, TypeVar

import numpy as np
import polars as pl

from loanforest.lending.errors import UserError

T = TypeVar("T")


class BadFile(Exception):
    """Completes the sentence "FILE: ...", with the cause and the remedy."""


class BadValue(Exception):
    """A cell that cannot be read. Whoever knows its line and column reports it."""

    def __init__(self, text: object, reason: str, key: str = "") -> None:
        super().__init__(reason)
        self.text = text
        self.reason = reason
        self.key = key  # of the profile, if an edit there may be the remedy; {} stands for the column's table


@dataclass(frozen=True)
class Limits:
    max_rows: int | None = None
    max_bytes: int | None = None  # once unpacked

    def check_rows(self, rows: int) -> None:
        if self.max_rows is not None and rows > self.max_rows:
            raise BadFile(f"it has more than the limit of {self.max_rows:,} rows. Split it into smaller files.")

    def check_bytes(self, size: int) -> None:
        if self.max_bytes is not None and size > self.max_bytes:
            limit = f"{self.max_bytes / 2**20:,.3g} MB"
            raise BadFile(f"it holds more than the limit of {limit} once unpacked. Use a smaller file.")


@contextmanager
def about(name: str) -> Iterator[None]:
    try:
        yield
    except BadFile as error:
        raise UserError(f"{name}: {error}") from error


def refuse_first(cells: pl.Series, bad: pl.Series | np.ndarray, reason: str, key: str = "") -> NoReturn:
    raise BadValue(cells.filter(pl.Series(bad))[0], reason, key)


def or_none(read: Callable[[str], T]) -> Callable[[str], T | None]:
    def lenient(text: str) -> T | None:
        try:
            return read(text)
        except BadValue:
            return None

    return lenient


def shown(cell: object) -> str:
    """A cell as it may appear in a message: short, quoted, and with control characters escaped."""
    text = str(cell)
    return repr(text if len(text) <= 40 else text[:40] + "…")


def shown_names(names: Sequence[str], limit: int = 20) -> str:
    """Headings or files' names as a message lists them."""
    listed = ", ".join(name if name.isprintable() else repr(name) for name in names[:limit])
    return listed + (f" and {len(names) - limit} more" if len(names) > limit else "")
