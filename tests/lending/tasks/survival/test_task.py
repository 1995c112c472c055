import gzip
import io
import json
from datetime import date

import numpy as np
import polars as pl
import pytest

from loanforest.lending import readers, store, tasks
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.lendingclub.studies import portfolios
from loanforest.lending.tasks import model_file
from loanforest.lending.tasks.base import Options
from loanforest.lending.tasks.survival import hazard_model
from loanforest.lending.tasks.survival.model import SurvivalModel


@pytest.fixture
def few_trees(monkeypatch):
    monkeypatch.setattr(hazard_model, "TREES", 10)


def predicted(run, path):
    return pl.read_csv(io.StringIO(run("predict", "survival", path).stdout), infer_schema_length=None)


def test_predictions_follow_the_risk_and_fill_the_tiers(survival_home, run, loans_file):
    answers, loans = predicted(run, loans_file), readers.read_for_scoring(LENDING_CLUB, loans_file)
    assert answers["id"].cast(pl.String).equals(loans["id"])
    assert np.corrcoef(answers["default_probability"], loans["rate"])[0, 1] > 0.5
    assert (answers["expected_return"] <= answers["score"]).all()
    assert (answers["tier"] == "Gold").mean() == pytest.approx(0.05, abs=0.02)
    assert answers.filter(tier="Gold")["score"].min() >= answers.filter(tier="Silver")["score"].max()
    assert answers["wildcard"].mean() == pytest.approx(0.1, abs=0.04)


@pytest.mark.parametrize("unlike", [{"listed": "2021-06"}, {"amount": 90_000, "income": 900_000}, {"rate": 45.0}])
def test_a_listing_unlike_the_training_data_gets_the_cautious_return(survival_home, run, listings_file, unlike):
    usual, answers = predicted(run, listings_file()), predicted(run, listings_file(**unlike))
    assert not usual["cautious"].any() and answers["cautious"].all()
    assert (answers["expected_return"] <= answers["score"] - 0.0099).all()
    assert answers["note"].str.contains("cautious").all()


def test_the_report_holds_the_studys_figures(survival_home, run):
    report = json.loads(run("report", "survival", "--json").stdout)
    titles = {chart["title"] for section in report["sections"] for chart in section.get("charts", [])}
    assert titles >= {
        *("Survival curves by grade", "Simulated and historical returns", "Return against inclusiveness"),
        *(
            "Return against risk, by outcome",
            "Return against risk, by grade",
            "Share of each quarter's loans in a tier",
        ),
    }
    assert report["fitted"]["last_month"] < report["held_out"]["first_month"]
    assert report["metrics"]["concordance"]["low"] > 0.55
    assert "└─" in run("report", "survival").stdout


def test_a_model_as_of_a_date_is_the_same_whatever_came_later(survival_home, few_trees, monkeypatch):
    as_of, loans = date(2012, 6, 1), store.loans(LENDING_CLUB)
    later = pl.col("last_payment") > as_of
    rewritten = loans.filter(pl.col("issued") <= as_of).with_columns(
        status=pl.when(later).then(pl.lit("charged_off")).otherwise("status"),
        recoveries=pl.lit(500.0),
    )
    models = []
    for frame in (loans, rewritten):
        monkeypatch.setattr(store, "loans", lambda _, frame=frame: frame)
        models.append(SurvivalModel.train(Options(LENDING_CLUB, as_of=as_of)))
    assert models[0].predict(loans).equals(models[1].predict(loans))
    assert models[0].report["data"]["last_month"] == "2012-01"


def stored(run, tmp_path, loans_file, keep=True, drop=()):
    """Load some of the synthetic loans, without some columns."""
    loans = pl.read_csv(gzip.decompress(loans_file.read_bytes()), infer_schema=False)
    loans.filter(pl.col("loan_amnt").is_not_null(), keep).drop(drop).write_csv(tmp_path / "part.csv")
    run("load", tmp_path / "part.csv")


def test_it_trains_on_an_export_that_lacks_most_columns(run, tmp_path, loans_file, listings_file, few_trees):
    drop = ["id", "grade", "sub_grade", "fico_range_low", "installment", "last_pymnt_d", "total_rec_int", "funded_amnt"]
    stored(run, tmp_path, loans_file, drop=drop)
    assert "credit_score" in run("train", "survival").output
    assert predicted(run, listings_file())["default_probability"].is_between(0.01, 0.9).all()


def test_too_few_months_to_walk_forward_still_train_and_say_so(run, tmp_path, loans_file, few_trees, monkeypatch):
    monkeypatch.setattr(hazard_model, "LEAST_DEFAULTS", 30)
    stored(run, tmp_path, loans_file, keep=pl.col("issue_d").str.ends_with("2014"))
    run("train", "survival")
    assert "too few months to walk forward" in run("report", "survival").stdout


@pytest.mark.parametrize(
    ("keep", "drop"),
    [
        (pl.col("issue_d") == "Jan-2012", []),
        (pl.col("loan_status") == "Fully Paid", []),
        (pl.col("loan_status") == "Current", []),
        (True, ["int_rate"]),
        (True, ["total_pymnt", "total_rec_int", "last_pymnt_d"]),
    ],
)
def test_data_that_cannot_support_it_is_refused_and_nothing_is_saved(run, tmp_path, loans_file, keep, drop):
    stored(run, tmp_path, loans_file, keep, drop)
    assert "Cannot train survival" in run("train", "survival", ok=False).stderr
    assert not model_file.trained_path("survival").exists()


def test_unemployment_is_used_when_loaded_and_travels_with_the_model(survival_home, run, tmp_path, few_trees):
    states = store.loans(LENDING_CLUB, ["state"])["state"].unique().sort()
    rows = [
        f"{s},{y}-{m:02d},{4 + n % 7}" for n, s in enumerate(states) for y in range(2007, 2013) for m in range(1, 13)
    ]
    (tmp_path / "rates.csv").write_text("\n".join(["state,month,rate", *rows]))
    run("load", tmp_path / "rates.csv")
    run("train", "survival", "--as-of", "2012-06")
    model, loans = tasks.current("survival"), store.loans(LENDING_CLUB).head(50)
    assert "state" in model.columns
    assert "state_unemployment" in [item["feature"] for item in model.report["importances"]]
    assert not model.predict(loans)["score"].equals(model.predict(loans.drop("state"))["score"])


def test_the_second_study_runs_on_other_data(survival_home):
    results, *figures = portfolios.sections()
    every_loan = next(row for row in results["tables"][0]["rows"] if row[0] == "Every loan")
    assert float(every_loan[2].rstrip("%")) > float(every_loan[3].rstrip("%"))  # his convention flatters
    assert all(part.get("charts") or part.get("outline") for part in figures)
    json.dumps(figures, allow_nan=False)
