"""A scorecard, and its query run in both databases."""

import io
import os
import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import psycopg2
import pytest

import loanforest

PROFILE = """
grades = ["A", "B's", "C"]
[columns]
id = { role = "id" }
opened = { type = "date" }
amount = { role = "amount", more_is = "worse" }
term = { role = "term" }
rate = { role = "rate", more_is = "worse" }
grade = { role = "grade" }
'net "pay"; --' = { type = "money", more_is = "better" }
score = { type = "count", band = 20, more_is = "better" }
accounts = { type = "count" }
job = { type = "category" }
owner = { type = "flag" }
bad = { role = "status", values = { repaid = [0], defaulted = [1] } }
[derived]
burden = { value = '_payment / "net ""pay""; --"', more_is = "worse" }
per_account = { value = "EXTRACT(year FROM opened) / accounts" }
"""
JOBS = ["=1+1", "it's'); DROP TABLE loans; --", "clerk", "100% \\ sure"]


def book(size=4000):
    rng = np.random.default_rng(0)
    grade, job, owner, accounts = (rng.integers(top, size=size) for top in (3, 4, 2, 6))
    amount, pay, score = (
        rng.integers(1, 40, size) * 50_000.0,
        rng.lognormal(11, 0.4, size).round(2),
        rng.integers(500, 800, size),
    )
    risk = (
        -2 + 0.5 * grade + 0.4 * job - 0.6 * owner + 0.03 * amount / pay - (score - 650) / 100 + 0.8 * (accounts == 1)
    )
    rows = {
        "id": np.arange(size),
        "opened": np.datetime64("2000-01-01") + rng.integers(7000, size=size),
        "amount": amount,
        "term": rng.choice([12, 60], size),
        "rate": 4.0 * grade,
        "grade": np.array(["A", "B's", "C"])[grade],
        'net "pay"; --': pay,
        "score": score,
        "accounts": accounts,
        "job": np.array(JOBS)[job],
        "owner": owner == 1,
        "bad": 1 * (rng.random(size) < 1 / (1 + np.exp(-risk))),
    }
    gaps = {"score": 7, "job": 11, "owner": 13, "grade": 17, "rate": 17}
    return pl.DataFrame(rows).with_columns(pl.when(pl.col("id") % every > 0).then(name) for name, every in gaps.items())


@pytest.fixture
def train(home):
    def train(profile=PROFILE):
        home.mkdir(exist_ok=True)
        (home / "profile.toml").write_text(profile)
        loanforest.load(book())
        return loanforest.train("quality", model="scorecard")["quality"]

    return train


def test_the_query_gives_predicts_scores_and_the_table_its_points(run, database, home, train):
    report = train()
    query = run("export", "quality", "--format", "sql").stdout
    raw = (
        psycopg2.connect(os.environ["DATABASE_URL"])
        if database == "postgres"
        else sqlite3.connect(home / "loanforest.sqlite")
    )
    with closing(raw):
        (cursor := raw.cursor()).execute(query)
        names = [each[0] for each in cursor.description]
        found = sorted((int(row[names.index("id")]), row[-2], float(row[-1])) for row in cursor.fetchall())
    _, points, chance = np.array(found).T
    np.testing.assert_allclose(chance, loanforest.predict("quality", book())["charge_off_probability"], rtol=1e-9)
    np.testing.assert_allclose(points, 600 + 20 * np.log2((1 - chance) / chance / 50))

    table = pl.read_csv(io.StringIO(run("export", "quality", "--format", "csv").stdout))
    main = table.filter(card="main")
    assert {"burden", "per_account", "grade", "owner", "score"} <= set(main["input"])
    assert main.group_by("input").len()["len"].max() <= 9 and not table["bin"].str.starts_with("=").any()
    assert not {"grade", "rate", "burden"} & set(table.filter(card="before pricing")["input"])
    for (name,), part in main.filter(~pl.col("bin").str.starts_with("blank")).group_by("input"):
        signs = set(part["points"].diff().sign().drop_nulls())
        assert len(signs) <= 1 and signs <= {"score": {1}, "amount": {-1}, "burden": {-1}, "grade": {-1}}.get(
            name, signs
        )
    compared = next(section for section in report["sections"] if section["title"] == "The models compared")
    auc = {row[0]: float(row[2]) for row in compared["tables"][0]["rows"]}
    assert auc["Scorecard (served)"] == pytest.approx(auc["The blend"], abs=0.02)


def test_what_cannot_be_exported_is_named(run, train):
    assert "--model scorecard" in run("export", "quality", ok=False).stderr
    train(PROFILE.replace("EXTRACT(year FROM opened) / accounts", "LN(accounts)"))
    assert "derived.per_account uses LN" in run("export", "quality", "--format", "sql", ok=False).stderr
