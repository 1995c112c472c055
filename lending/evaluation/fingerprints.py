"""Telling the rows that a model learned from when they come back in a later file, from eight bytes a row.

A fingerprint covers the month and the most varied inputs, which never change, and not the id, which exports renumber.
"""

import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from loanforest.lending.evaluation.assessment import month_of
from loanforest.lending.profile import Profile

MAX_COLUMNS = 12
MIN_DISTINCT = 0.8  # with more repeats than this leaves, other rows would match by chance


@dataclass(frozen=True)
class Fingerprints:
    columns: list[str]
    dated: bool
    keys: np.ndarray

    @classmethod
    def of(cls, profile: Profile, rows: pl.DataFrame, inputs: list[str]) -> Self | None:
        """None if the rows are too alike to be told apart."""
        sample = rows.gather_every(1 + len(rows) // 5_000)
        varied = [name for name in inputs if name in rows.columns and rows.schema[name] != pl.Date]
        columns = sorted(varied, key=lambda name: -sample[name].n_unique())[:MAX_COLUMNS]
        dated = bool(month_of(profile, rows).count())
        for chosen in (columns, columns + [name for name in profile.names("id") if name in rows.columns]):
            keys = np.unique(_keys(profile, rows, chosen, dated))
            if len(keys) >= MIN_DISTINCT * len(rows):
                return cls(chosen, dated, keys)
        return None

    def seen(self, profile: Profile, rows: pl.DataFrame) -> np.ndarray | None:
        """None if the rows lack what it takes to tell."""
        if not set(self.columns) <= set(rows.columns) or (self.dated and not month_of(profile, rows).count()):
            return None
        return (
            pl.Series(_keys(profile, rows, self.columns, self.dated)).is_in(pl.Series(self.keys).implode()).to_numpy()
        )


def _keys(profile: Profile, rows: pl.DataFrame, columns: list[str], dated: bool) -> np.ndarray:
    """Our own hash, because polars' may change with its version."""
    keys = np.zeros(len(rows), np.uint64)
    for values in [*rows.select(columns), *[month_of(profile, rows)] * dated]:
        if values.dtype == pl.String:
            codes = {text: zlib.crc32(text.encode()) for text in values.drop_nulls().unique()}
            words = values.replace_strict(codes, default=0, return_dtype=pl.UInt32).to_numpy()
        else:
            words = (values.to_physical().cast(pl.Float32).fill_null(np.inf).to_numpy() + 0).view(np.uint32)
        keys = (keys ^ words) * np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    return keys
