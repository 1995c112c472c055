"""From a lender's own file to answers, with no profile written by hand."""

import io
import json
import shutil

import polars as pl
import pytest

from loanforest.app import create_app
from tests.conftest import ROOT
from tests.lending.drafting import made


def scored(run, task, file):
    return pl.read_csv(io.StringIO(run("predict", task, file).stdout))


def test_the_sample_book_trains_every_task(run, tmp_path, database):
    assert "Next: loanforest init" in run("sample", tmp_path, "--book", "--loans", 2_000).stderr
    file = tmp_path / "synthetic_book.csv"
    for command in (("init", file), ("load", file), ("train",)):
        run(*command)
    for task in ("approval", "grade", "quality", "survival"):
        report = json.loads(run("report", task, "--json").stdout)
        assert report["synthetic"]
        assert "bureau_score" in report["inputs"]
        assert not {"sex", "reminders_sent"} & set(report["inputs"])
    assert len(scored(run, "approval", file)) == 3_000


@pytest.mark.parametrize(
    ("book", "task"),
    [
        ("german", "quality"),
        ("french", "approval"),
        ("cards", "quality"),
        ("mortgages", "approval"),
        ("cars", "quality"),
    ],
)
def test_other_books_are_stored_whole_and_learned_from(run, tmp_path, book, task):
    frame = getattr(made, book)()
    frame.write_csv(file := tmp_path / "book.csv", separator=";")
    for command in (("init", file), ("load", file), ("train", task)):
        run(*command)
    status = json.loads(run("status", "--json").stdout)
    withdrawn = (frame["Décision"] == "Annulé").sum() if book == "french" else 0
    assert status["loans"] + status["rejections"] == len(frame) - withdrawn
    assert scored(run, task, file)[:, -2].null_count() == 0
    assert create_app().test_client().get("/").status_code == 200


def test_a_home_buyer_gets_a_sensible_chance(run, home, real_data):
    home.mkdir()
    shutil.copy(ROOT / "examples" / "hmda.toml", home / "profile.toml")
    run("load", real_data / "books" / "hmda_texas_2022.csv.gz")
    run("train")
    buyer = {"loan_purpose": "Buying a home", "occupancy_type": "Main home", "property_value": 375_000}
    buyer |= {"loan_amount": 300_000, "income": 100_000, "loan_to_value_ratio": 80}
    client = create_app().test_client()
    easy, stretched = (
        client.post("/api/v1/approval", json=buyer | {"debt_to_income_ratio": dti}).json for dti in (34, 66)
    )
    assert easy["probability"] > 0.85 > 0.4 > stretched["probability"]
