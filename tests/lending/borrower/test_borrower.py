"""The starter models' answers must make sense to a real person."""

from dataclasses import replace

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loanforest.lending import tasks
from loanforest.lending.borrower import Applicant, answer, approval
from loanforest.lending.tasks import model_file

STRONG = Applicant(amount=10000, credit_score=740, dti=10, income=60000)
applicants = st.builds(
    Applicant, st.integers(1000, 35000), st.integers(450, 850), st.floats(0, 60), st.integers(20000, 200000)
)


def chance(**changes):
    applicant = replace(STRONG, **changes)
    return approval(applicant.amount, applicant.credit_score, applicant.dti).probability


def test_the_strong_applicant_and_one_change_at_a_time():
    assert 0.40 < chance() < 0.75
    assert abs(chance(amount=10250) - chance()) < 0.03
    assert abs(chance(amount=9750) - chance()) < 0.03
    assert chance(dti=0) >= 0.30
    assert chance(credit_score=600) < 0.02
    assert chance(dti=45) < 0.02


@given(applicants, st.integers(0, 100))
def test_a_higher_score_never_lowers_the_chance(applicant, more):
    values = {"amount": applicant.amount, "dti": applicant.dti}
    assert chance(credit_score=applicant.credit_score + more, **values) >= chance(
        credit_score=applicant.credit_score, **values
    )


@given(applicants)
def test_the_form_and_a_scored_file_agree(applicant):
    in_file = tasks.score("approval", pl.DataFrame([vars(applicant)]))["probability"][0]
    assert answer(applicant).approval.probability == pytest.approx(in_file, abs=1e-9)


@given(applicants)
def test_advice_only_ever_helps_and_reasons_never_blame_little_debt(applicant):
    found = answer(applicant)
    assert 1 <= len(found.reasons) <= 4
    for step in found.steps:
        assert step.probability > found.approval.probability
        number = float(
            step.text.split("$" if step.kind == "amount" else " to ")[1].split()[0].strip("%,").replace(",", "")
        )
        assert {
            "amount": number < applicant.amount,
            "debt": number < applicant.dti,
            "score": number > applicant.credit_score,
        }[step.kind]
    if applicant.dti < 10:
        assert not any("debt" in reason.text for reason in found.reasons if not reason.helps)
    grid = found.grid
    own = grid.chances[grid.scores.index(applicant.credit_score)][grid.amounts.index(applicant.amount)]
    assert own == pytest.approx(found.approval.probability, abs=1e-5)


def test_a_step_gives_the_chance_that_it_promises():
    step = next(step for step in answer(replace(STRONG, amount=30000)).steps if step.kind == "amount")
    assert step.probability == pytest.approx(chance(amount=int("".join(filter(str.isdigit, step.text)))))


def test_two_obstacles_get_one_joint_step():
    (step,) = answer(replace(STRONG, credit_score=600, dti=45)).steps
    assert "score" in step.text and "debt" in step.text


def test_the_price_is_an_ordered_range_that_pays_off_the_loan():
    price = answer(replace(STRONG, credit_score=700)).price
    assert price.best.rate < price.likely.rate < price.worst.rate
    owed = STRONG.amount
    for _ in range(36):
        owed = owed * (1 + price.likely.rate / 1200) - price.likely.monthly_payment
    assert owed == pytest.approx(0, abs=0.5)
    assert price.likely.total_interest == pytest.approx(36 * price.likely.monthly_payment - STRONG.amount)
    assert answer(replace(STRONG, credit_score=700, term=60)).price.likely.rate > price.likely.rate


def test_no_guess_outside_what_was_seen():
    found = answer(replace(STRONG, amount=80000))
    assert "$35,000" in found.approval.outside[0]
    assert (found.price, found.reasons, found.grid) == (None, [], None)
    assert "credit scores from 660" in answer(replace(STRONG, credit_score=600)).price_note


def test_a_damaged_grade_model_costs_only_the_price():
    model_file.trained_path("grade").parent.mkdir(parents=True)
    model_file.trained_path("grade").write_bytes(b"oops")
    found = answer(STRONG)
    assert found.price is None
    assert found.approval.probability == chance()
