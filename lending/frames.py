"""Answers in the kind of frame that the question came in."""

import sys
from typing import Any

import polars as pl


def like(rows: object, answers: pl.DataFrame, attrs: dict[str, Any]) -> Any:
    """pandas is no dependency of ours: whoever passes one of its frames has imported it."""
    frame: Any = answers
    if (pandas := sys.modules.get("pandas")) and isinstance(rows, pandas.DataFrame):
        frame = pandas.DataFrame({column.name: column.to_numpy() for column in answers}, index=rows.index)
    frame.attrs = attrs
    return frame
