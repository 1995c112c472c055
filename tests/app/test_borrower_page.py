import logging
import re
import socket

import pytest

from loanforest.lending import borrower
from tests.app.examples import APPLICATION, FORM, words


def chance(response):
    found = re.search('id="chance">([^<]+)', response.text)
    return found and found[1]


def test_the_form_and_the_api_give_the_same_number(client):
    probability = client.post("/api/v1/approval", json=APPLICATION).json["probability"]
    assert chance(client.post("/", data=FORM)) == f"{probability:.0%}"


def test_the_page_shows_the_whole_answer(client):
    form = {"amount": "24000", "term": "60", "income": "60k", "debt": "1,000", "credit_score": "690"}
    answer = borrower.answer(borrower.Applicant(24_000, 690, 20, 60_000, 60))
    response = client.post("/", data=form)
    best, worst = answer.price.best, answer.price.worst
    assert answer.reasons and answer.steps
    for expected in (
        answer.approval.verdict,
        f"Average applicant {answer.approval.average:.0%}",
        "not an offer",
        "January 2009 to December 2011",
        "starter model",
        f"{best.sub_grade} to {worst.sub_grade}",
        f"{best.rate:.1f}% to {worst.rate:.1f}%",
        f"${best.monthly_payment:,.0f} to ${worst.monthly_payment:,.0f}",
        f"Interest over 5 years ${answer.price.likely.total_interest:,.0f}",
        "origination fee",
        *(reason.text for reason in answer.reasons),
        *(f"{step.text} {step.probability:.0%}" for step in answer.steps),
    ):
        assert expected in words(response)
    assert re.findall(r' you">([^<]+)', response.text) == [chance(response)]


@pytest.mark.parametrize(
    ("name", "entry", "message"),
    [
        ("amount", "lots", "in digits"),
        ("amount", "", "would like to borrow"),
        ("income", "0", "from $1"),
        ("income", "50", "a whole year"),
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
    assert "For $10,000, with a credit score of 740 and 10% of your $60,000 a year" in words(response)
    assert chance(response) == chance(client.post("/", data=FORM))


def test_no_debt_may_be_said_in_a_word(client):
    assert "and 0% of your" in words(client.post("/", data=FORM | {"debt": "None"}))


def test_a_reason_does_not_praise_what_it_shows_to_be_below_par(client):
    text = words(client.post("/", data=FORM | {"credit_score": "680", "debt": "18%"}))
    assert "680 is high enough to be considered, though" in text and "low enough to be considered, though" in text


def test_typed_text_stays_text(client):
    response = client.post("/", data={**FORM, "amount": '"><b>bold</b>'})
    assert "<b>" not in response.text and "&lt;b&gt;bold" in response.text


def test_a_description_stands_in_for_an_unknown_score(client):
    guessed = client.post("/", data={**FORM, "credit_score": "", "guess": "good"})
    assert chance(guessed) == chance(client.post("/", data={**FORM, "credit_score": "700"}))
    assert "about 700 (a guess" in words(guessed)


def test_a_typed_score_outranks_a_description(client):
    response = client.post("/", data={**FORM, "guess": "poor"})
    assert chance(response) == chance(client.post("/", data=FORM))
    assert "a guess" not in words(response)


def test_no_figure_is_given_outside_what_the_model_has_seen(client):
    response = client.post("/", data={**FORM, "amount": "900,000"})
    assert response.status_code == 200
    assert "has only seen requests" in words(response)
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
    assert response.headers["Cache-Control"] == "no-store" and "Set-Cookie" not in response.headers
    assert not re.search(r'(href|action|src)="[^"]*61,?234', response.text)
    assert "61234" not in caplog.text
    assert not home.exists()


def test_a_crash_is_logged_without_what_was_typed(client, monkeypatch, caplog):
    def crash(applicant):
        raise ValueError(f"cannot answer {applicant}")

    monkeypatch.setattr(borrower, "answer", crash)
    response = client.post("/", data={**FORM, "income": "61234"})
    assert response.status_code == 500 and "Something went wrong" in response.text
    assert "ValueError" in caplog.text and "in crash" in caplog.text
    assert "61234" not in caplog.text + response.text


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
