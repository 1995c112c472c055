"""`loanforest reproduce`, and the first study's protocol. The second study's figures are tested with the investor's."""

from itertools import islice

import numpy as np
import polars as pl
import pytest

from loanforest.lending import store
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.lendingclub.studies import marketplace, portfolios, protocol
from loanforest.lending.tasks.survival import fitting
from tests.lending.tasks.helpers import load


@pytest.fixture
def short_runs(monkeypatch):
    """Only the runs with 50 trees and 1,000 rows, and the mean vote."""
    monkeypatch.setattr(marketplace, "APPROVAL_RUNS", marketplace.APPROVAL_RUNS[2:3])
    monkeypatch.setattr(marketplace, "QUALITY_RUNS", marketplace.QUALITY_RUNS[2:])


@pytest.mark.parametrize(("rows", "trained", "tested"), [(100, 100, 200), (5000, 400, 200)])
def test_a_draw_is_balanced_and_scored_on_other_rows(rows, trained, tested):
    table = pl.DataFrame({"amount": np.arange(3000.0), "y": np.arange(3000) < 300})
    draw = next(protocol.draws(table, ["amount"], rows))
    assert (len(draw.y), len(draw.y_test)) == (trained, tested)
    assert draw.y.mean() == draw.y_test.mean() == 0.5
    assert not set(draw.X[:, 0]) & set(draw.X_test[:, 0])
    assert ((draw.X[:, 0] < 300) == draw.y).all()


def test_both_studies_are_printed_and_saved_as_a_page(run, home, sample_files, short_runs, monkeypatch):
    monkeypatch.setattr(protocol, "MAX_DRAWS", 1)
    monkeypatch.setattr(portfolios, "TREES", 30)
    monkeypatch.setattr(fitting, "TREES", 20)
    run("load", *sample_files)
    printed, page = run("reproduce").stdout, (home / "studies.html").read_text()
    for title in (
        "SYNTHETIC DATA",
        "by Lennon",
        "First study: approval",
        "First study: sub-grade",
        "Second study: optimal",
    ):
        assert title in printed and title in page
    assert "Skipped" not in printed
    assert "<canvas" in page and "<script src" not in page


def test_what_the_data_cannot_support_is_skipped(run, tmp_path, sample_loans):
    assert "No loans are loaded" in run("reproduce", ok=False).stderr
    load(run, sample_loans.head(100), tmp_path)
    assert run("reproduce", "--output", tmp_path / "new" / "page.html").stdout.count("Skipped") == 5
    assert (tmp_path / "new" / "page.html").read_text().count("<p>Skipped") == 5


def test_the_first_study_gives_the_reference_figures(real_data, short_runs):
    """Standard tools score 71% on approval, 62% on charge-off, and 79% once the payments leak in."""
    store.load(LENDING_CLUB, real_data / "loans_2007_2011.csv.gz")
    store.load(LENDING_CLUB, real_data / "rejections_2009_2011.csv.gz")
    approval, _, quality = islice(marketplace.sections(), 3)
    for table, reference in zip((approval["tables"][0], *quality["tables"][:2]), (71, 62, 79), strict=True):
        by_engine = [float(cell.rstrip("%")) for cell in table["rows"][0][-3:]]
        assert by_engine == pytest.approx([reference] * 3, abs=2)
