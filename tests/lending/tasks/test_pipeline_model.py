import numpy as np
import polars as pl
import pytest

from loanforest.lending import readers, tasks

TASKS = ["approval", "grade", "quality"]
ON_FORM = ["principal_eur", "term_months", "net_monthly_income", "bureau_score"]


@pytest.fixture(scope="module")
def loans(book_profile, book_file):
    return readers.read_for_scoring(book_profile, book_file).drop_nulls("risk_class")


@pytest.mark.parametrize("task", TASKS)
def test_plain_values_get_the_answer_that_a_frame_does(book_home, loans, task):
    model, some = tasks.current(task), loans.head(12)
    holes = some.with_columns(
        pl.when(pl.int_range(12) % 3 > 0).then(pl.col("risk_class", "interest_rate", "overdrafts_90d"))
    )
    for rows in (holes, some.select(ON_FORM)):
        for values, expected in zip(rows.to_dicts(), model.predict(rows).to_dicts(), strict=True):
            assert model.predict_one(values) == pytest.approx(expected)
    np.testing.assert_allclose(model.answers(some.to_dict(as_series=False)), model.predict(some)[:, -2], rtol=1e-5)


@pytest.mark.parametrize(("task", "worse"), [("approval", -1), ("grade", 1), ("quality", 1)])
def test_a_better_applicant_never_does_worse(book_home, loans, task, worse):
    model = tasks.current(task)
    sweeps = {
        "bureau_score": np.linspace(1000, 0, 200),
        "net_monthly_income": np.linspace(20000, 0, 200),
        "principal_eur": np.linspace(0, 60000, 200),
        "monthly_debt_payments": np.linspace(0, 3000, 200),
        "interest_rate": np.linspace(0, 30, 200),
        "risk_class": list(model.profile.grades),
    }
    for person in loans.head(6).to_dicts() + loans.head(6).select(ON_FORM).to_dicts():
        for name, values in sweeps.items():
            assert (worse * np.diff(model.answers(person | {name: values})) >= -1e-7).all(), name


def test_before_pricing_quality_answers_from_a_model_that_never_saw_grade_or_rate(book_home, loans):
    model = tasks.current("quality")
    priced, unpriced = model.pipelines
    assert {"risk_class", "interest_rate"} == set(priced.encoder.columns) - set(unpriced.encoder.columns)
    bare = model.predict(loans.drop("risk_class", "interest_rate"))[:, 0]
    np.testing.assert_allclose(bare, unpriced.predict(unpriced.encoder.transform(loans)))
    assert bare.mean() == pytest.approx(model.predict(loans)[:, 0].mean(), abs=0.005)


def test_contributions_are_signed_and_nothing_for_the_typical_loan(book_home):
    model = tasks.current("approval")
    typical = {name: value for name, value in model.typical.items() if name in model.columns}
    assert model.contributions(typical)["bureau_score"] == 0
    low, high = (
        model.contributions(typical | {"bureau_score": score}) for score in model.deciles["bureau_score"][[0, -1]]
    )
    assert low["bureau_score"] < -0.1 and high["bureau_score"] > 0
    assert "bureau_score" not in model.contributions({"principal_eur": 5000})


def test_a_score_below_a_cut_off_is_the_first_reason_although_most_applicants_miss_it(trained_home):
    rows = pl.DataFrame({"amount": [5000.0], "credit_score": [560], "dti": [10.0]})
    assert tasks.current("approval").reasons(rows)["reason_1"].item() == "Credit score: 560"
