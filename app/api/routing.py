"""Declare an API route once: its annotations check the request and describe it in the OpenAPI document."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_type_hints

from flask import Blueprint, Response, request
from pydantic import BaseModel
from pydantic_core import from_json
from werkzeug.exceptions import BadRequest, UnsupportedMediaType

from loanforest.app.fields import check
from loanforest.app.security import FORM_BYTES

View = Callable[[Any], BaseModel]


@dataclass(frozen=True)
class Operation:
    body: type[BaseModel]
    response: type[BaseModel]
    summary: str
    description: str


def endpoint(blueprint: Blueprint, path: str, max_bytes: int = FORM_BYTES) -> Callable[[View], View]:
    """Serve `def view(body: SomeModel) -> OtherModel` at POST `path`. Its docstring is its documentation."""

    def register(view: View) -> View:
        hints = get_type_hints(view)
        summary, _, description = (inspect.getdoc(view) or "").partition("\n\n")
        operation = Operation(hints["body"], hints["return"], summary, description)

        def serve() -> Response:
            request.max_content_length = max_bytes
            answer = view(check(operation.body, _json_object()))
            return Response(answer.model_dump_json(), mimetype="application/json")

        vars(serve)["operation"] = operation
        blueprint.add_url_rule(path, view.__name__, serve, methods=["POST"])
        return view

    return register


def _json_object() -> dict[str, Any]:
    if not request.is_json:
        raise UnsupportedMediaType("Send JSON, with the header `Content-Type: application/json`.")
    try:
        body = from_json(request.get_data())
    except ValueError as error:
        raise BadRequest(f"The body is not valid JSON: {error}.") from None
    if not isinstance(body, dict):
        raise BadRequest("The body must be one JSON object. To score many rows, use `loanforest predict`.")
    return body
