"""Model files of format 1, trained on synthetic data, must give the same answers in every later version."""

import zipfile
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from loanforest.lending import readers, tasks
from loanforest.lending.borrower import Applicant, answer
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


def test_it_gives_a_borrower_the_whole_answer():
    found = answer(Applicant(10000, 720, 12, 60000))
    assert found.approval.model["source"] == found.price.model["source"] == "trained"
    assert found.reasons
