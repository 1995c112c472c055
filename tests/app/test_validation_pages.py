"""The model document, and the Monitoring and Losses pages, in a browser."""

import polars as pl
from sklearn.metrics import roc_auc_score

import loanforest
from loanforest.lending.sample_book import make_book
from tests.app.browser import assert_usable, chromium, page, site  # noqa: F401


def test_the_saved_document_is_the_models_page_and_needs_no_server(run, book_home, page, tmp_path):  # noqa: F811
    run("report", "quality", "--html", tmp_path / "quality.html")
    page.goto((tmp_path / "quality.html").as_uri())
    saved = page.locator("h2").all_inner_texts()
    assert {"Cut-offs", "Vintages", "Each input's effect", "Fairness: Sex", "Verdict"} <= set(saved)
    assert_usable(page)
    page.goto("/models/quality")
    assert page.locator("h2").all_inner_texts() == [*saved, "Versions"]
    assert "Fairness: Sex" in page.request.get("/models/quality/document.html").text()


def test_the_held_out_predictions_give_the_reports_auc(run, book_home, tmp_path):
    run("report", "approval", "--predictions", tmp_path / "held_out.csv")
    rows, report = pl.read_csv(tmp_path / "held_out.csv"), loanforest.report("approval")
    assert len(rows) == report["held_out"]["rows"] and rows["application_no"].is_unique().all()
    assert (
        abs(roc_auc_score(rows["held_out_actual"], rows["held_out_prediction"]) - report["metrics"]["auc"]["value"])
        < 1e-4
    )


def test_monitoring_and_losses_are_usable_empty_and_full(book_home, page):  # noqa: F811
    page.goto("/monitoring")
    assert_usable(page)
    for seed in (1, 2):
        loanforest.evaluate("quality", make_book(2_000 * seed, seed))
    for address in ("/monitoring", "/losses", "/losses?as_of=2023-12", "/losses?as_of=June"):
        page.goto(address)
        assert_usable(page)
