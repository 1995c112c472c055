"""Columns of words and dates, whose few distinct texts are each read once, however many batches hold them."""

from collections.abc import Callable

import polars as pl

from loanforest.lending.readers.cells import is_blank
from loanforest.lending.readers.errors import refuse_first

LONGEST_CELL = 200


class Glossary:
    def __init__(self, read: Callable[[str], object], dtype: pl.DataType, given: dict[str, str] | None = None) -> None:
        """`given` holds the texts that `read` is not asked about."""
        given = given or {}
        self._read = read
        self._texts, self._values = pl.Enum(list(given)), pl.Series(list(given.values()), dtype=dtype)

    def look_up(self, cells: pl.Series) -> pl.Series:
        known = cells.cast(self._texts, strict=False)
        if known.null_count() > cells.null_count():
            self._learn(cells.filter(known.is_null()).drop_nulls().unique(maintain_order=True))
            known = cells.cast(self._texts)
        return self._values.gather(known.to_physical())

    def _learn(self, texts: pl.Series) -> None:
        if (overlong := texts.str.len_bytes() > LONGEST_CELL).any():
            refuse_first(texts, overlong, "is too long for this column. Correct it or leave the cell empty.")
        values = pl.Series([None if is_blank(text) else self._read(text) for text in texts], dtype=self._values.dtype)
        self._texts = pl.Enum(pl.concat([self._texts.categories, texts]))
        self._values = pl.concat([self._values, values], rechunk=True)
