from datetime import date

import polars as pl

from loanforest.app import history
from loanforest.lending import store
from loanforest.lending.lendingclub import LENDING_CLUB
from tests.app.examples import words

JANUARY, MARCH = date(2011, 1, 1), date(2011, 3, 1)


def test_the_empty_data_page_says_how_to_fill_it(client):
    response = client.get("/data")
    assert response.status_code == 200 and "loanforest load FILE" in response.text


def test_the_data_page_shows_what_is_loaded(client, run, sample_files):
    run("load", *sample_files)
    text, summary = words(client.get("/data")), store.summary(LENDING_CLUB)
    assert f"Loans {summary['loans']:,}" in text and f"Rejections {summary['rejections']:,}" in text
    for expected in ("SYNTHETIC DATA", "Approval rate", "Grade mix", "Defaults", summary["files"][0]["name"]):
        assert expected in text


def test_another_lenders_page_is_in_its_own_terms(client, run, empty_book_home, book_file):
    run("load", book_file)
    text = words(client.get("/data"))
    assert "€" in text and "R5" in text
    assert not any(word in text for word in ("$", "Unemployment", "Lending Club"))


def test_a_book_with_no_dates_or_amounts(client, run, home, write):
    home.mkdir()
    (home / "profile.toml").write_text("[columns]\nx = {}\ny = {}")
    run("load", write("a.csv", "x,y\n1,2\n3,4\n"))
    text = words(client.get("/data"))
    assert "Loans 2 No dates" in text and "By month" not in text and "Loan amounts" not in text
    (home / "profile.toml").write_text("[columns]\nx = { scale = 10 }\ny = {}")
    assert "must be loaded again: a.csv" in words(client.get("/data"))


def plotted(grades=(), **columns):
    zeros = dict.fromkeys(("loans", "amount", "defaulted", "ended", "rejections"), 0)
    monthly = pl.DataFrame({"month": [JANUARY, MARCH], **zeros, **columns})
    grades = pl.DataFrame(list(grades), {"month": pl.Date, "grade": pl.String, "loans": pl.Int64}, orient="row")
    charts = history.charts(LENDING_CLUB, monthly, grades)
    return {chart["title"]: {line["name"]: line["y"] for line in chart["series"]} for chart in charts}


def test_monthly_shares_leave_gaps_where_they_would_mislead():
    grades = [(JANUARY, "A", 20), (MARCH, "A", 20), (MARCH, "B", 20)]
    charts = plotted(grades, loans=[20, 40], rejections=[80, 0], defaulted=[5, 4], ended=[20, 10])
    assert charts["Approval rate"] == {"Approval rate": [0.2, None, None]}
    assert charts["Defaults"] == {"Defaulted": [0.25, None, 0.1]}
    assert charts["Loans still running"] == {"Still running": [0, None, 0.75]}
    assert charts["Grade mix"] == {"A": [1, None, 0.5], "B": [0, None, 0.5]}


def test_rejections_alone_give_one_chart():
    assert plotted(rejections=[80, 90]) == {"Applications": {"Rejections": [80, None, 90]}}
