"""The figures that the models must reach on Lending Club's own files: trained before July 2011, judged after."""

import io

import polars as pl
import pytest

from loanforest.lending import tasks


def figures(task):
    report = tasks.report(task)[0]
    assert (report["held_out"]["first_month"], report["held_out"]["last_month"]) == ("2011-07", "2011-12")
    return {name: metric["value"] for name, metric in report["metrics"].items()}


def test_held_out_figures(real_home):
    approval, grade, quality = map(figures, ("approval", "grade", "quality"))
    assert approval["auc"] >= 0.925 and approval["log_loss"] <= 0.188 and approval["calibration_error"] <= 0.02
    assert grade["r2"] >= 0.92 and grade["r2_borrower"] >= 0.79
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
