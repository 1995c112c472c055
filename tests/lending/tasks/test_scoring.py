import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from loanforest.lending import tasks
from loanforest.lending.tasks import scoring
from loanforest.models.columns import COLUMNS, SUB_GRADES, Moment
from tests.lending.tasks.helpers import predict

LISTING = {"amount": 10000, "term": 36, "income": 60000, "dti": 10, "rate": 11.0, "credit_score": 720}


@pytest.mark.parametrize("task", tasks.TASKS)
def test_scrambling_the_outcomes_changes_no_prediction(run, tmp_path, trained_home, sample_loans, task):
    loans = sample_loans.sample(300, seed=0)
    outcomes = [name for name in loans.columns if COLUMNS[name].moment is Moment.OUTCOME]
    scrambled = loans.with_columns(pl.col(name).shuffle(seed) for seed, name in enumerate(outcomes))
    assert len(outcomes) > 8
    assert predict(run, task, loans, tmp_path).equals(predict(run, task, scrambled, tmp_path))


def test_the_grade_ignores_the_rate_and_itself(run, tmp_path, sample_loans):
    loans = sample_loans.head(200)
    bare = loans.drop("rate", "installment", "grade", "sub_grade")
    answers = predict(run, "grade", loans, tmp_path)
    assert answers.equals(predict(run, "grade", bare, tmp_path))
    assert answers["sub_grade"].to_list() == [SUB_GRADES[round(index) - 1] for index in answers["grade_index"]]


@pytest.mark.parametrize("task", tasks.TASKS)
def test_a_row_scores_the_same_alone_as_among_others(sample_loans, task):
    loans = sample_loans.head(20).with_columns(credit_score=pl.when(pl.int_range(20) % 3 > 0).then("credit_score"))
    outputs = pl.selectors.float()
    alone = pl.concat(tasks.score(task, row).select(outputs) for row in loans.iter_slices(1))
    np.testing.assert_allclose(alone, tasks.score(task, loans).select(outputs), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("task", tasks.TASKS)
def test_batches_come_back_in_order(monkeypatch, sample_loans, task):
    whole = tasks.score(task, sample_loans)
    monkeypatch.setattr(scoring, "BATCH", 700)
    assert len(whole) > 2100
    assert_frame_equal(tasks.score(task, sample_loans), whole)


def test_scoring_imports_nothing_that_only_training_needs():
    """These would double the time that a small file takes."""
    program = f"""
import sys, polars
from loanforest.lending import tasks
from loanforest.lending.portfolio import construction as portfolio
for task in tasks.TASKS:
    tasks.score(task, polars.DataFrame([{LISTING}]))
print({{"sklearn", "scipy.stats", "scipy.optimize", "pandas", "sqlalchemy", "flask"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


@pytest.mark.parametrize("task", tasks.TASKS)
def test_odd_rows_keep_their_place_and_get_a_note(run, tmp_path, task):
    rows = pl.DataFrame([LISTING, LISTING | {"amount": None}, LISTING | {"amount": 90000}, LISTING])
    answers = predict(run, task, rows, tmp_path)
    assert answers[:, 0].is_null().to_list() == [False, True, False, False]
    assert answers["note"][1] == "not scored: amount unknown"
    assert "amount outside the range seen" in answers["note"][2]
    assert answers.row(0) == answers.row(3)


def test_absent_columns_are_named_and_only_required_ones_refused(run, tmp_path):
    path = tmp_path / "rows.csv"
    pl.DataFrame([LISTING]).drop("credit_score").write_csv(path)
    assert "credit_score" in run("predict", "quality", path).stderr
    pl.DataFrame([LISTING]).drop("rate").write_csv(path)
    assert "rate (or int_rate)" in run("predict", "quality", path, ok=False).stderr
    assert "starter grade model" in run("predict", "grade", path).stderr


def test_an_id_cannot_become_a_formula(run, tmp_path):
    rows = pl.DataFrame([LISTING | {"id": text} for text in ("=1+1", "@a", "a=b")])
    assert predict(run, "approval", rows, tmp_path)["id"].to_list() == ["'=1+1", "'@a", "a=b"]
