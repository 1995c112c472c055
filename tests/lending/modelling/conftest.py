"""A made-up book whose true risk is known, and a blend fitted on it."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from loanforest.lending.modelling import features, fitting
from loanforest.lending.modelling.features import Encoder
from loanforest.lending.modelling.pipeline import Pipeline
from loanforest.lending.profile import parse_profile

PROFILE = parse_profile("""
currency = "EUR"
[columns]
score = { more_is = "better", label = "Bureau score" }
income = { type = "money", more_is = "better" }
amount = { type = "money", more_is = "worse" }
dti = { type = "percent", more_is = "worse" }
late = { type = "count", more_is = "worse", label = "Late payments" }
job = { type = "count" }
savings = {}
purpose = { type = "category" }
[derived.ratio]
value = "amount / income"
""")


def make_rows(n, seed):
    """Low debt goes with risk, against its direction. A blank job is risky, and blank savings are safe."""
    random = np.random.default_rng(seed)
    standing = random.normal(size=n)
    rows = pl.DataFrame(
        {
            "score": np.rint(700 + 40 * standing + 15 * random.normal(size=n)),
            "income": np.rint(np.exp(random.normal(10.5 + 0.2 * standing, 0.4))),
            "amount": np.rint(random.uniform(1000, 30000, n)),
            "dti": random.uniform(0, 40, n).round(1),
            "late": random.poisson(np.exp(-0.5 - 0.6 * standing)),
            "job": np.where(random.random(n) < 0.08, np.nan, random.integers(0, 11, n)),
            "savings": np.where(random.random(n) < 0.08, np.nan, random.normal(size=n)),
            "purpose": random.choice(["car", "home", "business"], n, p=[0.5, 0.35, 0.15]),
        },
        nan_to_null=True,
    )
    c = pl.col
    risk = (
        -2.6 - (c("score") - 700) / 45 + 0.3 * c("late") + 1.5 * c("amount") / c("income") + (c("dti") - 15).abs() / 25
    )
    risk += 0.9 * (c("purpose") == "business") + c("job").is_null() - c("savings").is_null()
    chance = expit(rows.select(risk).to_series().to_numpy())
    return rows.with_columns(chance=chance, bad=random.random(n) < chance)


@pytest.fixture(scope="session")
def new_rows():
    return make_rows(8000, 1)


@pytest.fixture(scope="session")
def training_rows():
    return make_rows(8000, 0)


@pytest.fixture(scope="session")
def cross_validate(training_rows):
    def run(kind="blend", rows=training_rows):
        encoder = Encoder.fit(PROFILE, rows, features.before_pricing(PROFILE, "quality"))
        problem = fitting.Problem("", encoder, "bad", "logit", 1, lambda rows: (rows, np.ones(len(rows))))
        return fitting.cross_validate(problem, rows, kind, "own")

    return run


@pytest.fixture(scope="session", params=["blend", "forest"])
def pipeline(request, cross_validate):
    """As it is after saving and opening."""
    return Pipeline.from_state(PROFILE, cross_validate(request.param).pipeline.to_state())
