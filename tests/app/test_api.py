import csv
import io
import json
import re

import jsonschema
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openapi_spec_validator import validate

from loanforest.app.api import openapi
from loanforest.app.api.inputs import Listing
from loanforest.lending import tasks
from tests.app.examples import APPLICATION, FORM, LISTING
from tests.conftest import ROOT

FULLER = {**LISTING, "sub_grade": "B2", "purpose": "car", "earliest_credit": "1999-04", "inquiries_6m": 2, "id": 7}


def problem(response, status):
    """The one error shape."""
    assert response.status_code == status
    assert list(response.json) == ["error"] and list(response.json["error"]) == ["status", "message", "fields"]
    assert response.json["error"]["status"] == status
    return response.json["error"]


@pytest.mark.parametrize("task", tasks.TASKS)
def test_an_answer_equals_that_of_predict_and_fits_the_document(client, run, tmp_path, task):
    path = tmp_path / "one.csv"
    path.write_text(f"{','.join(FULLER)}\n{','.join(map(str, FULLER.values()))}\n")
    [expected] = csv.DictReader(io.StringIO(run("predict", task, path).stdout))
    answer = client.post(f"/api/v1/{task}", json=FULLER).json
    for name in tasks.current(task).outputs:
        wanted = (
            expected[name] if isinstance(answer[name], str) else pytest.approx(json.loads(expected[name]), abs=1e-4)
        )
        assert answer[name] == wanted
    assert answer["model"]["task"] == task and answer["model"]["source"] == "starter"

    document = client.get("/api/v1/openapi.json").json
    schema = document["paths"][f"/api/v1/{task}"]["post"]["responses"]["200"]["content"]["application/json"]["schema"]
    jsonschema.validate(answer, {**schema, "components": document["components"]})


def test_the_document_is_valid_and_lists_only_what_is_served(client, public_client):
    whole, public = (each.get("/api/v1/openapi.json").json for each in (client, public_client))
    validate(whole)
    validate(public)
    assert set(public["paths"]) == {"/healthz", "/api/v1/approval", "/api/v1/grade"}
    assert {f"/api/v1/{task}" for task in tasks.TASKS} <= set(whole["paths"])


def test_every_route_has_an_example_that_it_answers(client):
    for path, operation in openapi.operations(client.application).items():
        [example] = operation.body.model_json_schema()["examples"]
        assert client.post(path, json=example).status_code == 200


def test_approval_takes_typed_numbers_and_further_fields(client):
    typed = {"amount": "$10,000", "credit_score": "740", "dti": "10%", "employment_years": 0, "state": "CA"}
    assert client.post("/api/v1/approval", json=typed).json == client.post("/api/v1/approval", json=APPLICATION).json


def test_an_unfamiliar_application_is_flagged_and_gets_no_verdict(client):
    answer = client.post("/api/v1/approval", json={**APPLICATION, "amount": 900_000}).json
    assert "only seen" in answer["note"] and answer["verdict"] is None


@pytest.mark.parametrize(("name", "value"), [("amount", "lots"), ("amount", "-5"), ("credit_score", "851")])
def test_the_api_refuses_in_the_words_of_the_form(client, name, value):
    error = problem(client.post("/api/v1/approval", json={**APPLICATION, name: value}), 422)
    assert error["fields"][name] in client.post("/", data={**FORM, name: value}).text


def test_every_field_at_fault_is_named(client):
    wrong = {"term": 48, "rate": 0.1065, "dti": None, "sub_grade": "Z9", "incme": 1, "open_accounts": True}
    assert set(problem(client.post("/api/v1/quality", json={**LISTING, **wrong}), 422)["fields"]) == set(wrong)


@pytest.mark.parametrize(
    ("body", "content_type", "status", "message"),
    [
        ("{", "application/json", 400, "not valid JSON"),
        (b"\xff", "application/json", 400, "not valid JSON"),
        ("[" * 9000, "application/json", 400, "not valid JSON"),
        ("[1]", "application/json", 400, "one JSON object"),
        ('{"amount": NaN, "credit_score": 740, "dti": 10}', "application/json", 422, "amount"),
        (" " * 20_000, "application/json", 413, "16 KB"),
        ("{}", "text/plain", 415, "Content-Type"),
    ],
    ids=["cut short", "not text", "deep", "a list", "NaN", "too large", "not JSON"],
)
def test_a_bad_body_gets_the_error_shape(client, body, content_type, status, message):
    assert message in problem(client.post("/api/v1/approval", data=body, content_type=content_type), status)["message"]


def test_other_failures_get_the_same_shape(client, damage):
    problem(client.get("/api/v1/nothing"), 404)
    wrong_method = client.get("/api/v1/approval")
    problem(wrong_method, 405)
    assert "POST" in wrong_method.headers["Allow"]
    damage("quality")
    assert "loanforest train quality" in problem(client.post("/api/v1/quality", json=LISTING), 503)["message"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    task=st.sampled_from(tasks.TASKS),
    name=st.sampled_from(list(Listing.model_fields)),
    value=st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12) | st.lists(st.integers()),
)
def test_any_value_gets_an_answer_or_a_refusal(client, task, name, value):
    response = client.post(f"/api/v1/{task}", json={**LISTING, name: value})
    if response.status_code == 200:
        assert None not in [response.json[output] for output in tasks.current(task).outputs]
    else:
        problem(response, 422)


def test_the_manual_covers_every_route_and_its_examples_run(client):
    manual = (ROOT / "docs" / "api.md").read_text()
    for path in client.get("/api/v1/openapi.json").json["paths"]:
        assert path in manual
    examples = re.findall(r"curl \S+?(/api/\S+) --json '(.+?)'\n```(?:\n\n```json\n(.+?)```)?", manual, re.S)
    assert len(examples) == manual.count("curl ")
    for path, body, shown in examples:
        answer = client.post(path, json=json.loads(body))
        assert answer.json.keys() == json.loads(shown).keys() if shown else answer.status_code == 200
