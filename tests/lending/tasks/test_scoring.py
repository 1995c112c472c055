import shutil
import subprocess
import sys
from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from loanforest.lending import readers, tasks
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.sample_book import make_book
from loanforest.lending.tasks import scoring
from tests.lending.tasks.helpers import load, predict

LISTING = {"amount": 10000, "term": 36, "income": 60000, "dti": 10, "rate": 11.0, "credit_score": 720}


# Lending Club's own headings for what happens after a loan is made, written out so as not to lean on the profile.
OUTCOMES = [
    "loan_status",
    "total_pymnt",
    "total_rec_prncp",
    "total_rec_int",
    "total_rec_late_fee",
    "recoveries",
    "collection_recovery_fee",
    "out_prncp",
    "last_pymnt_d",
    "last_pymnt_amnt",
]


@pytest.mark.parametrize("task", tasks.TASKS)
def test_changing_the_outcomes_moves_no_answer(run, tmp_path, trained_home, sample_files, task):
    cells = pl.concat(readers.raw_batches(sample_files[0])).head(4000).sample(300, seed=0)
    changed = cells.with_columns(pl.col(name).shuffle(seed) for seed, name in enumerate(OUTCOMES))
    assert all(not changed[name].equals(cells[name]) for name in OUTCOMES if cells[name].n_unique() > 1)
    answers = predict(run, task, cells, tmp_path).drop("note")
    assert answers[scoring.SCORES[task]].n_unique() > 1
    assert answers.equals(predict(run, task, changed, tmp_path).drop("note"))
    assert answers.equals(predict(run, task, cells.drop(OUTCOMES), tmp_path).drop("note"))


def test_an_outcome_that_gives_the_answer_away_is_not_learned_from(run, empty_book_home, tmp_path, book_template):
    """Trained on a book whose `reminders_sent` is reversed, the model is the same."""
    book = make_book(6_000, 0)
    load(run, book.with_columns(pl.col("reminders_sent").reverse()), tmp_path)
    run("train", "quality")
    rows = readers.read_for_scoring(tasks.current("quality").profile, book.head(300))
    answers = tasks.score("quality", rows)
    shutil.copy(book_template / "models" / "quality.pkl", empty_book_home / "models")
    assert_frame_equal(tasks.score("quality", rows), answers)


def test_the_grade_ignores_the_rate_and_itself(run, tmp_path, sample_loans):
    loans = sample_loans.head(200)
    bare = loans.drop("rate", "installment", "grade", "sub_grade")
    answers = predict(run, "grade", loans, tmp_path)
    assert answers.equals(predict(run, "grade", bare, tmp_path))
    assert answers["sub_grade"].to_list() == [LENDING_CLUB.grades[round(index) - 1] for index in answers["grade_index"]]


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
    pl.DataFrame([LISTING]).drop("income").write_csv(path)
    assert "income (or annual_inc)" in run("predict", "quality", path, ok=False).stderr
    pl.DataFrame([LISTING]).drop("rate").write_csv(path)
    assert "starter grade model" in run("predict", "grade", path).stderr


def test_an_id_cannot_become_a_formula(run, tmp_path):
    rows = pl.DataFrame([LISTING | {"id": text} for text in ("=1+1", "@a", "a=b")])
    assert predict(run, "approval", rows, tmp_path)["id"].to_list() == ["'=1+1", "'@a", "a=b"]


def test_approval_notes_a_date_long_after_its_own():
    rows = pl.DataFrame([LISTING | {"applied": date(year, 6, 15)} for year in (2012, 2013)])
    assert tasks.score("approval", rows)["note"].to_list() == [
        None,
        "dated long after the model's last month (2011-12)",
    ]
