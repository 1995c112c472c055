# ruff: noqa: F811 (fixtures are imported, then named as arguments)
import pytest
from playwright.sync_api import expect

from loanforest.app.export import standalone_page
from loanforest.lending import tasks
from loanforest.lending.reporting.charts import Chart, Section, Table, band, series
from tests.app.browser import PHONE, assert_usable, chromium, page, site  # noqa: F401

ENTRIES = {"Loan amount": "$12,000", "Annual income": "60k", "Monthly debt payments": "500", "Credit score": "720"}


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
        expect(page.get_by_role("table", name="Your chance by loan amount")).to_be_visible()
        assert page.url == f"{site}/?estimate" and not context.cookies()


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


def test_a_double_click_sends_once(page):
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request))
    page.goto("/")
    for label, entry in ENTRIES.items():
        page.get_by_label(label, exact=True).fill(entry)
    page.get_by_role("button", name="See my estimate").dblclick(delay=100)
    expect(page.locator("#chance")).to_be_visible()
    assert len(posts) == 1


def test_the_later_of_a_score_and_a_description_stands(page):
    send(page, ENTRIES)
    page.get_by_text("I don't know my credit score").click()
    page.get_by_role("radio", name="Fair").check()
    expect(page.get_by_label("Credit score", exact=True)).to_have_value("")
    page.get_by_label("Credit score", exact=True).fill("700")
    expect(page.get_by_role("radio", name="Fair")).not_to_be_checked()


def test_another_lenders_pages_are_accessible(page, odd_home):
    page.goto("/")
    page.get_by_role("button", name="See my estimate").click()
    expect(page.get_by_label("<b>Size</b>")).to_be_focused()
    assert_usable(page)
    for label, entry in {
        "<b>Size</b>": "9000",
        "Action": "36",
        "Income": "2600",
        "Debt": "20",
        "Bureau": "600",
    }.items():
        page.get_by_label(label).fill(entry)
    page.get_by_label("Code").select_option("1")
    page.get_by_label("Yes").check()
    page.get_by_role("button", name="See my estimate").click()
    expect(page.locator("#chance")).to_be_visible()
    assert_usable(page)


def test_the_empty_state_is_accessible(page, empty_book_home):
    page.goto("/")
    assert_usable(page)


def test_a_months_income_and_too_large_an_amount_are_each_put_right_in_one_tap(page):
    send(page, {**ENTRIES, "Loan amount": "50k", "Annual income": "5,000"})
    assert_usable(page)
    page.get_by_role("button", name="Use $60,000 a year").click()
    expect(page.get_by_text("Was that for a month?")).to_be_hidden()
    page.get_by_role("button", name="instead").click()
    expect(page.get_by_text("Annual income: $60,000 a year")).to_be_visible()
    expect(page.locator("#chance")).to_be_visible()


def test_the_first_mistake_gets_the_focus(page):
    send(page, {**ENTRIES, "Annual income": "plenty", "Credit score": ""})
    field = page.get_by_label("Annual income")
    expect(field).to_be_focused()
    expect(field).to_have_value("plenty")
    expect(field).to_have_accessible_description("Enter an amount in digits, such as 1,250. Your own, before tax.")
    assert_usable(page)


@pytest.mark.parametrize("change", [{}, {"Credit score": "560"}, {"Loan amount": "900,000"}], ids=str)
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
    grades, money = [series(f"R{i}", ["a"], [2000], "bar") for i in range(5)], {"y_format": "money"}
    section = Section(
        title=markup,
        text=[markup],
        outline=[markup],
        tables=[Table(title="", columns=["", markup], rows=[[markup, "1"]])],
        charts=[
            Chart(title=markup, x_format="integer", series=lines, y_min=-5, **axes),
            Chart(title="Bars", x_format="text", series=bars, horizontal=True, stacked=True, **axes),
            Chart(title="Money", x_format="text", series=grades, ranked=True, currency="EUR", **axes | money),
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
    assert page.evaluate("Chart.instances[2].scales.y.ticks.at(-1).label") == "€2K"
    colours = page.evaluate("Chart.instances[2].data.datasets.map((set) => set.backgroundColor.toLowerCase())")
    assert (colours[0], colours[-1], len(set(colours))) == ("#14503a", "#5e1d33", 5)
    assert_usable(page)
