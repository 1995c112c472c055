import gzip
import io
import json
from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from loanforest.lending import readers, store, tasks
from loanforest.lending.cashflows.histories import DEFAULTED
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.lendingclub.studies import portfolios
from loanforest.lending.tasks import model_file
from loanforest.lending.tasks.base import Options
from loanforest.lending.tasks.survival import book, fitting
from loanforest.lending.tasks.survival.model import SurvivalModel
from tests.lending.cashflows.made import drawn


@pytest.fixture
def few_trees(monkeypatch):
    monkeypatch.setattr(fitting, "TREES", 10)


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
        monkeypatch.setattr(store, "loans", lambda *_, frame=frame: frame)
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
    monkeypatch.setattr(fitting, "MIN_DEFAULTS", 30)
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
        (True, ["total_pymnt", "total_rec_int", "total_rec_prncp", "last_pymnt_d"]),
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
    model, loans = tasks.current("survival", 2), store.loans(LENDING_CLUB).head(50)
    assert "state" in model.columns
    assert "state_unemployment" in [item["feature"] for item in model.report["importances"]]
    assert not model.predict(loans)["score"].equals(model.predict(loans.drop("state"))["score"])


def test_the_second_study_runs_on_other_data(survival_home):
    results, *figures = portfolios.sections()
    every_loan = next(row for row in results["tables"][0]["rows"] if row[0] == "Every loan")
    assert float(every_loan[2].rstrip("%")) > float(every_loan[3].rstrip("%"))  # his convention flatters
    assert all(part.get("charts") or part.get("outline") for part in figures)
    json.dumps(figures, allow_nan=False)


def test_a_listing_without_a_date_is_of_today(survival_home, run, listings_file):
    today = predicted(run, listings_file(listed=f"{date.today():%Y-%m}"))
    for listed in (None, [None] * 299 + ["2018-12"]):
        answers = predicted(run, listings_file(listed=listed)).head(299)
        assert answers["cautious"].all() and answers["expected_return"].equals(today["expected_return"].head(299))


def test_a_running_loan_is_told_that_this_is_its_chance_at_issue(survival_home, run, listings_file):
    notes = predicted(run, listings_file(listed=None, issued="2018-06", status="Current"))["note"]
    assert notes.str.contains("chance at issue").all() and notes.str.contains("loanforest losses").all()
    assert not predicted(run, listings_file())["note"].str.contains("at issue").any()


def test_the_report_counts_the_loans_that_its_figures_rest_on(survival_home):
    report = tasks.current("survival").report
    backtest, grades, selection, tree, tiers = report["sections"]
    assert backtest["tables"][0]["rows"][2][:2] == ["Every loan", f"{report['held_out']['rows']:,}"]

    loans = book.read(LENDING_CLUB)[0]
    listed = loans[loans.in_policy & (loans.histories.term == 36)]
    every_loan = dict(zip(grades["tables"][0]["columns"], grades["tables"][0]["rows"][-1], strict=True))
    assert every_loan["Defaulted so far"] == f"{listed.defaults / len(listed):.2%}"
    assert float(every_loan["Projected"][:-1]) > float(every_loan["Defaulted so far"][:-1])

    gold, cutoff = selection["tables"][0]["rows"][0], tasks.current("survival").cutoffs[0]
    assert f"Gold from {cutoff:.2%}" in tiers["text"][0] and float(gold[2][:-1]) > 100 * cutoff
    assert any("or blank" in line for line in tree["outline"])


@pytest.mark.parametrize("which", ["starter", "survival_home", "euro_home"])
@pytest.mark.parametrize("only_required", [False, True])
def test_a_worse_applicant_never_gets_a_lower_chance_of_default(request, which, only_required, loans_file, book_file):
    if which != "starter":
        request.getfixturevalue(which)
    elif tasks.saved("survival").outdated:
        pytest.skip("A format-1 model gives its old answers")
    model = tasks.current("survival")
    profile, source = model.profile, book_file if which == "euro_home" else loans_file
    loans = readers.read_for_scoring(profile, source, columns=model.required if only_required else model.columns)
    loans = loans.drop_nulls(model.required)
    swept = [name for name in loans.columns if profile.columns[name].more_is]
    assert swept
    for name in swept:
        steps = loans[name].drop_nulls().sort().gather_every(max(loans[name].count() // 60, 1))
        rows = loans.head(15).drop(name).join(steps.to_frame(), how="cross", maintain_order="left_right")
        chances = model.predict(rows)["default_probability"].to_numpy().reshape(15, -1)
        sign = 1 if profile.columns[name].more_is == "worse" else -1
        assert (sign * np.diff(chances) >= -1e-6).all(), name


def test_an_absent_column_does_not_move_the_mean(euro_home, book_file):
    model = tasks.current("survival")
    loans = readers.read_for_scoring(model.profile, book_file, columns=model.columns).drop_nulls(model.required)

    def chances(rows):
        return model.predict(rows)["default_probability"].to_numpy()

    full = chances(loans)
    for name in set(loans.columns) - set(model.required):
        assert chances(loans.drop(name)).mean() == pytest.approx(full.mean(), abs=0.005), name
    least, blank = (
        chances(loans.select(model.required)),
        chances(loans.with_columns(loans["risk_class"].clear(len(loans)))),
    )
    assert least.mean() == pytest.approx(full.mean(), abs=0.01)
    for grade in model.profile.grades:
        rows = (loans["risk_class"] == grade).to_numpy()
        assert [least[rows].mean(), blank[rows].mean()] == pytest.approx([full[rows].mean()] * 2, abs=0.03), grade


PLAIN_PROFILE = """
currency = "JPY"
note = 5000
[columns]
start = { role = "issued" }
sum = { role = "amount" }
months = { role = "term" }
"rate = %" = { role = "rate" }
"a.b c" = { more_is = "worse" }
state = { role = "status", values = { running = ["on"], defaulted = ["bad"], repaid = ["done"] } }
closed = { role = "ended" }
"""


@pytest.mark.parametrize(("terms", "rate"), [([1, 3, 6], 0.0), (list(range(6, 481, 6)), 4.0)], ids=["short", "long"])
def test_a_book_with_dates_of_closing_and_no_grades_learns_its_true_risk(home, run, tmp_path, few_trees, terms, rate):
    risk, term = np.random.default_rng(4).random(8_000), np.resize(terms, 8_000)
    hazard = (0.04 if max(terms) < 12 else 0.004) * np.exp(1.5 * (risk - 0.5))
    loans = drawn(8_000, hazard, 0.01, term)
    closed = loans.issued + loans.months

    def day(months):
        return [date(2020 + month // 12, month % 12 + 1, 15) if month <= 47 else None for month in months.tolist()]

    state = np.select([closed > 47, loans.ending == DEFAULTED], ["on", "bad"], "done")
    columns = {"start": day(loans.issued), "sum": 2e6, "months": term, "rate = %": rate, "a.b c": risk}
    pl.DataFrame(columns | {"state": state, "closed": day(closed)}).write_csv(tmp_path / "book.csv")
    home.mkdir(exist_ok=True)
    (home / "profile.toml").write_text(PLAIN_PROFILE)
    run("load", tmp_path / "book.csv")
    run("train", "survival")

    answers = predicted(run, tmp_path / "book.csv")
    truth = hazard / (hazard + 0.01) * (1 - (0.99 - hazard) ** term)
    assert answers["default_probability"].mean() == pytest.approx(truth.mean(), rel=0.1)
    assert np.corrcoef(answers["default_probability"], truth)[0, 1] > 0.9
    text = run("report", "survival").stdout
    assert "$" not in text and "Grade" not in text and "nan" not in text.split()
    picked = run("portfolio", tmp_path / "book.csv", "--budget", "50k", ok=bool(rate))
    assert "¥50,000 in 10 of" in picked.stdout if rate else "expected to earn a profit" in picked.stderr


def test_a_book_without_rates_or_dates_of_default_is_told_so(home, run, tmp_path):
    home.mkdir(exist_ok=True)
    lines = [line for line in PLAIN_PROFILE.splitlines() if '"rate"' not in line and '"ended"' not in line]
    (home / "profile.toml").write_text("\n".join(lines))
    (tmp_path / "book.csv").write_text("start,sum,months,a.b c,state\n2020-01-15,100,12,1,bad\n")
    run("load", tmp_path / "book.csv")
    assert "the role rate, and one of the roles that date a default" in run("train", "survival", ok=False).stderr


def test_a_row_alone_gets_the_answer_that_it_gets_in_a_file(survival_home, loans_file):
    model = tasks.current("survival")
    loans = readers.read_for_scoring(LENDING_CLUB, loans_file).gather_every(500)
    loans = loans.with_columns(pl.when(pl.int_range(pl.len()) % 3 > 0).then(name) for name in ("sub_grade", "dti"))
    for rows in (loans, loans.select(model.required)):
        assert_frame_equal(pl.concat(map(model.predict, rows.iter_slices(1))), model.predict(rows), rel_tol=1e-4)
