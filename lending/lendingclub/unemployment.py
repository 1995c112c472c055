"""The unemployment rate of the borrower's state, as last published when the loan was issued, if any are loaded."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from loanforest.lending import months, store
from loanforest.lending.profile import Profile

FEATURE = "state_unemployment"
PUBLICATION_LAG = 3  # a month's figures come out late in the next month, and January's only in March
_STALE_AFTER = 12
_SCHEMA = pl.Schema({"state": pl.String, "published": pl.Int32, FEATURE: pl.Float32})


@dataclass(frozen=True)
class Unemployment:
    """It is saved with the model, so scoring needs no database."""

    rates: pl.DataFrame

    @classmethod
    def read(cls, profile: Profile, first_month: int, as_of: int | None = None) -> Self:
        return cls.of(store.unemployment(), first_month, as_of) if profile.built_in else cls(_SCHEMA.to_frame())

    @classmethod
    def of(cls, table: pl.DataFrame, first_month: int, as_of: int | None = None) -> Self:
        published = months.number("month") + PUBLICATION_LAG
        rates = table.select("state", published=published, **{FEATURE: pl.col("rate")}).cast(_SCHEMA).drop_nulls()
        wanted = pl.col("published").is_between(first_month - _STALE_AFTER, 10**6 if as_of is None else as_of + 1)
        return cls(rates.filter(wanted).sort("published", "state"))

    def add_to(self, profile: Profile, loans: pl.DataFrame) -> pl.DataFrame:
        """Unchanged if there are no rates, or the loans do not say where and when they were made."""
        if self.rates.is_empty() or not set(profile.names("region", "issued")) <= set(loans.columns):
            return loans
        keys = loans.select(state=profile.role("region"), published=months.number(profile.role("issued")))
        wanted = keys.unique().drop_nulls().sort("published")
        found = wanted.join_asof(self.rates, on="published", by="state", tolerance=_STALE_AFTER, check_sortedness=False)
        return loans.with_columns(keys.join(found, ["state", "published"], "left", maintain_order="left")[FEATURE])

    def to_state(self) -> dict[str, Any]:
        return {c.name: np.array(c.to_list(), str) if c.name == "state" else c.to_numpy() for c in self.rates}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(pl.DataFrame(state, schema=_SCHEMA))
