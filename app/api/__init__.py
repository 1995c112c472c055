"""The JSON API. `public` is the borrower's part, and `private` the part that needs ALL_PAGES."""

from typing import Any

from flask import Blueprint, Response, current_app, request
from pydantic_core import to_json
from werkzeug.exceptions import BadRequest, RequestEntityTooLarge

from loanforest.app import security
from loanforest.app.api import openapi, outputs
from loanforest.app.api.inputs import MAX_FIELD_SETS, MAX_ROWS, Inputs, Row, inputs_of
from loanforest.app.errors import current_model
from loanforest.app.fields import InvalidFields
from loanforest.lending import borrower, tasks
from loanforest.lending.tasks import scoring

public = Blueprint("api", __name__)
private = Blueprint("private_api", __name__)

_TOO_MANY = f"The limit is {MAX_ROWS:,} rows. Send them in parts, or use `loanforest predict`."
_ARRAYS = (
    "Send one row, or an array of rows to get an array of answers in the same order. The numbers are those of "
    f"`loanforest predict`. The rows of one array may have up to {MAX_FIELD_SETS} different sets of fields."
)


@public.get("/healthz")
def health() -> dict[str, str]:
    return {"status": "ok"}


@public.get("/api/v1/openapi.json")
def description() -> Response:
    return Response(to_json(openapi.document(current_app, security.is_staff()), indent=1), mimetype="application/json")


def _scoring_route(blueprint: Blueprint, task: str, answer: type[outputs.Answer], question: str) -> None:
    explains = issubclass(answer, outputs.Explained)

    def serve() -> Response:
        body, reasons = _body(), _wants_reasons()
        model = current_model(task)
        inputs = inputs_of(model)
        if isinstance(body, list):
            found: Any = _score(model, inputs, inputs.read_all(body), reasons)
        elif explains and not reasons:  # a frame would cost more than all the rest of the call
            found = _finish(model, model.predict_one(inputs.read(body)))
        else:
            [found] = _score(model, inputs, [inputs.read(body)], reasons)
        return Response(to_json(found), mimetype="application/json")

    def describe() -> openapi.Operation:
        row = inputs_of(tasks.current(task)).row_type
        return openapi.Operation(row, answer, f"{question}\n\n{_ARRAYS}", MAX_ROWS, explains)

    openapi.route(blueprint, f"/api/v1/{task}", serve, describe)


_scoring_route(public, "approval", outputs.ApprovalAnswer, "Will this application become a loan?")
_scoring_route(public, "grade", outputs.GradeAnswer, "Which grade would this application get?")
_scoring_route(private, "quality", outputs.QualityAnswer, "Will this loan default?")
_scoring_route(private, "survival", outputs.SurvivalAnswer, "When will this loan default, and what will it return?")


def _body() -> Row | list[Row]:
    body = openapi.read_json(MAX_ROWS, _TOO_MANY)
    if isinstance(body, dict):
        return body
    if not isinstance(body, list) or not all(isinstance(row, dict) for row in body):
        raise BadRequest("The body must be one JSON object, or an array of them.")
    if len(body) > MAX_ROWS:
        raise RequestEntityTooLarge(_TOO_MANY)
    return body


def _wants_reasons() -> bool:
    word = request.args.get("reasons", "false").lower() if request.query_string else "false"
    if word not in ("true", "false", "1", "0"):
        raise InvalidFields({"reasons": "Send true or false."})
    return word in ("true", "1")


def _score(model: Any, inputs: Inputs, rows: list[Row], reasons: bool) -> list[Row]:
    answers: list[Any] = [None] * len(rows)
    for places, frame in inputs.frames(rows):
        scored = scoring.score(model, frame, reasons)
        given = [name for name in scored.columns if name.startswith("reason_")]
        for place, answer in zip(places, scored.iter_rows(named=True), strict=True):
            if reasons:
                answer["reasons"] = [text for name in given if (text := answer.pop(name))]
            answers[place] = _finish(model, answer)
    return answers


def _finish(model: Any, answer: Row) -> Row:
    if model.task == "approval":
        answer["average"] = model.average
        answer["verdict"] = None if answer["note"] else borrower.verdict(answer["probability"])[1]
    answer["model"] = model.about()
    return answer
