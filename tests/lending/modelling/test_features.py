import numpy as np
import polars as pl
import pytest

from loanforest.lending.cashflows import amortization
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.modelling import features
from loanforest.lending.modelling.features import Encoder
from loanforest.lending.profile import Known


def test_columnar_encoding_agrees_with_the_vectorizer(sample_loans):
    fitted = Encoder.fit(LENDING_CLUB, sample_loans, features.inputs(LENDING_CLUB, "quality", Known.PRICING))
    encoder = Encoder.from_state(LENDING_CLUB, fitted.to_state())
    rows = sample_loans.head(300).with_columns(
        purpose=pl.when(pl.int_range(300) % 7 == 0).then(pl.lit("never_seen")).otherwise("purpose"),
        home_ownership=pl.when(pl.int_range(300) % 5 > 0).then("home_ownership"),
    )
    dicts = [
        {
            k: np.nan if v is None else v
            for k, v in row.items()
            if v is not None or not features.is_category(LENDING_CLUB, k)
        }
        for row in features.values(LENDING_CLUB, rows, encoder.features).iter_rows(named=True)
    ]
    for vectorizer in (fitted.vectorizer, encoder.vectorizer):
        np.testing.assert_array_equal(encoder.transform(rows), vectorizer.transform(dicts))


@pytest.mark.parametrize("moment", [Known.APPLICATION, Known.CREDIT_REPORT, Known.PRICING])
def test_features_use_nothing_known_later(moment):
    columns = set(features.columns_of(LENDING_CLUB, features.inputs(LENDING_CLUB, "quality", moment))) - {"issued"}
    assert max(LENDING_CLUB.columns[name].known.rank for name in columns) == moment.rank
    assert not columns & {"zip", "state"}


def test_outcomes_cannot_be_asked_for():
    with pytest.raises(ValueError, match="never"):
        features.inputs(LENDING_CLUB, "quality", Known.OUTCOME)


def test_derived_values():
    row = pl.DataFrame(
        {"credit_score": 744, "sub_grade": "B2", "amount": 6e3, "income": 6e4, "rate": 10.65, "term": 36}
    )
    got = features.values(LENDING_CLUB, row, ["credit_score", "sub_grade", "payment_to_income", "credit_age"]).row(0)
    assert got == (740, 7, pytest.approx(12 * amortization.payment(6e3, 10.65, 36) / 6e4), None)
