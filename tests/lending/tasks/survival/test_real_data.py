"""The figures in docs/portfolios.md, against references worked out with other tools."""

import json

import pytest

from loanforest.lending import tasks
from loanforest.lending.lendingclub.studies import portfolios
from loanforest.lending.tasks import model_file


def test_the_cohort_earns_what_the_references_say(real_home):
    returns, concordance = portfolios.sections()[0]["tables"]
    lennon, ours = ({row[0]: float(row[column].rstrip("%")) for row in returns["rows"]} for column in (2, 3))
    assert [ours[f"Grade {grade}"] for grade in "ABC"] == pytest.approx([6.32, 6.50, 6.70], abs=0.02)
    assert [lennon[f"Grade {grade}"] for grade in "ABC"] == pytest.approx([7.10, 7.49, 7.89], abs=0.02)
    top = [value for name, value in ours.items() if name.startswith("Gold")]
    assert max(top) >= 10.0 and min(top) >= 9.8  # the trees' seeds alone move these by about 0.2
    assert min(float(value) for _, value in concordance["rows"][:2]) >= 0.658


def test_the_walk_forward_picks_earn_about_what_was_shown(real_home):
    report = tasks.current("survival").report
    figures = {name: metric["value"] for name, metric in report["metrics"].items()}
    assert report["held_out"]["first_month"] == "2010-09"
    assert figures["gross_return"] >= 0.087
    assert figures["shown_return"] == pytest.approx(figures["net_return"], abs=0.015)
    assert model_file.trained_path("survival").stat().st_size < 2_300_000


@pytest.mark.parametrize(
    ("name", "listings"),
    [
        ("browseNotes_2013.csv", 434),
        ("primaryMarketNotes_browseNotes_1-RETAIL.csv", 58),
        ("api_listing_2015-08-10.json", 155),
        ("trimmed_export_2007_2015.csv", 10_000),
    ],
)
def test_later_listings_lead_with_a_return_that_such_loans_earned(real_home, real_data, run, name, listings):
    result = json.loads(run("portfolio", real_data / "specimens" / name, "--budget", 2500, "--json").stdout)
    assert result["listings"] == listings and result["invested"] == 2500 and result["cautious"]
    assert 0.03 < result["expected_return"] < result["return_if_like_training"]
    assert all(pick["invest"] <= (pick["left_to_fund"] or pick["amount"]) for pick in result["picks"])


def test_a_budget_that_fits_within_two_caps_is_all_invested(real_home, real_data, run):
    caps = "--max-grade-percent", 15, "--max-state-percent", 5
    done = run("portfolio", real_data / "specimens" / "browseNotes_2013.csv", "--budget", 2500, *caps, "--json")
    assert json.loads(done.stdout)["invested"] == 2500
