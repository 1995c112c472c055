"""How far inputs and scores have moved from those that a model learned from: the population stability index (PSI)."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from loanforest.lending.evaluation.importance import ranked
from loanforest.lending.modelling import features
from loanforest.lending.profile import Profile
from loanforest.lending.reporting.reports import Measured, drift_level

MAX_ROWS = 200_000  # more would not move a decile
COMMON = 0.05  # a value that this share of the rows have is a group of its own


@dataclass(frozen=True)
class Reference:
    """One column's distribution: deciles or categories. Blanks are the first group, and new categories the last."""

    edges: list[float] | None
    categories: list[str] | None
    counts: list[int]

    @classmethod
    def of(cls, values: pl.Series) -> Self:
        if values.dtype == pl.String:
            groups = cls(None, values.drop_nulls().unique().sort().to_list(), [])
        else:
            known = np.sort(values.gather_every(1 + len(values) // MAX_ROWS).drop_nulls().to_numpy().astype(np.float64))
            edges = np.unique(np.quantile(known, np.linspace(0.1, 0.9, 9), method="lower")) if len(known) else known
            # Without the edge just below it, a column that is nearly all one value would have a single group.
            common = edges[
                np.searchsorted(known, edges, "right") - np.searchsorted(known, edges) >= COMMON * len(known)
            ]
            groups = cls(np.union1d(edges, np.nextafter(common, -np.inf)).tolist(), None, [])
        return cls(groups.edges, groups.categories, groups.count(values).tolist())

    def groups(self, values: pl.Series) -> np.ndarray:
        if self.categories is not None:
            size = len(self.categories)
            groups = values.cast(pl.Enum(self.categories), strict=False).to_physical().cast(pl.Int64).fill_null(size)
        else:
            groups = pl.Series(np.searchsorted(self.edges or [], values.cast(pl.Float64).to_numpy()))
        return (groups.to_numpy() + 1) * values.is_not_null().to_numpy()

    def count(self, values: pl.Series) -> np.ndarray:
        return np.bincount(self.groups(values), minlength=len(self.categories or self.edges or []) + 2)

    def psi(self, values: pl.Series) -> float:
        counts = np.array([self.counts, self.count(values)], dtype=np.float64)
        counts = np.maximum(counts[:, counts.any(axis=0)], 0.5)  # half a row keeps the logarithm finite
        before, after = counts / counts.sum(axis=1, keepdims=True)
        return float((before - after) @ np.log(before / after))

    def noise(self, rows: int) -> float:
        """The PSI that chance alone exceeds one time in a hundred: a scaled chi-square, by Wilson and Hilferty."""
        freedom = max(sum(count > 0 for count in self.counts) - 1, 1)
        chi_square = freedom * (1 - 2 / (9 * freedom) + 2.326 * np.sqrt(2 / (9 * freedom))) ** 3
        return float(chi_square * (1 / rows + 1 / sum(self.counts)))


def references(profile: Profile, rows: pl.DataFrame, names: Iterable[str]) -> dict[str, Reference]:
    """For each feature but the month, which moves by construction."""
    dates = [name for name, column in profile.columns.items() if column.is_date]
    values = features.values(profile, rows, [name for name in names if name not in dates])
    return {column.name: Reference.of(column) for column in values}


def measure(profile: Profile, before: Mapping[str, Reference], rows: pl.DataFrame) -> list[Measured]:
    return ranked(
        profile, before, (before[column.name].psi(column) for column in features.values(profile, rows, before))
    )


def verdict(drifts: list[Measured]) -> str:
    moved = {
        level: ", ".join(item["label"] for item in drifts if drift_level(item["value"]) == level)
        for level in ("shifted", "shifting")
    }
    if moved["shifted"]:
        return f"Some inputs shifted markedly in the held-out months ({moved['shifted']}), so retrain often."
    if moved["shifting"]:
        return f"Some inputs had begun to shift in the held-out months ({moved['shifting']}); keep an eye on them."
    return "The inputs were stable between the fitted and the held-out months." if drifts else ""
