import json
import re
import shutil
from datetime import date

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from loanforest.lending import store, tasks
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.tasks import model_file
from tests.lending.tasks.helpers import load


def report(run, task):
    return json.loads(run("report", task, "--json").stdout)


@pytest.mark.parametrize("task", tasks.TASKS)
def test_a_report_is_held_out_and_marked_synthetic(run, trained_home, task):
    found = report(run, task)
    assert found["source"] == "trained"
    assert found["fitted"]["last_month"] < found["held_out"]["first_month"] <= found["data"]["last_month"]
    assert sum(item["value"] for item in found["importances"]) == pytest.approx(1)
    assert "SYNTHETIC" in run("report", task).stdout


def test_every_application_is_used_or_accounted_for(run, trained_home):
    found, stored = report(run, "approval"), store.summary(LENDING_CLUB)
    assert found["data"]["rows"] + sum(p["rows"] for p in found["left_out"]) == stored["loans"] + stored["rejections"]
    assert found["data"]["last_month"] <= "2013-10"


@pytest.mark.parametrize("task", ["grade", "quality"])
def test_as_of_is_blind_to_later_loans(run, home, tmp_path, sample_loans, task):
    """Dropping what came after the date changes no prediction."""
    answers = []
    for name, loans in {
        "all": sample_loans,
        "known": sample_loans.filter(pl.col("issued") <= date(2016, 12, 1)),
    }.items():
        shutil.rmtree(home, ignore_errors=True)
        load(run, loans, tmp_path, f"{name}.csv")
        run("train", task, "--as-of", "2016-12")
        answers.append(tasks.score(task, sample_loans.head(200)))
    assert answers[0].equals(answers[1])


@pytest.mark.parametrize("engine", ["sklearn", "sklearn-trees"])
def test_other_engines_print_like_figures_and_save_nothing(run, trained_home, engine):
    before = model_file.trained_path("approval").read_bytes()
    printed = run("train", "approval", "--engine", engine).stdout
    auc = float(next(line for line in printed.splitlines() if "AUC" in line).split()[1])
    assert auc == pytest.approx(report(run, "approval")["metrics"]["auc"]["value"], abs=0.02)
    assert model_file.trained_path("approval").read_bytes() == before


def test_training_does_without_absent_columns_and_says_so(run, tmp_path, sample_loans):
    kept = ["issued", "amount", "term", "income", "dti", "rate", "sub_grade", "status", "last_payment"]
    load(run, sample_loans.select(kept), tmp_path)
    result = run("train", "grade", "quality")
    assert result.stderr.count("credit_score") == 1
    assert "credit_score" in report(run, "quality")["missing_columns"]
    assert "Credit score" not in report(run, "grade")["baseline"]
    assert tasks.score("grade", sample_loans.head(50))["grade_index"].is_between(1, 35).all()


def test_with_nothing_loaded_the_message_says_what_to_do(run, home):
    (message,) = run("train", ok=False).stderr.splitlines()
    assert "No loans are loaded" in message and "loanforest load" in message
    assert not list(home.glob("models/*.pkl"))


@pytest.mark.parametrize("task", tasks.TASKS)
def test_too_early_a_date_is_named_as_the_cause(run, trained_home, task):
    assert "Give a later --as-of" in run("train", task, "--as-of", "2005-01", ok=False).stderr


def test_status_names_a_model_that_cannot_be_read(run, trained_home):
    model_file.trained_path("grade").write_text("my notes")
    printed = run("status").stdout
    assert re.search(r"grade .* cannot be read", printed) and "`loanforest train grade`" in printed


def test_a_date_must_be_a_month(run):
    assert "such as 2011-06" in run("train", "--as-of", "2011", ok=False).stderr


def test_a_skipped_task_says_that_its_model_stays(run, tmp_path, sample_loans):
    load(run, sample_loans.head(1500), tmp_path)
    assert "`loanforest train` replaces them" in run("status").stdout
    assert "The approval model is unchanged" in " ".join(run("train").stderr.split())
    assert "`loanforest train` replaces them" not in run("status").stdout


def test_one_class_only_is_refused_and_the_saved_model_kept(run, home, tmp_path, sample_loans, sample_template):
    shutil.copytree(sample_template / "models", home / "models")
    before = model_file.trained_path("quality").read_bytes()
    load(run, sample_loans.filter(status="paid").with_columns(sub_grade=pl.lit("B2"), grade=pl.lit("B")), tmp_path)
    assert "both repaid and defaulted" in run("train", "quality", ok=False).stderr
    assert "two or more grades" in run("train", "grade", ok=False).stderr
    assert "no rejections are loaded" in run("train", "approval", ok=False).stderr
    assert model_file.trained_path("quality").read_bytes() == before


@pytest.mark.parametrize("task", ["approval", "quality"])
def test_the_forest_is_compared_and_can_be_served_alone(run, book_home, task):
    def compared():
        section = next(each for each in report(run, task)["sections"] if each["title"] == "The models compared")
        assert "out-of-bag error (Brier score" in section["text"][0]
        return {row[0]: row for row in section["tables"][0]["rows"]}

    assert {"Random forest", "The blend (served)"} <= set(compared())
    run("train", task, "--model", "forest")
    assert compared()["Random forest (served)"][2] == f"{report(run, task)['metrics']['auc']['value']:.3f}"
    for pipeline in tasks.current(task).pipelines:
        assert [type(member).__name__ for _, member in pipeline.learner.members] == ["Forest"]


def test_a_book_with_no_dates_amounts_or_terms_is_cross_validated(run, home, tmp_path):
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(2, 1500))
    bad = random.random(1500) < 1 / (1 + np.exp(1 - 2 * x))
    home.mkdir()
    (home / "profile.toml").write_text(
        """[columns]
        "x = y" = {}
        noise = {}
        bad = { role = "status", values = { defaulted = ["1"], repaid = ["0"] } }"""
    )
    load(run, pl.DataFrame({"x = y": x, "noise": noise, "bad": bad.astype(int)}), tmp_path)
    said = " ".join(run("train").stderr.split())
    assert "no column has the role decision" in said and "no column has the role grade" in said
    found = report(run, "quality")
    assert found["folds"] == 5 and found["held_out"]["rows"] == 1500 and not found["left_out"]
    assert found["metrics"]["auc"]["value"] == pytest.approx(roc_auc_score(bad, x), abs=0.01)
    assert found["importances"][0]["feature"] == "x = y"
    assert "no dates" in run("train", "quality", "--as-of", "2020-01", ok=False).stderr
