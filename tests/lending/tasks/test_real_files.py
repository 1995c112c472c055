"""The figures that the models must reach on real files. Lending Club's are trained before July 2011, tested after."""

import io

import polars as pl
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from loanforest.lending import readers, tasks
from loanforest.lending.lendingclub import LENDING_CLUB


def figures(task):
    report = tasks.report(task)
    assert (report["held_out"]["first_month"], report["held_out"]["last_month"]) == ("2011-07", "2011-12")
    return {name: metric["value"] for name, metric in report["metrics"].items()}


def test_held_out_figures(real_home):
    approval, grade, quality = map(figures, ("approval", "grade", "quality"))
    assert approval["auc"] >= 0.914 and approval["log_loss"] <= 0.197 and approval["calibration_error"] <= 0.02
    assert grade["r2"] >= 0.92 and grade["r2_borrower"] >= 0.82
    assert grade["range_coverage"] == pytest.approx(0.8, abs=0.05)
    assert quality["auc"] >= 0.705 and quality["calibration_error"] <= 0.02


@pytest.mark.parametrize("task", tasks.TASKS)
@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("LoanStats3a_2014era_head.csv", 198),
        ("kaggle_accepted_with_trailer.csv", 998),
        ("trimmed_export_2007_2015.csv", 10_000),
        ("browseNotes_2013.csv", 434),
        ("primaryMarketNotes_browseNotes_1-RETAIL.csv", 58),
        ("api_listing_2015-08-10.json", 155),
    ],
)
def test_specimens_are_scored_whole(run, real_data, task, name, rows):
    answers = pl.read_csv(io.StringIO(run("predict", task, real_data / "specimens" / name).stdout), infer_schema=False)
    assert answers[tasks.model_class(task).outputs[0]].count() == len(answers) == rows


def test_absent_columns_do_not_move_the_charge_off_rate(real_home, real_data):
    model, loans = (
        tasks.current("quality"),
        readers.read_for_scoring(LENDING_CLUB, real_data / "loans_2007_2011.csv.gz"),
    )
    documented = ["amount", "term", "income", "dti", "rate"]
    loans = loans.drop_nulls(documented)
    full = model.predict(loans)[:, 0]
    for name in set(model.columns) - set(model.required):
        assert model.predict(loans.drop(name))[:, 0].mean() == pytest.approx(full.mean(), abs=0.005), name
    gaps = loans.select("grade", gap=model.predict(loans.select(documented))[:, 0] - full)
    assert abs(gaps["gap"].mean()) < 0.01
    assert gaps.filter(pl.col("grade") != "G").group_by("grade").mean()["gap"].abs().max() < 0.03


@pytest.mark.parametrize(
    ("name", "task", "min_auc", "max_loss"),
    [
        ("heloc", "quality", 0.797, 0.548),
        ("taiwan_cards_2005", "quality", 0.788, 0.425),
        ("hmda_texas_2022", "approval", 0.855, 0.372),
    ],
)
def test_other_books_from_their_drafts(run, real_data, tmp_path, name, task, min_auc, max_loss):
    """Every fifth row is the test set."""
    cells = pl.concat(readers.raw_batches(real_data / "books" / f"{name}.csv.gz"))
    tested = pl.int_range(pl.len()) % 5 == 4
    cells.filter(~tested).write_csv(tmp_path / "book.csv")
    for command in (("init", tmp_path / "book.csv"), ("load", tmp_path / "book.csv"), ("train", task)):
        run(*command)
    model = tasks.current(task)
    rows = model.select(model.profile, readers.read_for_scoring(model.profile, cells.filter(tested))).rows
    truth, chance = rows["_target"], model.predict(rows)[:, 0]
    assert roc_auc_score(truth, chance) >= min_auc and log_loss(truth, chance) <= max_loss


def test_a_shift_under_a_rare_outcome_shows_in_the_report(run, real_data):
    run("load", real_data.parent / "faults" / "prime.csv.gz")
    run("train", "quality")
    report = tasks.report("quality", 1)
    assert {item["feature"]: item["value"] for item in report["drift"]}["term"] > 0.25
    assert "badly calibrated" in report["verdict"]
