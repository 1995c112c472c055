import csv
import io
import json
import re
import shutil

import jsonschema
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openapi_spec_validator import validate

from loanforest.lending import tasks
from loanforest.lending.profile import built_in_profile
from tests.app.examples import APPLICATION, FORM, LISTING
from tests.conftest import ROOT

FULLER = {**LISTING, "sub_grade": "B2", "purpose": "car", "earliest_credit": "1999-04", "inquiries_6m": 2, "id": 7}


def problem(response, status):
    """The one error shape."""
    assert response.status_code == status
    assert list(response.json) == ["error"] and list(response.json["error"]) == ["status", "message", "fields"]
    assert response.json["error"]["status"] == status
    return response.json["error"]


def row_schemas(client):
    """By path: the schema of one row, and a validator for the whole body."""
    document = client.get("/api/v1/openapi.json").json
    found = {}
    for path, methods in document["paths"].items():
        if "post" in methods:
            body = methods["post"]["requestBody"]["content"]["application/json"]["schema"]
            row = document["components"]["schemas"][body.get("oneOf", [body])[0]["$ref"].rpartition("/")[2]]
            found[path] = row, jsonschema.Draft202012Validator({**body, "components": document["components"]})
    return found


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
    assert answer["model"]["version"] == 0

    document = client.get("/api/v1/openapi.json").json
    schema = document["paths"][f"/api/v1/{task}"]["post"]["responses"]["200"]["content"]["application/json"]["schema"]
    jsonschema.validate(answer, {**schema, "components": document["components"]})


def test_the_document_is_valid_and_lists_only_what_is_served(client, public_client):
    whole, public = (each.get("/api/v1/openapi.json").json for each in (client, public_client))
    validate(whole)
    validate(public)
    assert set(public["paths"]) == {"/healthz", "/api/v1/approval", "/api/v1/grade"}
    assert {f"/api/v1/{task}" for task in tasks.TASKS} <= set(whole["paths"])


def probes(schema):
    """Values on each side of every edge that a field's schema has, and a few of every other kind."""
    values = [None, "", True, [], {}, "lots", "x" * 101, 0, 1, 2.5, 48, -1, 1e300]
    for part in schema.get("anyOf", [schema]):
        values += part.get("enum", [])[:2] + part.get("enum", [])[-3:]
        for edge in (part[key] for key in ("minimum", "maximum") if key in part):
            values += [edge, edge - 0.5, edge + 0.5]
    return values


@pytest.mark.parametrize("lender", ["home", "book_home", "odd_home"])
def test_the_document_is_exactly_as_strict_as_the_api(client, request, lender):
    request.getfixturevalue(lender)
    validate(client.get("/api/v1/openapi.json").json)
    tried = []
    for path, (row, validator) in row_schemas(client).items():
        [example] = row["examples"]
        assert validator.is_valid(example) and client.post(path, json=example).status_code == 200, path
        bodies = [{name: value for name, value in example.items() if name != left_out} for left_out in example]
        bodies += [example | {"misspelt": 1}, [example], [], [example, 1], {}]
        for name, schema in row["properties"].items():
            if schema not in tried and not path.endswith("portfolio"):
                tried.append(schema)
                bodies += [example | {name: value} for value in probes(schema)]
        for body in bodies:
            response = client.post(path, json=body)
            assert response.status_code in (200, 400, 422), (path, body)
            assert validator.is_valid(body) == (response.status_code == 200), (path, body, response.json)


@pytest.mark.parametrize("task", ["approval", "grade"])
def test_rows_of_the_lenders_own_file_get_the_answers_and_reasons_of_predict(client, run, odd_home, odd_rows, task):
    rows = odd_rows.head(60)
    rows.write_parquet(path := odd_home / "rows.parquet")
    expected = pl.read_csv(io.StringIO(run("predict", task, path, "--reasons").stdout))
    answers = client.post(f"/api/v1/{task}?reasons=true", json=rows.to_dicts()).json
    output = tasks.current(task).outputs[-1]
    assert [each[output] for each in answers] == pytest.approx(expected[output].to_list(), abs=1e-4)
    assert [each["reasons"] for each in answers] == [
        list(filter(None, row)) for row in expected.select("^reason_.$").rows()
    ]
    assert any(each["reasons"] for each in answers) and answers[0]["model"]["version"] == 1


@pytest.mark.parametrize("task", tasks.TASKS)
def test_an_array_gives_each_row_the_answer_that_it_gets_alone(client, task):
    rows = [FULLER, LISTING, {**LISTING, "amount": 90_000}, {**FULLER, "inquiries_6m": None, "purpose": "yacht"}]
    for row, answer in zip(rows, client.post(f"/api/v1/{task}", json=rows).json, strict=True):
        alone = client.post(f"/api/v1/{task}", json=row).json
        assert answer.pop("model") == alone.pop("model") and answer == pytest.approx(alone, abs=1e-6)


def test_an_array_names_the_row_at_fault_and_has_a_limit(client):
    rows = [APPLICATION] * 10_000
    assert len(client.post("/api/v1/approval", json=rows).json) == 10_000
    assert "10,000 rows" in problem(client.post("/api/v1/approval", json=[*rows, APPLICATION]), 413)["message"]
    assert list(
        problem(client.post("/api/v1/approval", json=[APPLICATION, {**APPLICATION, "dti": -2}]), 422)["fields"]
    ) == ["1.dti"]


def test_the_routes_follow_the_model_under_a_running_server(client, empty_book_home, book_template):
    assert "/api/v1/approval" not in client.get("/api/v1/openapi.json").json["paths"]
    assert "loanforest train approval" in problem(client.post("/api/v1/approval", json=APPLICATION), 404)["message"]
    shutil.copytree(book_template / "models", empty_book_home / "models")
    row, _ = row_schemas(client)["/api/v1/approval"]
    assert "Tenant" in row["properties"]["housing"]["enum"]
    assert "amount" in problem(client.post("/api/v1/approval", json=APPLICATION), 422)["fields"]


def test_approval_takes_typed_numbers_and_further_fields(client):
    typed = {"amount": "$10,000", "credit_score": "740", "dti": "10%", "employment_years": 0, "state": "CA"}
    assert client.post("/api/v1/approval", json=typed).json == client.post("/api/v1/approval", json=APPLICATION).json


def test_an_unfamiliar_application_is_flagged_and_gets_no_verdict(client):
    answer = client.post("/api/v1/approval", json={**APPLICATION, "amount": 900_000}).json
    assert "outside the range" in answer["note"] and answer["verdict"] is None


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
        (" " * (2**25 + 1), "application/json", 413, "32 MB"),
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
    name=st.sampled_from(list(built_in_profile().columns)),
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
    examples = re.findall(r"curl \S+?(/api/[^\s']+)'? --json '(.+?)'\n```(?:\n\n```json\n(.+?)```)?", manual, re.S)
    assert len(examples) == manual.count("curl ")
    for path, body, shown in examples:
        answer = client.post(path, json=json.loads(body))
        assert answer.json.keys() == json.loads(shown).keys() if shown else answer.status_code == 200
