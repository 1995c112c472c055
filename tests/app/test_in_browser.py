# ruff: noqa: F811 (fixtures are imported, then named as arguments)
import pytest
from playwright.sync_api import expect

from loanforest.app.export import standalone_page
from loanforest.lending import tasks
from loanforest.lending.reporting.charts import Chart, Section, Table, band, series
from tests.app.browser import PHONE, assert_usable, chromium, page, site  # noqa: F401

ENTRIES = {"Amount to borrow": "$12,000", "Yearly income": "60k", "Monthly debt payments": "500", "Credit score": "720"}


def send(page, entries):
    page.goto("/")
    for label, entry in entries.items():
        page.get_by_label(label, exact=True).fill(entry)
    with page.expect_navigation():
        page.get_by_role("button", name="See my estimate").click()


def test_a_borrower_gets_the_whole_answer_on_a_phone_without_javascript(chromium, site):
    with chromium.new_context(base_url=site, viewport=PHONE, java_script_enabled=False) as context:
        page = context.new_page()
        send(page, ENTRIES)
        expect(page.locator("#chance")).to_be_in_viewport()
        expect(page.get_by_role("table", name="Your chance at other amounts and scores")).to_be_visible()
        assert page.url == f"{site}/" and not context.cookies()


def test_the_form_works_by_keyboard_alone(page):
    page.goto("/")
    for key in ("Tab", "Enter", "Tab"):  # through the skip link to the first field
        page.keyboard.press(key)
    for entry in ("12000", None, "60000", "500", ""):
        page.keyboard.press("ArrowRight") if entry is None else page.keyboard.type(entry)
        page.keyboard.press("Tab")
    for key in ("Enter", "Tab", "ArrowDown", "Tab", "Enter"):  # "I don't know my score", the second choice, send
        page.keyboard.press(key)
    expect(page.get_by_text("about 740 (a guess")).to_be_visible()
    expect(page.get_by_text("Interest over 5 years")).to_be_visible()


def test_back_and_forward_bring_back_each_answer_with_its_figures(page):
    amount = page.get_by_label("Amount to borrow")
    send(page, ENTRIES)
    amount.fill("30,000")
    page.get_by_role("button", name="Update my estimate").click()
    expect(page.get_by_text("For $30,000, with")).to_be_visible()
    page.go_back()
    expect(page.get_by_text("For $12,000, with")).to_be_visible()
    expect(amount).to_have_value("12,000")
    page.go_back()
    expect(page).to_have_title("Would your loan be approved? · Loanforest")
    expect(amount).to_have_value("$12,000")
    page.go_forward()
    expect(page.get_by_text("For $12,000, with")).to_be_visible()
    assert page.evaluate("localStorage.length + sessionStorage.length") == 0
    page.reload()
    expect(amount).to_have_value("")


def test_a_months_income_and_too_large_an_amount_are_each_put_right_in_one_tap(page):
    send(page, {**ENTRIES, "Amount to borrow": "50k", "Yearly income": "5,000"})
    assert_usable(page)
    page.get_by_role("button", name="Use $60,000 a year").click()
    expect(page.get_by_text("Was that for a month?")).to_be_hidden()
    page.get_by_role("button", name="Try $35,000 instead").click()
    expect(page.get_by_text("For $35,000, with a credit score of 720 and 10% of your $60,000 a year")).to_be_visible()
    expect(page.locator("#chance")).to_be_visible()


def test_the_first_mistake_gets_the_focus(page):
    send(page, {**ENTRIES, "Yearly income": "plenty", "Credit score": ""})
    field = page.get_by_label("Yearly income")
    expect(field).to_be_focused()
    expect(field).to_have_value("plenty")
    expect(field).to_have_accessible_description("Enter an amount in digits, such as 1,250. Your own, before tax.")
    assert_usable(page)


@pytest.mark.parametrize("change", [{}, {"Credit score": "560"}, {"Amount to borrow": "900,000"}], ids=str)
def test_answers_are_accessible(page, change):
    send(page, {**ENTRIES, **change})
    expect(page.get_by_role("heading", name="Your estimate")).to_be_visible()
    assert_usable(page)


@pytest.mark.parametrize("path", ["/", "/models", *(f"/models/{task}" for task in tasks.TASKS), "/data", "/nowhere"])
def test_pages_are_accessible_on_first_run(page, path):
    page.goto(path)
    assert_usable(page)


def test_the_data_page_is_accessible_with_data_and_its_figures_open(page, trained_home):
    page.goto("/data")
    page.get_by_text("Show the figures").first.click()
    expect(page.get_by_role("columnheader", name="Rejections")).to_be_visible()
    assert_usable(page)


def test_an_exported_page_draws_every_style_from_one_file(page, tmp_path):
    markup = "</script><b>'bold\"</b>"
    styles = ("line", "dashed", "step", "faint", "points", "marker", "bar")
    lines = [*(series(style, [1, 2, 3], [1, None, 3], style) for style in styles), band("band", [1, 3], [0, 1], [2, 4])]
    bars = [series(markup, [markup, "b"], [1, 2], "bar")]
    axes = {"x_label": "x", "y_label": "y", "y_format": "number"}
    section = Section(
        title=markup,
        text=[markup],
        outline=[markup],
        tables=[Table(title="", columns=["", markup], rows=[[markup, "1"]])],
        charts=[
            Chart(title=markup, x_format="integer", series=lines, y_min=-5, **axes),
            Chart(title="Bars", x_format="text", series=bars, horizontal=True, stacked=True, **axes),
        ],
    )
    path = tmp_path / "page.html"
    path.write_text(standalone_page(markup, [section]), encoding="utf-8")
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(path.as_uri())

    assert fetched == [path.as_uri()]
    expect(page.get_by_role("heading", level=1)).to_have_text(markup)
    assert page.locator("b").count() == 0
    drawn = page.evaluate("Object.values(Chart.instances).map((chart) => chart.data.datasets.map((set) => set.data))")
    assert len(drawn[0]) == len(styles) + 2  # a band has two edges
    assert drawn[0][-1] == [{"x": 1, "y": 2}, {"x": 3, "y": 4}]
    assert page.evaluate("Chart.instances[0].data.datasets[0].pointRadius")[::2] == [3, 3]  # no line joins these two
    assert page.evaluate("Chart.instances[0].scales.y.min") <= -5
    assert drawn[1] == [[{"x": 1, "y": markup}, {"x": 2, "y": "b"}]]
    assert_usable(page)
