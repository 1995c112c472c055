"""Fu, Marcus and Zheng, "Loan Approval and Quality Prediction in the Lending Club Marketplace", by its own protocol.

The protocol is not the product's: it splits at random, balances the classes, and here lets outcomes leak in on purpose.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import ml
from loanforest.lending import months, progress, store
from loanforest.lending.evaluation.metrics import r_squared
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.lendingclub.studies import protocol
from loanforest.lending.modelling import engines, features
from loanforest.lending.modelling.engines import Engine
from loanforest.lending.reporting.charts import Section, Table

APPLICATION = ["amount", "dti", "employment_years", "zip", "state"]
CREDIT = [
    *("term", "income", "home_ownership", "purpose", "delinquencies_2y", "inquiries_6m", "open_accounts"),
    *("total_accounts", "public_records", "revolving_balance", "revolving_utilization"),
]
LISTING = [*APPLICATION, *CREDIT, "rate", "installment", "sub_grade"]
ENGINES: dict[Engine, str] = {"own": "Ours", "sklearn-trees": "Ours, their trees", "sklearn": "scikit-learn"}
MIN_ROWS = 150  # of each class
MAX_MONTHS = 72  # the study saw Lending Club's first years, before the files grew to millions of rows
SLOW = 500_000  # trees times rows: from here on, a run is made once and with our forest alone


class Run(NamedTuple):
    trees: int
    rows: int
    voting: str
    published: str


APPROVAL_RUNS = [
    Run(50, 1000, "majority", "76%"),
    Run(100, 500, "majority", "69%"),
    Run(50, 1000, "mean", "87%"),
    Run(500, 1000, "mean", "89%"),
    Run(50, 5000, "mean", "87%"),
    Run(1000, 1000, "mean", "95%"),
    Run(500, 10_000, "mean", "92%"),
    Run(1000, 20_000, "mean", "94%"),
]
QUALITY_RUNS = [Run(50, 1000, "majority", "50-60%"), Run(100, 500, "mean", "79%"), Run(50, 1000, "mean", "79%")]


def sections() -> Iterator[Section]:
    loans = store.loans(LENDING_CLUB, ["issued", *LISTING, "credit_score", "status", "total_payment"])
    applications = _applications(loans)
    yield _approval(applications)
    yield _employment(applications)
    yield _quality(loans)
    yield _grade(loans)


def _applications(loans: pl.DataFrame) -> pl.DataFrame:
    shared = (
        store.monthly(LENDING_CLUB)
        .filter(pl.col("loans") > 0, pl.col("rejections") > 0)["month"]
        .head(MAX_MONTHS)
        .to_list()
    )
    approved = loans.select("issued", *APPLICATION, y=True).filter(pl.col("issued").is_in(shared))
    if not shared:
        return approved
    rejections = store.rejections(
        LENDING_CLUB, ["applied", *APPLICATION], since=shared[0], before=months.shift(shared[-1], 1)
    )
    rejected = rejections.select(pl.col("applied").dt.month_start().alias("issued"), *APPLICATION, y=False)
    return pl.concat([approved, rejected.filter(pl.col("issued").is_in(shared))])


def _enough(table: pl.DataFrame) -> bool:
    return min(table["y"].sum(), (~table["y"]).sum()) >= MIN_ROWS


def _skipped(title: str, needs: str) -> Section:
    return Section(title=title, text=[f"Skipped: it needs at least {MIN_ROWS} {needs}."])


def _among_rejections(condition: pl.Expr) -> pl.Expr:
    """The share of its month's rejections for which the condition holds, on every row."""
    return condition.filter(~pl.col("y")).mean().over("issued")


def _span(table: pl.DataFrame) -> str:
    issued = table["issued"].sort()
    return months.span(months.iso(issued[0]), months.iso(issued[-1]))


def _runs(title: str, table: pl.DataFrame, columns: Sequence[str], runs: Sequence[Run]) -> Table:
    rows = []
    with progress.bar(title, len(runs), "experiments") as bar:
        for run in runs:
            quick = run.trees * run.rows < SLOW
            samples = list(islice(protocol.draws(table, columns, run.rows), None if quick else 1))
            # scikit-learn's forest cannot take a majority vote.
            settings = {"voting": run.voting} if run.voting == "majority" else {}
            figures = [
                protocol.accuracy(samples, run.trees, engine, **settings)
                if engine == "own" or (quick and not (settings and engine == "sklearn"))
                else "-"
                for engine in ENGINES
            ]
            trees, drawn = f"{run.trees:,}", len(samples[0].y)
            if drawn == run.rows:
                rows.append([run.voting, trees, f"{drawn:,}", run.published, *figures])
            else:  # the data cannot spare as many rows, so the figures do not belong side by side
                rows.append([run.voting, trees, f"{run.rows:,}", run.published, *["-"] * len(figures)])
                rows.append([run.voting, trees, f"{drawn:,}", "-", *figures])
            bar.update()
    return Table(title=title, columns=["Voting", "Trees", "Rows", "Published", *ENGINES.values()], rows=rows)


def _approval(applications: pl.DataFrame) -> Section:
    title = "First study: approval"
    # Where only loans have a ZIP code, having one would be the answer.
    table = applications.filter(_among_rejections(pl.col("zip").is_not_null()) > 0.95)
    if not _enough(table):
        return _skipped(title, "loans and as many rejections with ZIP codes, from the same months")
    shares = protocol.importances(list(protocol.draws(table, APPLICATION, 1000)))
    published = {"amount": "37%", "dti": "21%", "employment_years": "8%"}
    rows = [
        [features.label(LENDING_CLUB, name), figure, f"{shares.get(name, 0):.0%}"] for name, figure in published.items()
    ]
    rows.append(["ZIP code and state", "34%", f"{shares.get('zip', 0) + shares.get('state', 0):.0%}"])
    return Section(
        title=title,
        text=[f"Balanced samples from {_span(table)}, the months in which rejections give a ZIP code."],
        tables=[
            _runs("Accuracy", table, APPLICATION, APPROVAL_RUNS),
            Table(title="Importances", columns=["Input", "Published", "Ours"], rows=rows),
        ],
    )


def _employment(applications: pl.DataFrame) -> Section:
    title = "First study: the employment default value"
    new_job = pl.col("employment_years").eq_missing(0)
    defaulted = _among_rejections(new_job) > 0.5
    choices = {
        "Amount and DTI": APPLICATION[:2],
        "With employment": APPLICATION[:3],
        "Employment alone": APPLICATION[2:3],
    }
    rows = []
    for table in (applications.filter(~defaulted), applications.filter(defaulted)):
        if _enough(table) and table["employment_years"].count():
            share = table.filter(~pl.col("y")).select(new_job.mean()).item()
            figures = [protocol.accuracy(list(protocol.draws(table, columns, 1000))) for columns in choices.values()]
            rows.append([_span(table), f"{share:.0%}", *figures])
    if not rows:
        return _skipped(title, "loans and as many rejections with an employment length, from the same months")
    return Section(
        title=title,
        text=['Accuracy with 50 trees and 1,000 rows, apart for the months in which most rejections say "< 1 year".'],
        tables=[Table(title="", columns=["Months", 'Rejections "< 1 year"', *choices], rows=rows)],
    )


def _quality(loans: pl.DataFrame) -> Section:
    title = "First study: loan quality"
    table = loans.filter(pl.col("status").is_in(["paid", "charged_off"])).with_columns(
        y=pl.col("status") == "charged_off"
    )
    if not _enough(table):
        return _skipped(title, "repaid loans and as many charged off")
    shares = list(protocol.importances(list(protocol.draws(table, LISTING, 1000))).items())[:8]
    rows = [
        [features.label(LENDING_CLUB, name), "12%" if name == "rate" else "", f"{share:.0%}"] for name, share in shares
    ]
    return Section(
        title=title,
        text=[f"Balanced samples of repaid and charged-off loans from {_span(table)}."],
        tables=[
            _runs("Accuracy from the listing", table, LISTING, QUALITY_RUNS),
            _runs("Accuracy once the total paid leaks in", table, [*LISTING, "total_payment"], QUALITY_RUNS),
            Table(title="Importances, from the listing", columns=["Input", "Published", "Ours"], rows=rows),
        ],
    )


def _grade(loans: pl.DataFrame) -> Section:
    title = "First study: sub-grade"
    table = loans.with_columns(features.values(LENDING_CLUB, loans, ["sub_grade"]).to_series().alias("y")).drop_nulls(
        "y"
    )
    if len(table) < MIN_ROWS or table["y"].n_unique() < 2:
        return _skipped(title, "graded loans")
    choices = {
        "The approval inputs": APPLICATION,
        "With the credit report, but no score": [*APPLICATION, *CREDIT],
        "With the score too": [*APPLICATION, *CREDIT, "credit_score"],
    }
    rows = []
    for name, columns in choices.items():
        scores = [_grade_scores(draw) for draw in protocol.draws(table, columns, 1000, balanced=False)]
        rows.append([name, *(f"{score:z.2f}" for score in np.mean(scores, axis=0))])
    return Section(
        title=title,
        text=["R² with 50 trees and 1,000 rows. The study does not list its inputs here, so three sets are tried."],
        tables=[
            Table(title="Published", columns=["Forest", "Ordinal regression"], rows=[["0.20", "0.22"]]),
            Table(title="Run again", columns=["Inputs", *ENGINES.values(), "Our ordinal regression"], rows=rows),
        ],
    )


def _grade_scores(draw: protocol.Draw) -> list[float]:
    settings: dict[str, Any] = {"n_estimators": 50, "max_features": 1 / 3}
    forests = [engines.grow("RandomForestRegressor", engine, draw.X, draw.y, "Trees", **settings) for engine in ENGINES]
    # With a column for every other row, the regression needs a penalty.
    ordinal = ml.OrdinalLogisticRegression(alpha=10, tol=1e-6).fit(draw.X, draw.y)
    predictions = [*(f.predict(draw.X_test) for f in forests), ordinal.predict_proba(draw.X_test) @ ordinal.classes_]
    return [r_squared(draw.y_test, np.rint(predicted))[0] for predicted in predictions]
