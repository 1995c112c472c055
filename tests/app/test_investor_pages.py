import gzip
import html
import io
import json
import re

import polars as pl
import pytest
from playwright.sync_api import expect

from loanforest.app import create_app
from loanforest.app.investor import api as investor_api
from loanforest.app.investor import pages, uploads
from loanforest.lending.tasks import model_file
from tests.app.browser import assert_usable, chromium, page, site  # noqa: F401

pytestmark = pytest.mark.usefixtures("survival_home")


@pytest.fixture
def client():
    return create_app({"ALL_PAGES": True}).test_client()


def upload(client, content, name="listings.csv", **fields):
    data = {"file": (io.BytesIO(content), name), "budget": "2500", **fields}
    return client.post("/invest", data=data, follow_redirects=True)


def test_an_uploads_compares_reads_and_downloads(page, listings_file):  # noqa: F811
    page.goto("/invest")
    assert_usable(page)
    page.get_by_label("Listings file").set_input_files(listings_file())
    page.get_by_label("Budget").fill("lots")
    page.get_by_role("button", name="Pick loans").click()
    expect(page.get_by_label("Budget", exact=True)).to_be_focused()
    page.get_by_label("Budget", exact=True).fill("$500")
    page.get_by_role("button", name="Pick again").click()
    expect(page.get_by_text("in 20 of 300 listings")).to_be_visible()
    assert_usable(page)

    for box in page.get_by_role("checkbox").all()[:2]:
        box.check()
    page.get_by_role("button", name="Compare ticked loans").click()
    expect(page.get_by_role("heading", name="Loans side by side")).to_be_visible()
    assert_usable(page)
    page.locator("ul.actions a").first.click()
    expect(page.get_by_text("Why it scores as it does", exact=True)).to_be_visible()
    assert_usable(page)

    page.get_by_role("link", name="Back to the picks").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert pl.read_csv(download.value.path())["invest"].sum() == 500


def test_the_example_is_one_click_away_and_marked(page):  # noqa: F811
    page.goto("/invest")
    page.get_by_role("button", name="Try an example").click()
    expect(page.get_by_text("These listings are synthetic")).to_be_visible()
    page.get_by_role("button", name="All listings").click()
    page.get_by_role("button", name="Next").click()
    expect(page.locator("table.loans tbody tr").first.locator("td").nth(4)).to_have_text("51")
    page.locator("table.loans a").first.click()
    page.get_by_role("link", name="Back to the picks").click()
    expect(page.get_by_text("Page 2 of")).to_be_visible()
    page.get_by_role("button", name="Picks (100)").click()
    expect(page.get_by_text("Page 1 of 2", exact=True)).to_be_visible()


def test_the_example_downloads_as_a_file_that_gives_the_same_picks(client):
    address = upload(client, client.get("/invest/example/listings.csv").data).request.path
    ours, theirs = (pl.read_csv(client.get(f"{each}/picks.csv").data) for each in ("/invest/example", address))
    assert len(ours) == 100 and ours.select("id", "score").equals(theirs.select("id", "score"))


def test_the_page_the_api_and_the_command_agree(client, run, listings_file):
    path = listings_file()
    command = json.loads(run("portfolio", path, "--budget", 2500, "--max-state-percent", 30, "--json").stdout)
    body = {"budget": 2500, "max_state_percent": 30, "listings": pl.read_csv(path).to_dicts()}
    api = client.post("/api/v1/portfolio", json=body).json
    shown = upload(client, path.read_bytes(), max_state_percent="30%")
    saved_picks = client.get(f"{shown.request.path}/picks.csv", query_string=shown.request.args).data
    ids = [pick["id"] for pick in command["picks"]]
    assert [pick["id"] for pick in api["picks"]] == ids == pl.read_csv(saved_picks, infer_schema=False)["id"].to_list()
    assert api["scenarios"] == command["scenarios"] and len(api["ranked"]) == 300
    assert f"{command['expected_return']:.1%}" in shown.text


def test_a_loans_page_gives_the_figures_of_its_row(client, run, listings_file):
    path = listings_file()
    ranked = json.loads(run("portfolio", path, "--budget", 25, "--json", "--all").stdout)["ranked"]
    address = upload(client, path.read_bytes()).request.path
    for wildcard in (True, False):
        loan = next(row for row in ranked if row["wildcard"] == wildcard)
        text = client.get(f"{address}/loans/{loan['row']}").text
        assert f"Loan {loan['id']}" in text and f"{loan['default_probability']:.1%}" in text
        assert ("A wildcard" in text) == wildcard


def test_text_from_a_file_stays_text(client, listings_file):
    path = listings_file(id=[f"<b>'{n}" for n in range(300)], purpose="<i>x", income=[None, *[70_000] * 299])
    shown = upload(client, path.read_bytes(), name="<u>.csv")
    address = shown.request.path
    for text in (shown.text, client.get(f"{address}/loans/2").text, client.get(f"{address}/compare?row=2&row=3").text):
        assert "&lt;b&gt;" in text and not any(tag in text for tag in ("<b>", "<i>", "<u>"))
    assert "not scored: income unknown" in client.get(f"{address}?show=all&page=99").text
    assert client.get(f"{address}/loans/1").status_code == 404


def test_rejections_are_named_as_such_however_many(client, sample_files, monkeypatch):
    monkeypatch.setattr(pages, "MAX_LISTINGS", 100)
    assert "holds rejected applications" in upload(client, sample_files[1].read_bytes()).text


def test_uploads_past_a_limit_are_refused(client, listings_file, monkeypatch):
    content = listings_file().read_bytes()
    monkeypatch.setattr(pages, "UNPACKED_BYTES", 5_000)
    refused = upload(client, gzip.compress(content), "listings.csv.gz")
    assert refused.status_code == 422 and "limit" in refused.text
    monkeypatch.setattr(pages, "UNPACKED_BYTES", 10**6)
    monkeypatch.setattr(pages, "MAX_LISTINGS", 100)
    assert "limit of 100 rows" in upload(client, content).text
    oversized = upload(client, bytes(33 * 2**20), budget="777", max_grade_percent="33")
    assert oversized.status_code == 413 and 'value="777"' in oversized.text and 'value="33"' in oversized.text
    too_many = client.post("/api/v1/portfolio", json={"budget": 100, "listings": [{}] * 50_001})
    assert too_many.status_code == 422 and "listings" in too_many.json["error"]["fields"]


@pytest.mark.parametrize(
    ("address", "status", "words"),
    [
        ("/invest/example?budget=", 422, "Enter the amount"),
        ("/invest/example?budget=20", 422, "at least one note of $25"),
        ("/invest/example?budget=99999999", 422, "$10,000,000"),
        ("/invest/example?budget=100&max_grade_percent=5", 422, "less than one note"),
        ("/invest/example/picks.csv?budget=x", 422, "budget"),
        ("/invest/example/compare?row=1", 422, "Tick from 2 to 4"),
        ("/invest/example/compare?row=1&row=-4", 404, "no such row"),
        ("/invest/example/loans/99999999999999999999", 404, "no such row"),
        ("/invest/0123", 404, "Upload the file again"),
    ],
)
def test_a_mistake_gets_a_page_that_says_what_to_do(client, address, status, words):
    answer = client.get(address)
    assert answer.status_code == status and words in answer.text


def test_a_missing_or_unreadable_file_keeps_what_was_typed(client):
    for answer in (client.post("/invest", data={"budget": "777"}), upload(client, b"\0\1hello", budget="777")):
        assert answer.status_code == 422 and 'id="file-problem"' in answer.text and 'value="777"' in answer.text


def test_another_file_and_a_restart_keep_the_budget_and_the_caps(client, listings_file):
    shown = upload(client, listings_file().read_bytes(), budget="777", max_state_percent="44")
    another = html.unescape(re.search(r'href="([^"]+)">Use another file', shown.text)[1])
    restarted = create_app({"ALL_PAGES": True}).test_client()
    for answer in (client.get(another), restarted.get(shown.request.url)):
        assert 'type="file"' in answer.text and 'value="777"' in answer.text and 'value="44"' in answer.text


@pytest.mark.parametrize("javascript", [True, False])
def test_ticks_outlast_pages_tabs_and_a_mistake(chromium, site, javascript):  # noqa: F811
    with chromium.new_context(base_url=site, java_script_enabled=javascript) as context:
        view = context.new_page()
        view.goto("/invest/example?budget=3000")
        view.get_by_role("checkbox").first.check()
        view.get_by_role("button", name="Compare ticked loans").click()
        expect(view.get_by_text("One is ticked")).to_be_visible()
        expect(view.get_by_role("checkbox").first).to_be_checked()
        view.get_by_role("button", name="Next").click()
        view.get_by_role("checkbox").first.check()
        view.get_by_role("button", name="All listings").click()
        view.get_by_role("button", name="Compare ticked loans").click()
        expect(view.locator("ul.actions a")).to_have_count(2)
        view.get_by_role("link", name="Back to the picks").click()
        expect(view.get_by_label("Budget", exact=True)).to_have_value("3000")
        view.get_by_role("link", name="Clear all ticks").click()
        expect(view.locator("input[name=row]:checked, input[name=row][type=hidden]")).to_have_count(0)


def test_long_ids_can_be_told_apart(client, listings_file):
    for stem in ("x" * 30, "y" * 90):
        text = upload(client, listings_file(id=[f"{stem}{n}{stem[30:]}" for n in range(300)]).read_bytes()).text
        names = re.findall(r'aria-label="Compare ([^"]+)"', text)
        assert len(set(names)) == len(names) == 50


def test_a_loans_page_tells_an_absent_column_from_a_clean_record(client, listings_file):
    def shown(**changes):
        address = upload(client, listings_file(**changes).read_bytes()).request.path
        return re.search(r"Months since a late payment</th><td[^>]*>([^<]+)", client.get(f"{address}/loans/1").text)[1]

    assert [shown(), shown(months_since_delinquency=[None] * 299 + [5])] == ["unknown", "none on record"]


def test_the_api_reads_a_listings_numbers_as_typed(client):
    listing = {"amount": "12k", "term": 36, "rate": "9%", "income": "$60,000", "dti": 10}
    typed, plain = (
        client.post("/api/v1/portfolio", json={"budget": "1k", "listings": [listing | changes]}).json
        for changes in ({}, {"amount": 12000, "rate": 9, "income": 60000})
    )
    assert typed == plain and typed["invested"] == 1000


def test_a_field_that_only_some_listings_leave_out_is_absent_and_not_blank(client):
    short = {"amount": 12000, "term": 36, "rate": 9, "income": 60000, "dti": 10}
    listings = [
        {"term": 36, "credit_score": 700},
        short | {"employment_years": 8, "months_since_delinquency": 3},
        short,
        short | {"employment_years": None, "months_since_delinquency": None},
        short | {"empLength": 96},
    ]

    def chances(listings):
        ranked = client.post("/api/v1/portfolio", json={"budget": 100, "listings": listings}).json["ranked"]
        return [each["default_probability"] for each in sorted(ranked, key=lambda each: each["row"])]

    unscored, *together = chances(listings)
    assert unscored is None and together[1] != pytest.approx(together[2])
    assert together == pytest.approx([chances([listing])[0] for listing in listings[1:]], rel=1e-5)


def test_the_api_refuses_what_would_take_too_long_or_too_much_memory(client, monkeypatch):
    assert client.post("/api/v1/portfolio", json={"budget": 100, "listings": [{}] * 600_000}).status_code == 413
    monkeypatch.setattr(investor_api, "MAX_FIELD_SETS", 1)
    short = {"amount": 12000, "term": 36, "rate": 9, "income": 60000, "dti": 10}
    answer = client.post("/api/v1/portfolio", json={"budget": 100, "listings": [short, short | {"fico": 700}]})
    assert answer.status_code == 422 and "different sets of fields" in answer.text


def test_another_lenders_pages_speak_of_it_alone(euro_home, euro_listings, client):
    form, picks = client.get("/invest"), upload(client, euro_listings.read_bytes(), budget="€500")
    others = (client.get(picks.request.path + rest) for rest in ("/loans/1", "/compare?row=1&row=2"))
    for answer in (form, picks, *others):
        assert answer.status_code == 200 and "€" in answer.text
        assert not re.search(r"\$|Lending Club|[ >][Ss]tate|n example", answer.text)
    assert "principal_eur" in form.text and client.get("/invest/example").status_code == 404


def test_a_lender_without_a_survival_model_is_told_what_to_do(client, tmp_path, monkeypatch):
    (tmp_path / "profile.toml").write_text('[columns]\nsum = { role = "amount" }')
    monkeypatch.setenv("LOANFOREST_HOME", str(tmp_path))
    answer = client.get("/invest")
    assert answer.status_code == 200 and "the roles issued, term, status, rate" in answer.text
    for rest in ("example", "example/listings.csv", "example/picks.csv", "example/loans/1", "example/compare"):
        answer = client.get(f"/invest/{rest}")
        assert answer.status_code == 404 and "no survival model yet" in answer.text
    assert client.get("/models/survival/document.html").status_code == 404


def test_only_the_latest_uploads_are_kept(client, listings_file, monkeypatch):
    monkeypatch.setattr(uploads, "KEPT", 1)
    first, second = (upload(client, listings_file().read_bytes()).request.path for _ in range(2))
    assert [client.get(address).status_code for address in (first, second)] == [404, 200]


def test_a_damaged_model_is_the_operators_to_fix(client):
    model_file.trained_path("survival").write_bytes(b"not a model")
    answer = client.get("/invest/example")
    assert answer.status_code == 503 and "loanforest train survival" in answer.text
