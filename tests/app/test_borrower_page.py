import html
import logging
import re
import socket

import pytest

from loanforest.lending import borrower
from tests.app.examples import APPLICATION, BOOK_FORM, FORM, words

GUESS = "credit_score.guess"


def chance(response):
    found = re.search('id="chance">([^<]+)', response.text)
    return found and found[1]


def hidden_entries(text):
    pairs = re.findall(r'type="hidden" name="(.*?)" value="(.*?)"', text)
    return {html.unescape(name): html.unescape(value) for name, value in pairs}


def test_the_form_and_the_api_give_the_same_number(client):
    probability = client.post("/api/v1/approval", json=APPLICATION).json["probability"]
    assert chance(client.post("/", data=FORM)) == f"{probability:.0%}"


def test_the_page_shows_the_whole_answer(client):
    form = {"amount": "24000", "term": "60", "income": "60k", "debt": "1,000", "credit_score": "690"}
    values = {"amount": 24_000, "term": 60, "income": 60_000, "debt": 1_000, "credit_score": 690}
    answer = borrower.answer(borrower.current_estimator(), borrower.Applicant(values))
    response = client.post("/", data=form)
    best, worst = answer.price.best, answer.price.worst
    assert answer.reasons and answer.steps
    for expected in (
        answer.chance.verdict,
        f"Average applicant {answer.chance.average:.0%}",
        "not an offer",
        "January 2009 to December 2011",
        "starter model (version 0)",
        "established credit history",
        f"{best.grade} to {worst.grade}",
        f"{best.rate:.1f}% to {worst.rate:.1f}%",
        f"${best.monthly_payment:,.0f} to ${worst.monthly_payment:,.0f}",
        f"Interest over 5 years ${answer.price.likely.total_interest:,.0f}",
        "origination fee",
        *(f"{reason.fact} {reason.context}" for reason in answer.reasons),
        *(f"{step.text} {step.merit:.0%}" for step in answer.steps),
    ):
        assert expected in words(response)
    assert re.findall(r' you">([^<]+)', response.text) == [chance(response)]


@pytest.mark.parametrize(
    ("name", "entry", "message"),
    [
        ("amount", "lots", "in digits"),
        ("amount", "", "would like to borrow"),
        ("income", "0", "from $1"),
        ("income", "50", "for a whole year"),
        ("debt", " ", "or 0 if you have none"),
        ("debt", "-1", "from $0"),
        ("debt", "200 a week", "in digits"),
        ("debt", "-5%", "percentage from 0"),
        ("credit_score", "900", "from 300 to 850"),
        ("credit_score", "", "choose a description"),
    ],
)
def test_a_mistake_is_shown_beside_its_field_and_the_entries_are_kept(client, name, entry, message):
    form = {**FORM, name: entry}
    response = client.post("/", data=form)
    assert response.status_code == 422
    [(field, problem)] = re.findall(r'id="(\w+)-problem">([^<]+)', response.text)
    assert field == name and message in problem
    kept = {name: value for value, name in re.findall(r'type="text".*?value="(.*?)".*?name="(\w+)"', response.text)}
    assert kept == {name: value.removeprefix("$") for name, value in form.items() if name != "term"}


@pytest.mark.parametrize(
    "entries",
    [
        {"income": "$60,000/yr", "debt": "500 a month"},
        {"income": "5k per month", "debt": "6,000 a year"},
        {"debt": "10%"},
        {"credit_score": "740ish", "amount": "about $10k"},
    ],
    ids=str,
)
def test_the_same_figures_may_be_typed_in_many_ways(client, entries):
    response = client.post("/", data=FORM | entries)
    assert "$10,000. Term: 3 years. Annual income: $60,000 a year. Monthly debt payments: $500 a month." in words(
        response
    )
    assert chance(response) == chance(client.post("/", data=FORM))


def test_no_debt_may_be_said_in_a_word(client):
    assert "payments: $0 a month" in words(client.post("/", data=FORM | {"debt": "None"}))


@pytest.mark.parametrize(
    ("income", "offer"),
    [("900 a month", None), ("12,500", "$150,000"), ("5000", "$60,000"), ("12,500 a year", None), ("24,000", None)],
)
def test_an_income_is_questioned_only_if_it_looks_like_a_months_and_names_no_period(client, income, offer):
    found = re.search(
        r"Was that for a month\? Use (\S+) a year", words(client.post("/", data=FORM | {"income": income}))
    )
    assert (found and found[1]) == offer


def test_each_button_sends_entries_that_give_what_it_promised(client):
    page = client.post("/", data=FORM | {"amount": "24,000", "debt": "1,400", "credit_score": "", GUESS: "Good"}).text
    steps = re.findall(r"<strong>(\d+%)</strong> chance</span>(.+?)</form>", page, re.S)
    assert steps
    for promised, form in steps:
        assert chance(client.post("/", data=hidden_entries(form))) == promised


def test_typed_text_stays_text(client):
    response = client.post("/", data={**FORM, "amount": '"><b>bold</b>'})
    assert "<b>" not in response.text and "&lt;b&gt;bold" in response.text


@pytest.mark.parametrize("entry", ["", "no idea", "?"])
def test_a_description_stands_in_for_an_unknown_score_which_is_never_stated_as_fact(client, entry):
    guessed = client.post("/", data={**FORM, "credit_score": entry, GUESS: "Good"})
    assert chance(guessed) == chance(client.post("/", data={**FORM, "credit_score": "700"}))
    assert "about 700 (a guess" in words(guessed) and "score: 700" not in words(guessed)


def test_a_typed_score_outranks_a_description_but_says_so_and_offers_the_other(client):
    response = client.post("/", data={**FORM, GUESS: "Poor"})
    assert chance(response) == chance(client.post("/", data=FORM))
    assert "also chose “Poor”. This estimate uses the number" in words(response)
    other = client.post("/", data=hidden_entries(response.text.partition("</form>")[0]))
    assert "about 570 (a guess" in words(other)


def test_no_figure_is_given_outside_what_the_model_has_seen(client):
    response = client.post("/", data={**FORM, "amount": "900,000"})
    assert response.status_code == 200
    assert "next to no applications outside" in words(response)
    assert chance(response) is None and "Monthly payment" not in response.text


def test_a_hopeless_application_is_not_called_impossible(client):
    assert chance(client.post("/", data={**FORM, "credit_score": "450"})) == "&lt;1%"


def test_a_picture_that_would_be_blank_becomes_a_sentence(client):
    response = client.post("/", data={**FORM, "debt": "2,500"})
    assert "stays under 1%" in words(response) and "<table" not in response.text


def test_nothing_typed_is_stored_or_logged(client, home, caplog):
    caplog.set_level(logging.DEBUG, logger="app")
    response = client.post("/", data={**FORM, "income": "61234"})
    assert response.status_code == 200
    assert response.headers["Cache-Control"] == "private, max-age=0" and "Set-Cookie" not in response.headers
    assert not re.search(r'(href|action|src)="[^"]*61,?234', response.text)
    assert "61234" not in caplog.text
    assert not home.exists()


def test_a_crash_is_logged_without_what_was_typed(client, monkeypatch, caplog):
    def crash(estimator, applicant):
        raise ValueError(f"cannot answer {applicant}")

    monkeypatch.setattr(borrower, "answer", crash)
    response = client.post("/", data={**FORM, "income": "61234"})
    assert response.status_code == 500 and "Something went wrong" in response.text
    assert "ValueError" in caplog.text and "in crash" in caplog.text
    assert "61234" not in caplog.text and hidden_entries(response.text)["income"] == "61234"


def test_the_page_answers_with_the_database_down(client, monkeypatch, caplog):
    with socket.socket() as unheard:  # ours, so nothing else is on that port, and not listening
        unheard.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DATABASE_URL", f"postgresql://loans:hunter2@127.0.0.1:{unheard.getsockname()[1]}/loans")
        assert chance(client.post("/", data=FORM))
        assert client.get("/models/approval").status_code == client.get("/healthz").status_code == 200
        data = client.get("/data")
    assert data.status_code == 503 and "DATABASE_URL" in data.text
    assert "hunter2" not in data.text + caplog.text


def test_a_damaged_model_is_explained_to_the_operator_but_not_to_the_public(client, public_client, damage, caplog):
    path = damage("approval")
    private, public = client.post("/", data=FORM), public_client.post("/", data=FORM)
    assert private.status_code == public.status_code == 503
    assert "loanforest train approval" in private.text and str(path) in private.text
    assert str(path) not in public.text and str(path) in caplog.text


def test_a_damaged_grade_model_costs_only_the_price(client, damage):
    damage("grade")
    response = client.post("/", data=FORM)
    assert chance(response) and "rate cannot be estimated" in response.text


def test_an_answer_from_synthetic_data_says_so(client, trained_home):
    assert "SYNTHETIC DATA" in client.get("/").text
    assert "SYNTHETIC DATA" in client.post("/", data=FORM).text


def test_another_lenders_form_is_in_its_own_words_and_currency(client, book_home):
    form = client.get("/").text
    assert list(dict.fromkeys(re.findall(r'<(?:input|select)[^>]* name="(.+?)"', form))) == list(BOOK_FORM)
    assert '<option value="Debt consolidation">' in form and "4 years</label>" in form
    response = client.post("/", data=BOOK_FORM)
    assert chance(response) and "Loan amount: €9,000." in words(response) and "Grade (R1 is best)" in words(response)
    assert not re.search(r"\$|Lending Club|FICO", form + response.text)


def test_a_years_income_in_a_box_for_a_months_and_a_slipped_score_are_caught(client, book_home):
    assert "Use €2,600 a month" in words(client.post("/", data=BOOK_FORM | {"net_monthly_income": "31,200"}))
    assert client.post("/", data=BOOK_FORM | {"bureau_score": "6000"}).status_code == 422


@pytest.mark.parametrize(
    ("lacking", "said"),
    [
        (["approval"], ["Likely cost", "chance of repaying", "not the chance of approval"]),
        (["approval", "grade"], ["chance of repaying", "What would help most"]),
        (["approval", "quality"], ["Likely cost", "What moves your grade", "not an offer", "Try it"]),
    ],
)
def test_a_book_without_decisions_still_has_a_useful_page(client, book_home, lacking, said):
    for task in lacking:
        (book_home / "models" / f"{task}.pkl").unlink()
    text = words(client.post("/", data=BOOK_FORM))
    assert all(each in text for each in said) and "chance of a loan" not in text
    assert "approved?" not in client.get("/").text


def test_a_lender_without_a_model_gets_an_empty_state_and_never_the_starters(client, public_client, empty_book_home):
    staff, public = client.get("/"), public_client.get("/")
    assert staff.status_code == public.status_code == 200
    assert "loanforest train" in staff.text and "loanforest train" not in public.text
    assert "Example Credit has no model yet" in words(client.post("/", data=FORM))


ODD_FORM = {
    'loan "size"': "9 000",
    "action": "3 years",
    "income.k": "2600,50 SEK",
    "debt share": "20",
    "code": "1",
    "owner": "1",
    "bureau_score": "600",
    "overdrafts_90d": "1",
}


def test_the_form_takes_peoples_units_whatever_the_book_uses_and_shows_the_apr(client, odd_home):
    response = client.post("/", data=ODD_FORM)
    row = {**ODD_FORM, 'loan "size"': 9000, "action": 36, "income.k": 2.6005, "debt share": 0.2, "owner": True}
    assert chance(response) == f"{client.post('/api/v1/approval', json=row).json['probability']:.0%}"
    rate, apr = re.search(r"Interest rate (\S+)%.+APR, with the fee (\S+)%", words(response)).groups()
    assert 1.8 < float(apr) - float(rate) < 2.5 and "origination fee of SEK 270" in words(response)
    assert "<b>" not in response.text and "<Odd>" not in response.text
    step = re.search(r"<strong>(\d+%)</strong> chance</span>(.+?)</form>", response.text, re.S)
    assert chance(client.post("/", data=hidden_entries(step[2]))) == step[1]
