"""Derived inputs: working them out, and finding the direction that keeps their columns monotone.

A model that is monotone in income can still punish a higher income through `amount / income`, unless it is monotone in
that ratio too, and the right way round. So each derived input is swept along every directed column that it reads.
"""

import math
import sqlite3
import threading
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from loanforest.lending.cashflows import amortization
from loanforest.lending.profile import PAYMENT, Column, Profile, Variable

Values = Mapping[str, Any]  # by column: one value, or one for each row
PAYMENT_ROLES = ("amount", "rate", "term")
# A ratio jumps where its denominator is 0. To pass that, each column gets a floor at these quantiles in turn.
FLOOR_SHARES = (0, 0.001, 0.01, 0.05)
SWEPT_ROWS, SWEEP_STEPS = 48, 48
_SCALARS = (int, float, np.number, type(None))


class Monotone(NamedTuple):
    direction: int  # 1 if more is worse, -1 if better, 0 if it is free
    floors: dict[str, float]  # the least value of each column for which that holds


def direction(variable: Variable) -> int:
    """As declared: 1 if more is worse, -1 if better, else 0. A later grade is always worse."""
    if isinstance(variable, Column) and variable.role == "grade":
        return 1
    return {"worse": 1, "better": -1, None: 0}[variable.more_is]


@lru_cache(maxsize=4096)
def reads(profile: Profile, name: str) -> list[str]:
    """The columns from which a derived input is made."""
    roots = _parsed(profile.derived[name].value)[1]
    columns = (profile.names(*PAYMENT_ROLES) if root == PAYMENT else [root] for root in roots)
    return list(dict.fromkeys(column for each in columns for column in each))


def of_frame(profile: Profile, name: str, frame: pl.DataFrame, floors: Mapping[str, float]) -> pl.Series:
    """Null where the result is not a finite number."""

    def prepared(column: Column) -> pl.Expr:
        value = pl.col(column.name).cast(pl.Float64 if column.is_number else column.dtype)
        value = value // column.band * column.band if column.band else value
        return value.clip(lower_bound=floors[column.name]) if column.name in floors else value

    sql = profile.derived[name].value
    frame = frame.select(prepared(profile.columns[column]) for column in reads(profile, name))
    if PAYMENT in _parsed(sql)[1]:
        payment = amortization.payment(*(frame[each].to_numpy() for each in profile.names(*PAYMENT_ROLES)))
        frame = frame.with_columns(pl.Series(PAYMENT, payment, nan_to_null=True))
    return frame.select(_parsed(sql)[0].alias(name)).to_series()


def of_values(profile: Profile, name: str, values: Values, floors: Mapping[str, float]) -> Any:
    """The same from plain values, with NaN for null, in a fraction of the time."""
    sql, bands = _plan(profile, name)
    if bands is None:
        return of_frame(profile, name, _frame({each: values[each] for each in reads(profile, name)}), floors).to_numpy()
    row: dict[str, Any] = {}
    for column, band in bands.items():
        value, floor = values[column], floors.get(column, -math.inf)
        if isinstance(value, _SCALARS):
            number = math.nan if value is None else float(value)
            row[column] = max(number // band * band if band else number, floor)
        else:
            value = np.asarray(value, np.float64)
            row[column] = np.maximum(value // band * band if band else value, floor)
    if PAYMENT in _parsed(sql)[1]:
        row[PAYMENT] = np.asarray(amortization.payment(*(row[each] for each in profile.names(*PAYMENT_ROLES))))[()]
    return compile_sql(sql)(row)


@lru_cache(maxsize=4096)
def _plan(profile: Profile, name: str) -> tuple[str, dict[str, float | None] | None]:
    """The expression, and each column's band if all are numbers."""
    columns = [profile.columns[column] for column in reads(profile, name)]
    numeric = all(column.is_number for column in columns)
    return profile.derived[name].value, {column.name: column.band for column in columns} if numeric else None


@lru_cache(maxsize=1024)
def compile_sql(sql: str) -> Callable[[Values], Any]:
    """A function from values to the expression's value, which is NaN where it is null or not finite.

    A polars query costs more than the rest of an API call. So SQLite works out a single row of numbers, if it knows the
    expression and agrees with polars on some trial rows.
    """
    expression, names = _parsed(sql)
    query = f"SELECT {sql} FROM (SELECT {', '.join('? AS ' + _quoted(name) for name in names)})"
    local = threading.local()

    def in_sqlite(row: list[Any]) -> float:
        if not hasattr(local, "database"):
            local.database = sqlite3.connect(":memory:")
        (found,) = local.database.execute(query, [None if value is None else float(value) for value in row]).fetchone()
        return float(found) if found is not None and math.isfinite(found) else math.nan

    trials = np.random.default_rng(0).choice([np.nan, 0, -3.5, 0.25, 1, 2.5, 77.7, 1234.5, 1e6], (200, len(names)))
    try:
        expected = pl.from_numpy(trials, names, orient="row").fill_nan(None).select(expression).to_series().to_numpy()
        agrees = np.allclose([in_sqlite(row) for row in trials.tolist()], expected, rtol=1e-12, equal_nan=True)
    except (sqlite3.Error, pl.exceptions.PolarsError, TypeError):
        agrees = False

    def evaluate(values: Values) -> Any:
        row = [values[name] for name in names]
        is_one = all(isinstance(value, _SCALARS) for value in row)
        if agrees and is_one:
            return in_sqlite(row)
        if all(np.asarray(value).dtype.kind in "iuf" or value is None for value in row):
            arrays = np.broadcast_arrays(*(np.atleast_1d(np.asarray(value, np.float64)) for value in row))
            frame = pl.DataFrame([pl.Series(*each, nan_to_null=True) for each in zip(names, arrays, strict=True)])
        else:
            frame = _frame(dict(zip(names, row, strict=True)))
        found = frame.select(expression).to_series().to_numpy()
        return float(found[0]) if is_one else found

    return evaluate


def monotone(profile: Profile, name: str, frame: pl.DataFrame) -> Monotone | None:
    """How a model must treat a derived input, or None if no direction would keep to all that the profile declares."""
    columns = [profile.columns[column] for column in reads(profile, name)]
    declared, directed = direction(profile.derived[name]), [column for column in columns if direction(column)]
    rows = frame.select(column.name for column in columns)
    rows = rows.filter(of_frame(profile, name, rows, {}).is_not_null())
    if not directed or rows.is_empty():
        return Monotone(declared, {})
    for share in FLOOR_SHARES:
        lowest = {column.name: rows[column.name].quantile(share, "higher") for column in columns if column.is_number}
        floors = {column: float(value) for column, value in lowest.items() if value is not None}
        needed = {declared}.union(*(_sweep(profile, name, rows, column, floors) for column in directed)) - {0}
        if len(needed) < 2:
            return Monotone(sum(needed), floors)
    return None


def _sweep(profile: Profile, name: str, rows: pl.DataFrame, column: Column, floors: dict[str, float]) -> set[int]:
    """The ways in which a derived input moves as one column gets worse: 1 for up and -1 for down."""
    steps = _steps(profile, column, rows[column.name])
    sample = rows.gather_every(-(-len(rows) // SWEPT_ROWS))
    extremes = [
        sample.head(4).with_columns(pl.lit(rows[each].min()).cast(rows[each].dtype).alias(each)) for each in floors
    ]
    grid = pl.concat([sample, *extremes]).drop(column.name).with_columns(pl.lit(0).alias(PAYMENT))
    grid = grid.join(steps.to_frame(), how="cross", maintain_order="left_right")
    swept = of_frame(profile, name, grid, floors).to_numpy().reshape(-1, len(steps))
    unknown = np.isnan(swept)
    if (unknown.any(axis=1) & ~unknown.all(axis=1)).any():
        return {-1, 1}
    moves = np.diff(swept) * direction(column)
    noise = 1e-12 * abs(swept[:, 1:])
    return {sign for sign in (-1, 1) if (sign * moves > noise).any()}


def _steps(profile: Profile, column: Column, seen: pl.Series) -> pl.Series:
    """Rising values: dense where the data is, and on to far beyond it."""
    if not column.is_number:
        return pl.Series(column.name, profile.grades if column.role == "grade" else [False, True])
    known = np.append(seen.drop_nulls().cast(pl.Float64).to_numpy(), 0)
    levels = np.linspace(0, 1, SWEEP_STEPS)
    steps = [np.quantile(known, levels), known.min() + levels * np.ptp(known), known.max() * np.array([0, 2, 10])]
    return pl.Series(column.name, np.unique(np.concatenate(steps)))


@lru_cache(maxsize=1024)
def _parsed(sql: str) -> tuple[pl.Expr, list[str]]:
    value = pl.sql_expr(sql).cast(pl.Float64)
    return pl.when(value.is_finite()).then(value), list(dict.fromkeys(value.meta.root_names()))


def _frame(values: Values) -> pl.DataFrame:
    many = {name: value for name, value in values.items() if np.ndim(value)}
    frame = pl.DataFrame(many, nan_to_null=True, strict=False)
    single = [pl.lit(value).alias(name) for name, value in values.items() if name not in many]
    frame = frame.with_columns(single) if many else pl.select(single)
    return frame.with_columns(pl.selectors.numeric().cast(pl.Float64))


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
