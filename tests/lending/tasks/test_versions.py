"""Every model is kept, and the one in use can be changed at once."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import loanforest
from loanforest.app import create_app
from loanforest.lending import tasks
from loanforest.lending.tasks import model_file


def listed(run, task):
    return [(each["version"], each["current"]) for each in json.loads(run("versions", task, "--json").stdout)]


def test_train_keeps_the_old_version_and_use_rolls_back_under_a_running_server(run, book_home, book_file):
    client, first = create_app({"ALL_PAGES": True}).test_client(), run("predict", "quality", book_file)
    assert "Saved as version 2, and in use" in run("train", "quality", "--as-of", "2024-12").stderr
    assert listed(run, "quality") == [(1, False), (2, True)]
    second = run("predict", "quality", book_file)
    assert "(version 2)" in second.stderr and "as known in December 2024" in second.stderr
    assert second.stdout != first.stdout == run("predict", "quality", book_file, "--version", 1).stdout
    assert "CUT OFF" in run("report", "quality").stdout and "as of 2024-12" in run("versions").stdout
    assert "As of December 2024" in client.get("/models").text

    run("use", "quality", 1)
    assert listed(run, "quality") == [(1, True), (2, False)]
    assert run("predict", "quality", book_file).stdout == first.stdout
    assert "As of" not in client.get("/models").text
    assert "CUT OFF" in client.get("/models/quality?version=2").text
    assert client.get("/models/quality?version=3").status_code == 404
    assert "Its versions are 1, 2" in run("use", "quality", 3, ok=False).stderr
    assert "no version 0" in run("use", "quality", 0, ok=False).stderr


def test_a_model_no_better_than_chance_is_kept_but_not_used(run, home, tmp_path):
    home.mkdir()
    (home / "profile.toml").write_text(
        '[columns]\nx = {}\ny = { role = "status", values = { repaid = [0], defaulted = [1] } }'
    )
    rng = np.random.default_rng(0)
    pl.DataFrame({"x": rng.random(600), "y": rng.integers(2, size=600)}).write_csv(book := tmp_path / "book.csv")
    run("load", book)
    assert "not put to use: it did not clearly beat chance" in run("train", "quality").stderr
    assert listed(run, "quality") == [(1, False)] and "held back" in run("versions").stdout
    assert "loanforest use quality 1" in run("predict", "quality", book, ok=False).stderr
    run("use", "quality", 1)
    assert len(loanforest.predict("quality", book)) == 600


def test_the_starters_are_version_0_and_never_answer_for_another_lender(run, trained_home, book_file):
    run("use", "grade", 0)
    assert tasks.current("grade").about()["source"] == "starter" and listed(run, "grade") == [(1, False)]
    shutil.copy(Path(__file__).parents[2] / "fixtures" / "book.toml", trained_home / "profile.toml")
    assert "No grade model is in use" in run("predict", "grade", book_file, ok=False).stderr


def test_a_file_of_format_1_becomes_a_version_before_it_is_replaced(run, home):
    zipfile.ZipFile(Path(__file__).with_name("format1") / "home.zip").extractall(home)
    before = run("predict", "quality", home / "listings.csv").stdout
    assert listed(run, "quality") == [(1, True)] and tasks.overview()["quality"]["outdated"]
    run("use", "quality", 0)
    assert run("predict", "quality", home / "listings.csv").stdout != before
    run("use", "quality", 1)
    assert run("predict", "quality", home / "listings.csv").stdout == before


def test_a_file_from_another_home_gets_a_number_of_its_own(run, trained_home):
    shutil.copy(model_file.starter_path("grade"), model_file.trained_path("grade"))
    assert listed(run, "grade") == [(1, False), (2, True)]
    run("use", "grade", 1)
    assert tasks.report("grade")["synthetic"] and not tasks.report("grade", 2)["synthetic"]


def test_a_saved_model_answers_under_its_own_profile(run, book_home, book_file):
    before = run("predict", "quality", book_file).stdout
    profile = book_home / "profile.toml"
    profile.write_text(profile.read_text().replace('{ role = "amount",', '{ role = "amount", scale = 1000,'))
    assert run("predict", "quality", book_file).stdout == before


@pytest.mark.parametrize("arguments", [("grade", "--model", "forest"), ("quality", "survival", "--model", "scorecard")])
def test_a_kind_of_model_is_refused_for_a_task_that_lacks_it(run, arguments):
    assert "is for approval and quality" in run("train", *arguments, ok=False).stderr
