"""CSV that is safe to open in a spreadsheet."""

from typing import BinaryIO

import polars as pl

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def write_csv(frame: pl.DataFrame, file: BinaryIO) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which makes it stay text."""
    risky = [text.name for text in frame.select(pl.col(pl.String)) if text.str.contains(_FORMULA).any()]
    safe = frame.with_columns(pl.col(risky).str.replace(_FORMULA, "'${1}"))
    for number, part in enumerate(safe.iter_slices(200_000) if len(safe) else [safe]):
        file.write(part.write_csv(include_header=number == 0, float_precision=6).encode())
