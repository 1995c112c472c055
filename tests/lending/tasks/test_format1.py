"""Model files of format 1, trained on synthetic data, must give the same answers in every later version."""

import zipfile
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from loanforest.lending import readers, tasks
from loanforest.lending.borrower import Applicant, answer, current_estimator
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.reporting import reports

STORED = Path(__file__).with_name("format1") / "home.zip"


@pytest.fixture(autouse=True)
def stored_home(home):
    zipfile.ZipFile(STORED).extractall(home)


@pytest.mark.parametrize("task", tasks.TASKS)
def test_it_scores_and_reports_as_when_it_was_saved(home, task):
    expected = pl.read_csv(home / f"{task}.csv")
    answers = tasks.score(task, readers.read_for_scoring(LENDING_CLUB, home / "listings.csv"))
    assert_frame_equal(answers.select(expected.columns), expected, check_dtypes=False, rel_tol=1e-4, abs_tol=1e-5)
    assert reports.SYNTHETIC in reports.sections(tasks.current(task).report)[0]["text"]


@pytest.mark.parametrize("task", ["approval", "grade", "quality"])
def test_it_gives_reasons(home, task):
    rows = readers.read_for_scoring(LENDING_CLUB, home / "listings.csv")
    assert tasks.current(task).reasons(rows)["reason_1"].count() > len(rows) / 4


def test_it_gives_a_borrower_the_whole_answer():
    typed = {"amount": 10000, "credit_score": 720, "debt": 600, "income": 60000, "term": 36}
    found = answer(current_estimator(), Applicant(typed))
    assert found.chance.model["source"] == found.price.model["source"] == "trained"
    assert found.reasons
