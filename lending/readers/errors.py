"""What can be wrong with a file. `open_file` adds the file's name and turns these into a `UserError`."""

from typing import NoReturn

import polars as pl


class BadFile(Exception):
    """Completes the sentence "FILE: ...", with the cause and the remedy."""


class BadValue(Exception):
    """A cell that cannot be read. Whoever knows its line and column reports it."""

    def __init__(self, text: str, reason: str) -> None:
        super().__init__(reason)
        self.text = text
        self.reason = reason


def refuse_first(cells: pl.Series, bad: pl.Series, reason: str) -> NoReturn:
    raise BadValue(cells.filter(bad)[0], reason)


def shown(text: str) -> str:
    """A cell as it may appear in a message: short, quoted, and with control characters escaped."""
    return repr(text if len(text) <= 40 else text[:40] + "…")


def megabytes(size: int) -> str:
    return f"{size / 2**20:,.3g} MB"
