"""How much each input matters, and how far it has drifted."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.modelling import features
from loanforest.lending.reporting.reports import Measured, drift_level


def ranked(names: Iterable[str], values: Iterable[float]) -> list[Measured]:
    found = [
        Measured(feature=n, label=features.label(LENDING_CLUB, n), value=float(v))
        for n, v in zip(names, values, strict=True)
    ]
    return sorted(found, key=lambda item: -item["value"])


def importances(names: Iterable[str], values: np.ndarray) -> list[Measured]:
    values = np.maximum(values, 0)
    return ranked(names, values / (values.sum() or 1))


def drift(earlier: pl.DataFrame, later: pl.DataFrame, names: Sequence[str]) -> list[Measured]:
    names = [name for name in names if name != "issued"]  # which differs by construction
    pairs = zip(features.values(LENDING_CLUB, earlier, names), features.values(LENDING_CLUB, later, names), strict=True)
    return ranked(names, (stability_index(before, after) for before, after in pairs))


def stability_index(before: pl.Series, after: pl.Series) -> float:
    """PSI over the earlier deciles, or over the categories. Unknown values are a group of their own."""
    both = pl.concat([before, after])
    if both.dtype == pl.String:
        groups = both.rank("dense").fill_null(0).to_numpy().astype(np.intp)
    else:
        known = before.drop_nulls().to_numpy()
        edges = np.unique(np.quantile(known, np.linspace(0.1, 0.9, 9))) if len(known) else np.empty(0)
        groups = np.where(both.is_null(), 0, 1 + np.searchsorted(edges, both.to_numpy()))
    counts = [np.bincount(part, minlength=groups.max() + 1) + 0.5 for part in np.split(groups, [len(before)])]
    p, q = (count / count.sum() for count in counts)
    return float((p - q) @ np.log(p / q))


def drift_verdict(drifts: list[Measured]) -> str:
    moved = {
        level: ", ".join(item["label"].lower() for item in drifts if drift_level(item["value"]) == level)
        for level in ("shifted", "shifting")
    }
    if moved["shifted"]:
        return f"Some inputs shifted markedly in the held-out months ({moved['shifted']}), so retrain often."
    if moved["shifting"]:
        return f"Some inputs had begun to shift in the held-out months ({moved['shifting']}); keep an eye on them."
    return "The inputs were stable between the fitted and the held-out months."


def missing_columns(names: Iterable[str], kept: Iterable[str]) -> list[str]:
    """The columns behind the features that a task asked for and the data could not give."""
    have = set(features.columns_of(LENDING_CLUB, kept))
    return [column for column in features.columns_of(LENDING_CLUB, names) if column not in have]
