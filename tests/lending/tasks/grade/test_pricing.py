from datetime import date

import numpy as np
import polars as pl

from loanforest.lending.evaluation.assessment import TARGET
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.tasks.grade.pricing import Pricing

random = np.random.default_rng(0)


def test_a_past_shift_in_grading_widens_the_range_both_ways():
    predicted = random.uniform(10, 20, 3000)
    given = np.rint(predicted - 3 + random.normal(0, 1, 3000)).astype(int)
    loans = pl.DataFrame({TARGET: given, "rate": given / 2, "issued": date(2011, 1, 1)})
    assert np.ravel(Pricing.fit(LENDING_CLUB, predicted, loans).range(np.array([15.4]))).tolist() == [12, 15, 19]


def test_a_better_prediction_never_has_a_worse_range_or_rate():
    predicted = random.uniform(10, 14, 3000)
    given = np.rint(predicted + random.normal(0, np.where(predicted % 2 < 1, 0.2, 4))).clip(1, 35).astype(int)
    pricing = Pricing.fit(
        LENDING_CLUB, predicted, pl.DataFrame({TARGET: given, "rate": given + random.normal(0, 9, 3000)})
    )
    assert np.diff(pricing.range(np.linspace(1, 35, 500))).min() >= 0
    assert np.diff(pricing.rates).min() >= 0 and pricing.month is None
