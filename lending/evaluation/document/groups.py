"""Cutting rows into named groups: by period, by a column's values, or by bands of a number."""

import numpy as np
import polars as pl

from loanforest.lending.profile import Profile, Type
from loanforest.lending.reporting.money import money

MAX_CODES = 30
BLANK = "Not stated"
Groups = dict[str, np.ndarray]  # each group's row numbers


def _split(keys: pl.Series) -> dict[object, np.ndarray]:
    rows = keys.to_frame("key").with_row_index().group_by("key").agg("index").sort("key", nulls_last=True)
    return {key: index.to_numpy() for key, index in zip(rows["key"], rows["index"], strict=True)}


def by_period(month: pl.Series) -> Groups:
    """Months, quarters or years: the finest that gives at most twelve groups."""
    known = month.drop_nulls()
    every, pattern = next(
        (each for each in (("1mo", "%Y-%m"), ("1q", "%Y Q%q")) if known.dt.truncate(each[0]).n_unique() <= 12),
        ("1y", "%Y"),
    )
    found = _split(month.dt.truncate(every))
    names = pl.Series(list(found), dtype=pl.Date).dt.to_string(pattern)
    return {name: rows for name, rows in zip(names, found.values(), strict=True) if name}


def by_column(profile: Profile, values: pl.Series, bands: int = 4) -> Groups:
    """A group for each value, or bands of about equal size where the values are many numbers or dates."""
    numbers = values.cast(pl.Float64, strict=False) if values.dtype == pl.String else values
    is_text = numbers.null_count() > values.null_count()
    # Codes are no quantities. A category is banded only if it has as many short numbers as ages do.
    codes = values.dtype == pl.String and (values.n_unique() <= MAX_CODES or (values.str.len_chars() > 3).any())
    if is_text or codes or values.n_unique() <= 12:
        found = _split(values)
        if not is_text and values.dtype == pl.String:
            found = dict(sorted(found.items(), key=lambda item: float(item[0] or "inf")))  # type: ignore[arg-type]
        return {shown(profile, values.name, key): rows for key, rows in found.items()}
    line = numbers.to_physical().cast(pl.Float64)
    edges = np.unique(np.quantile(line.drop_nulls().to_numpy(), np.arange(1, bands) / bands, method="lower"))
    band = pl.Series(np.searchsorted(edges, line.to_numpy())).set(values.is_null(), None)
    named = {}
    for key, rows in _split(band).items():
        ends = (shown(profile, values.name, end) for end in (numbers[rows].min(), numbers[rows].max()))
        named[BLANK if key is None else " to ".join(dict.fromkeys(ends))] = rows
    return named


def shown(profile: Profile, name: str, value: object) -> str:
    column = profile.columns.get(name)
    if value is None:
        return BLANK
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if not isinstance(value, int | float):
        return str(value)
    if column and column.type is Type.MONEY:
        return money(value, profile.currency)
    return f"{value:,.6g}" + "%" * bool(column and column.type is Type.PERCENT)
