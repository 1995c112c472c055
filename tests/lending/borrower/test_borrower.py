"""The answers must make sense to a real person, with the starter models and with a lender's own."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loanforest.lending import tasks
from loanforest.lending.borrower import Answer, Applicant, NoEstimate, answer, current_estimator, verdict
from loanforest.lending.borrower.price import annual_percentage_rate
from loanforest.lending.errors import NoModel

STRONG = {"amount": 10_000, "term": 36, "income": 60_000, "debt": 500, "credit_score": 740}
IN_BOOK = {
    "principal_eur": 9_000,
    "term_months": 36,
    "purpose": "Car",
    "net_monthly_income": 2_600,
    "monthly_debt_payments": 600,
    "housing": "Tenant",
    "years_employed": 4,
    "bureau_score": 600,
}
applicants = st.fixed_dictionaries(
    {
        "amount": st.integers(1000, 30_000),
        "term": st.sampled_from([36, 60]),
        "income": st.integers(70_000, 200_000),
        "debt": st.integers(0, 3000),
        "credit_score": st.integers(450, 850),
    }
)


def ask(base=STRONG, **changes):
    return answer(current_estimator(), Applicant(base | changes))


def chance(**changes):
    return ask(**changes).chance.probability


def test_the_strong_applicant_and_one_change_at_a_time():
    assert 0.40 < chance() < 0.75
    assert abs(chance(amount=10250) - chance()) < 0.03
    assert abs(chance(amount=9750) - chance()) < 0.03
    assert chance(credit_score=600) < 0.02
    assert chance(debt=2250) < 0.02


def assert_never_worse(answers):
    """For applicants in order from worst to best. Whoever is better than one who got a figure gets one too."""
    chances = [each.chance.probability if isinstance(each, Answer) and each.chance else -1 for each in answers]
    priced = [each.price.likely.rate if isinstance(each, Answer) and each.price else 1000 for each in answers]
    # A very low chance is still shown beyond the range seen, where a slightly better one may be withheld.
    assert np.diff([value for value in chances if value >= 0]).min(initial=0) >= -1e-9
    assert np.diff(priced).max() <= 0
    assert isinstance(answers[-1], Answer)


SWEEPS = {
    "credit_score": np.arange(560, 851, 5),
    "income": np.geomspace(15_000, 2_000_000, 60).round(),
    "debt": np.arange(1800, -1, -30),
    "amount": np.arange(35_000, 999, -500),
}


@pytest.mark.parametrize("name", SWEEPS)
@pytest.mark.parametrize(
    "base",
    [STRONG, STRONG | {"income": 30_000, "credit_score": 700}, STRONG | {"amount": 24_000, "term": 60, "debt": 1200}],
    ids=["strong", "modest", "stretched"],
)
def test_with_the_starters_a_better_applicant_never_does_worse(base, name):
    assert_never_worse([ask(base, **{name: value}) for value in SWEEPS[name].tolist()])


BOOK_SWEEPS = {
    "bureau_score": np.arange(400, 1001, 10),
    "net_monthly_income": np.geomspace(900, 50_000, 60).round(),
    "monthly_debt_payments": np.arange(1800, -1, -30),
    "years_employed": np.arange(0, 50),
    "principal_eur": np.arange(30_000, 1999, -500),
}


@pytest.mark.parametrize("name", BOOK_SWEEPS)
@pytest.mark.parametrize("lacking", [None, "approval"])
def test_with_a_trained_book_a_better_applicant_never_does_worse(book_home, lacking, name):
    (book_home / "models" / f"{lacking}.pkl").unlink(missing_ok=True)
    answers = [ask(IN_BOOK, **{name: value}) for value in BOOK_SWEEPS[name].tolist()]
    assert_never_worse(answers)
    assert len({each.chance.probability for each in answers if isinstance(each, Answer)}) > 1


@given(applicants)
def test_the_form_and_a_scored_file_agree(values):
    row = pl.DataFrame([values]).with_columns(dti=1200 * pl.col("debt") / pl.col("income")).drop("debt")
    found = ask(values)
    assert found.chance.probability == pytest.approx(tasks.score("approval", row)["probability"][0], abs=1e-6)
    if found.price:
        assert found.price.likely.grade == tasks.score("grade", row)["sub_grade"][0]


@given(applicants)
def test_each_step_is_an_improvement_and_gives_the_chance_that_it_promises(values):
    found = ask(values)
    for step in found.steps:
        assert step.merit > found.chance.probability
        assert chance(**values | step.changes) == pytest.approx(step.merit, abs=1e-6)
        for name, figure in step.changes.items():
            assert figure > values[name] if name == "credit_score" else figure < values[name]
            assert f"{figure:,.0f}" in step.text and name != "income"
    grid = found.grid
    own = grid.chances[grid.rows.index(values["credit_score"])][grid.columns.index(values["amount"])]
    assert own == pytest.approx(found.chance.probability, abs=1e-5)


@given(applicants)
def test_reasons_are_the_three_inputs_and_keep_to_their_directions(values):
    reasons, typical = ask(values).reasons, tasks.current("approval").typical
    better = {
        "amount": values["amount"] < typical["amount"],
        "credit_score": values["credit_score"] > typical["credit_score"],
        "dti": 1200 * values["debt"] / values["income"] < typical["dti"],
    }
    assert len(reasons) <= 3 and (reasons or abs(values["credit_score"] - typical["credit_score"]) < 30)
    assert all(reason.helps == better[reason.name] for reason in reasons)


def test_two_obstacles_get_a_joint_step_in_which_neither_change_could_be_smaller():
    values = STRONG | {"amount": 15_000, "income": 48_000, "debt": 1_600, "credit_score": 640}
    step = ask(values).steps[0]
    assert step.changes.keys() == {"credit_score", "debt"}
    for name, back in (("credit_score", -5), ("debt", 50)):
        assert chance(**values | step.changes | {name: step.changes[name] + back}) < step.merit


def test_the_price_is_an_ordered_range_that_pays_off_the_loan():
    price = ask(credit_score=700).price
    assert price.best.rate < price.likely.rate < price.worst.rate
    owed = 10_000
    for _ in range(36):
        owed = owed * (1 + price.likely.rate / 1200) - price.likely.monthly_payment
    assert owed == pytest.approx(0, abs=0.5)
    assert price.likely.total_interest == pytest.approx(36 * price.likely.monthly_payment - 10_000, abs=0.2)
    assert ask(credit_score=700, term=60).price.likely.rate > price.likely.rate


@pytest.mark.parametrize(("rate", "term", "fee"), [(10, 36, 0.05), (0, 12, 0.02), (400, 1, 0.3), (4, 480, 0.001)])
def test_at_the_apr_the_payments_are_worth_what_the_borrower_gets(rate, term, fee):
    months = np.arange(1, term + 1)
    payment = 1 / ((1 + rate / 1200) ** -months).sum()
    apr = annual_percentage_rate(rate, term, fee)
    assert (payment * (1 + apr / 1200) ** -months).sum() == pytest.approx(1 - fee, abs=1e-4)


@pytest.mark.parametrize("change", [{"credit_score": 830}, {"credit_score": 850}, {"debt": 1500}, {"income": 9e7}])
def test_the_best_applicants_and_debt_of_exactly_30_percent_get_a_rate(change):
    assert ask(**change).price.likely.rate


def test_no_guess_outside_what_was_seen():
    found = ask(amount=80_000, income=400_000)
    assert "$35,000" in found.causes[0] and found.nearest_amount == 35_000 and not found.too_large
    assert "Credit score: the model has seen next to no loans outside 660" in ask(credit_score=600).price_note


@pytest.mark.parametrize("amount", [17_500, 35_000])
def test_a_loan_far_beyond_the_income_gets_no_verdict_but_an_amount_that_does(amount):
    values = STRONG | {"amount": amount, "income": 12_000, "debt": 100, "credit_score": 780}
    found = ask(values)
    assert isinstance(found, NoEstimate) and found.too_large
    assert f"{amount / 12_000:.1f} times your yearly income" in found.causes[0]
    assert ask(values, amount=found.nearest_amount).chance


@pytest.mark.parametrize("income", [0, -1000])
def test_no_income_gets_no_estimate(income):
    """The form takes one where the book has such incomes."""
    found = ask(income=income)
    assert isinstance(found, NoEstimate) and found.nearest_amount is None
    assert found.causes[0] == "There is no income to set the amount against."


@pytest.mark.parametrize(("probability", "level"), [(0.494, "fair"), (0.496, "good"), (0.246, "fair"), (0.046, "low")])
def test_the_verdict_turns_with_the_percent_that_is_shown(probability, level):
    assert verdict(probability)[0] == level


def test_a_damaged_grade_model_costs_only_the_price(home):
    expected = chance()
    (home / "models").mkdir(parents=True)
    (home / "models" / "grade.pkl").write_bytes(b"oops")
    assert ask().price is None and chance() == expected


def test_without_decisions_the_answer_comes_from_the_models_that_exist(book_home):
    (book_home / "models" / "approval.pkl").unlink()
    found = ask(IN_BOOK)
    unpriced = tasks.score("quality", pl.DataFrame([IN_BOOK]))["charge_off_probability"][0]
    assert found.chance.probability == pytest.approx(1 - unpriced, abs=1e-6)
    assert found.price and found.reasons

    (book_home / "models" / "quality.pkl").unlink()
    found = ask(IN_BOOK)
    assert found.chance is None and found.reasons and found.steps
    for step in found.steps:
        assert ask(IN_BOOK, **step.changes).price.likely.rate < found.price.likely.rate

    (book_home / "models" / "grade.pkl").unlink()
    with pytest.raises(NoModel):
        current_estimator()


def test_where_the_profile_marks_nothing_the_weightiest_inputs_are_asked(book_home, monkeypatch):
    estimator = current_estimator()
    columns = {name: column.model_copy(update={"ask": False}) for name, column in estimator.profile.columns.items()}
    monkeypatch.setattr(estimator.chance, "profile", estimator.profile.model_copy(update={"columns": columns}))
    asked = replace(estimator).questions
    assert "bureau_score" in asked and 6 <= len(asked) <= 8 and "sex" not in asked
