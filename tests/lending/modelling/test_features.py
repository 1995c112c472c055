from datetime import date

import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction import DictVectorizer

from loanforest.lending.cashflows import amortization
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.modelling import features
from loanforest.lending.modelling.features import Encoder
from loanforest.lending.profile import Known, parse_profile

ODD = parse_profile("""[columns]
"a=b" = {}
"a" = { type = "category" }
"x=y" = { type = "category" }
flag = { type = "flag" }""")


def test_columnar_encoding_agrees_with_scikit_learns_own_fit_and_transform():
    random = np.random.default_rng(0)

    def records(n, words):
        return [
            {"a=b": random.normal(), "a": random.choice(words), "x=y": random.choice(["p=q", "r"]), "flag": i % 3 == 0}
            for i in range(n)
        ]

    known, asked = records(300, ["car", "house", "b=c"]), records(100, ["car", "never seen", "b=c"])
    del asked[0]["a"]
    oracle = DictVectorizer(sparse=False, dtype=np.float32).fit(known)
    encoder = Encoder.from_state(ODD, Encoder.fit(ODD, pl.DataFrame(known), list(ODD.columns)).to_state())
    assert sorted(encoder.names) == oracle.feature_names_ and encoder.features == list(ODD.columns)
    expected = oracle.transform(asked)[:, [oracle.vocabulary_[name] for name in encoder.names]]
    np.testing.assert_array_equal(encoder.transform(pl.DataFrame(asked)), expected)
    np.testing.assert_array_equal(encoder.vectorizer.transform(asked), expected)


def test_plain_values_are_encoded_as_a_frame_is(sample_loans):
    encoder = Encoder.fit(
        LENDING_CLUB, sample_loans, [*features.inputs(LENDING_CLUB, "quality", Known.PRICING), "issued"]
    )
    holes = [pl.when(pl.int_range(40) != i).then(name).alias(name) for i, name in enumerate(encoder.columns[:35])]
    for rows in (sample_loans.head(40).with_columns(holes), sample_loans.head(40).drop("rate", "purpose")):
        expected = encoder.transform(rows)
        np.testing.assert_allclose(encoder.encode(rows.to_dict(as_series=False)), expected, rtol=1e-6)
        np.testing.assert_allclose(np.vstack(list(map(encoder.encode, rows.to_dicts()))), expected, rtol=1e-6)


def test_each_moment_sees_only_what_is_known_by_then():
    def read(task, known):
        return set(features.columns_of(LENDING_CLUB, features.inputs(LENDING_CLUB, task, known)))

    assert "inquiries_6m" in read("grade", Known.CREDIT_REPORT) - read("grade", Known.APPLICATION)
    assert {"rate", "sub_grade"} <= read("quality", Known.PRICING) - read("quality", Known.CREDIT_REPORT)
    assert not read("quality", Known.PRICING) & {"zip", "state", "status", "total_payment", "recoveries"}
    assert "employment_years" not in read("approval", Known.CREDIT_REPORT)
    with pytest.raises(ValueError, match="never"):
        features.inputs(LENDING_CLUB, "quality", Known.OUTCOME)


def test_the_rate_is_never_known_before_pricing_whatever_the_profile_says():
    profile = parse_profile(
        '[columns]\nx = {}\nr = { role = "rate", known = "application" }\n[derived.y]\nvalue = "r * x"'
    )
    assert features.before_pricing(profile, "quality") == ["x"]


def test_values():
    given = {"credit_score": 744, "sub_grade": "B2", "amount": 6e3, "income": 6e4, "rate": 10.65, "term": 36}
    row = pl.DataFrame(given | {"issued": date(2011, 2, 1)})
    got = features.values(LENDING_CLUB, row, ["credit_score", "sub_grade", "payment_to_income", "credit_age"]).row(0)
    assert got == (740, 7, pytest.approx(12 * amortization.payment(6e3, 10.65, 36) / 6e4), None)
