import numpy as np
import polars as pl
import pytest

from loanforest.lending.modelling import derived
from loanforest.lending.modelling.features import Encoder
from loanforest.lending.profile import parse_profile

random = np.random.default_rng(0)
ROWS = pl.DataFrame(
    {"amount": random.uniform(1, 50, 3000), "income": random.uniform(5, 90, 3000), "age": random.uniform(1, 9, 3000)}
).with_columns(income=pl.int_range(3000).replace_strict({0: 0.0, 1: -20.0}, default=pl.col("income")))


def encoder(sql, more_is=None):
    profile = parse_profile(f"""
        [columns]
        amount = {{ more_is = "worse" }}
        income = {{ more_is = "better" }}
        age = {{}}
        [derived.made]
        value = "{sql}"
        {f'more_is = "{more_is}"' if more_is else ""}""")
    return Encoder.fit(profile, ROWS, ["made", "age"])


@pytest.mark.parametrize(
    ("sql", "declared", "direction"),
    [
        ("amount / income", None, 1),
        ("amount / NULLIF(income, 0)", "worse", 1),
        ("income - amount", None, -1),
        ("income / age", None, -1),
        ("age * age", None, 0),
        ("age * age", "better", -1),
    ],
)
def test_a_derived_input_takes_the_direction_of_its_columns(sql, declared, direction):
    assert encoder(sql, declared).directions.tolist() == [direction, 0]


@pytest.mark.parametrize(
    ("sql", "declared"),
    [
        ("amount / income", "better"),
        ("amount * income", None),
        ("ABS(income - 40)", "worse"),
        ("amount * (age - 5)", None),
    ],
)
def test_one_that_would_break_a_direction_is_left_out_and_named(sql, declared):
    found = encoder(sql, declared)
    assert found.features == ["age"] and "direction" in found.left_out["made"]


def test_no_income_or_less_never_gives_a_better_ratio():
    incomes = [-50, -1, 0, 1e-9, 1, 6, 50, 1e9]
    ratios = encoder("amount / income").encode({"amount": 10, "income": incomes, "age": 1})[:, 0]
    assert (np.diff(ratios) <= 0).all() and ratios[0] > ratios[-2] == pytest.approx(0.2)


@pytest.mark.parametrize(
    "sql",
    [
        "a / b",
        "a / NULLIF(12 * b, 0)",
        "CASE WHEN b < 1 THEN 1 ELSE -b END + a",
        "GREATEST(a, b)",
        "a % b",
        "a > b",
        "LN(a) + b",
    ],
)
def test_one_row_is_worked_out_as_polars_does(sql):
    rows = pl.DataFrame({"a": [7.5, 0, None, 3, -2], "b": [2, 0, 1, None, 0.5]}, strict=False)
    expected = rows.select(pl.sql_expr(sql).cast(pl.Float64)).to_series().to_numpy().copy()
    expected[np.isinf(expected)] = np.nan
    np.testing.assert_allclose([derived.compile_sql(sql)(row) for row in rows.to_dicts()], expected)
    np.testing.assert_allclose(derived.compile_sql(sql)({name: rows[name].to_numpy() for name in "ab"}), expected)
