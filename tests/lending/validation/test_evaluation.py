"""A saved model on later files."""

import json

import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import loanforest
from loanforest.app import create_app
from loanforest.lending.sample_book import make_book


@pytest.fixture(scope="module")
def later():
    """Other loans of the same lender."""
    return make_book(8_000, seed=1).filter(decision="Approved")


@pytest.fixture
def evaluate(run, book_home, tmp_path):
    def evaluate(rows, *options, task="quality"):
        rows.write_csv(tmp_path / "later.csv")
        return json.loads(run("evaluate", task, tmp_path / "later.csv", "--json", *options).stdout)

    return evaluate


def test_like_loans_keep_the_model_and_only_those_old_enough_are_judged(evaluate, later):
    found = evaluate(later)
    assert found["rows"] == len(later) == found["judged"] + sum(part["rows"] for part in found["left_out"])
    assert found["seen"] == 0 and found["judged"] < later["contract_state"].is_in(["Repaid", "Written off"]).sum()
    assert {"auc", "gini", "ks"} <= set(found["metrics"]) and found["action"] != "retrain"
    assert f"{found['metrics']['auc']['value']:.3f}" in found["verdict"]


def test_declined_applications_are_not_taken_for_drift_among_loans(evaluate, later):
    assert evaluate(make_book(8_000, seed=1))["drift"] == evaluate(later)["drift"]


def test_the_auc_is_that_of_predict(evaluate):
    decided = make_book(3_000, seed=2).filter(pl.col("decision") != "Withdrawn")
    expected = roc_auc_score(decided["decision"] == "Approved", loanforest.predict("approval", decided)["probability"])
    assert evaluate(decided, task="approval")["metrics"]["auc"]["value"] == pytest.approx(expected)


def test_rows_that_it_learned_from_are_set_apart_even_when_renumbered(evaluate, book_file, later):
    own = pl.read_csv(book_file).filter(decision="Approved").with_columns(application_no=pl.int_range(pl.len()))
    found = evaluate(own)
    assert found["seen"] == loanforest.report("quality")["data"]["rows"]
    assert not found["metrics"] and "set apart" in found["verdict"]
    mixed = evaluate(pl.concat([own.cast(pl.String), later.cast(pl.String)]))
    assert mixed["metrics"]["auc"]["value"] == pytest.approx(evaluate(later)["metrics"]["auc"]["value"])


def test_without_outcomes_it_gives_drift_new_categories_and_blanks(run, evaluate, later, tmp_path):
    every_fifth = pl.int_range(pl.len()) % 5 == 0
    changed = later.drop("contract_state").with_columns(
        pl.col("bureau_score") - 120,
        purpose=pl.when(every_fifth).then(pl.lit("Yacht")).otherwise("purpose"),
        years_employed=pl.when(~every_fifth).then("years_employed"),
    )
    found = evaluate(changed)
    assert not found["metrics"] and found["action"] == "retrain"
    assert {item["feature"]: item["value"] for item in found["drift"]}["bureau_score"] > 0.25
    changes = {change["feature"]: change for change in found["changes"]}
    assert changes["purpose"]["new_categories"] == ["Yacht"]
    assert changes["years_employed"]["blank_share"] == pytest.approx(0.2, abs=0.01)
    assert run("evaluate", "quality", tmp_path / "later.csv", "--fail-on-retrain", ok=False).exit_code == 3


def test_a_few_rows_are_not_taken_for_a_shift(evaluate, later):
    found = evaluate(later.sample(12, seed=0), "--fail-on-retrain")
    assert found["action"] == "keep" and "too few" in found["verdict"]


def test_outcomes_that_no_longer_follow_the_inputs_mean_retrain(evaluate, later):
    found = evaluate(later.with_columns(pl.col("contract_state").shuffle(0).over(pl.col("paid_out_on"))))
    assert found["action"] == "retrain" and "down from" in found["verdict"]


def test_two_versions_are_compared_on_the_same_rows(run, evaluate, later):
    run("train", "quality", "--model", "forest")
    found, other = evaluate(later, "--version", 2, "--against", 1), evaluate(later, "--version", 1)
    gap, ours = found["comparison"]["differences"]["auc"], found["metrics"]["auc"]
    assert gap["value"] == pytest.approx(ours["value"] - other["metrics"]["auc"]["value"])
    assert gap["high"] - gap["low"] < ours["high"] - ours["low"] and "version 1" in found["verdict"]


@pytest.mark.parametrize("task", ["grade", "survival"])
def test_the_other_tasks_are_judged_too(run, evaluate, later, tmp_path, task):
    assert next(iter(evaluate(later, task=task)["metrics"].values()))["value"] > 0.55
    assert "Verdict" in run("evaluate", task, tmp_path / "later.csv").stdout


def test_decisions_in_two_files_are_judged_together(trained_home, tmp_path):
    from loanforest.lending.lendingclub.synthetic import write_sample

    loans, rejections = write_sample(tmp_path, loans=2_000, rejections=10_000, seed=5)
    assert not loanforest.evaluate("approval", loans)["metrics"]
    assert loanforest.evaluate("approval", [loans, rejections])["metrics"]["auc"]["value"] > 0.7
    numbered = pl.read_csv(rejections, infer_schema=False).with_row_index("id")
    assert loanforest.evaluate("approval", [loans, numbered])["metrics"]["auc"]["value"] > 0.7


def test_the_monitoring_page_shows_each_evaluation_once(evaluate, later):
    client = create_app({"ALL_PAGES": True}).test_client()
    assert "Nothing has been evaluated yet" in client.get("/monitoring").text
    for rows in (later, later, later.head(500)):
        found = evaluate(rows)
    page = client.get("/monitoring").text
    assert page.count('<td class="words">later.csv</td>') == 2 and f"{found['score_drift']:.3f}" in page
