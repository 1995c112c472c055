"""Declare an API route once: the same types check the request and describe it in the OpenAPI document.

spectree, flask-openapi3 and APIFlask bind a route to its schema at import, and build the document once. Ours change
with the model under a running server. The first two also took 1.6 and 1.2 times as long over a small call.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from flask import Blueprint, Flask, Response, request
from pydantic import TypeAdapter
from pydantic_core import from_json
from werkzeug.exceptions import BadRequest, RequestEntityTooLarge, UnsupportedMediaType

from loanforest.app import security
from loanforest.app.errors import ErrorResponse
from loanforest.lending.errors import UserError

_ABOUT = (
    "Estimates from a lender's past records. Probabilities and returns are fractions. Text in a field for a number or "
    'a date, such as "12k", must read as one, and a number\'s limits then apply to it.'
)
_REASONS = {
    "name": "reasons",
    "in": "query",
    "description": "Whether to add `reasons` to each answer.",
    "schema": {"type": "boolean", "default": False},
}


@dataclass(frozen=True)
class Operation:
    body: Any  # types that pydantic can describe
    response: Any
    documentation: str  # a summary, a blank line and the details
    max_rows: int = 0  # it also takes an array of up to so many bodies
    reasons: bool = False


def route(blueprint: Blueprint, path: str, view: Callable[[], Response], describe: Callable[[], Operation]) -> None:
    """Serve `view` at POST `path`. It is left out of the document for as long as `describe` raises UserError."""
    vars(view)["describe"] = describe
    blueprint.add_url_rule(path, path.rpartition("/")[2], view, methods=["POST"])


def read_json(max_rows: int, too_many: str) -> Any:
    """The request's body. One with many times `max_rows` objects is refused unparsed, in the words `too_many`."""
    if not request.is_json:
        raise UnsupportedMediaType("Send JSON, with the header `Content-Type: application/json`.")
    request.max_content_length = security.UPLOAD_BYTES
    content = request.get_data()
    # Millions of empty rows fit in the limit on bytes, and would take far more memory once parsed.
    if len(content) > 10 * max_rows and content.count(b"{") + content.count(b"[") > 10 * max_rows:
        raise RequestEntityTooLarge(too_many)
    try:
        return from_json(content)
    except ValueError as error:
        raise BadRequest(f"The body is not valid JSON: {error}.") from None


def document(app: Flask, private: bool) -> dict[str, Any]:
    """The routes that can answer now. Those that are not the borrower's are left out unless `private`."""
    served: dict[str, tuple[Operation, bool]] = {}
    for rule in app.url_map.iter_rules():
        public = rule.endpoint.partition(".")[0] in security.PUBLIC_BLUEPRINTS
        if (describe := getattr(app.view_functions[rule.endpoint], "describe", None)) and (public or private):
            with suppress(UserError):
                served[rule.rule] = describe(), bool(app.config["TOKEN"]) and not public
    kinds = [ErrorResponse, *(kind for found, _ in served.values() for kind in (found.body, found.response))]
    references, schemas = TypeAdapter.json_schemas(
        [(kind, "validation", TypeAdapter(kind)) for kind in kinds], ref_template="#/components/schemas/{model}"
    )

    def content(kind: Any, max_rows: int = 0) -> dict[str, Any]:
        one = references[kind, "validation"]
        schema = {"oneOf": [one, {"type": "array", "items": one, "maxItems": max_rows}]} if max_rows else one
        return {"content": {"application/json": {"schema": schema}}}

    paths: dict[str, Any] = {}
    for path, (operation, guarded) in served.items():
        summary, _, description = operation.documentation.partition("\n\n")
        paths[path] = {
            "post": {
                "operationId": path.rpartition("/")[2],
                "summary": summary,
                "description": description,
                "parameters": [_REASONS] * operation.reasons,
                "security": [{"token": []}] * guarded,
                "requestBody": {"required": True, **content(operation.body, operation.max_rows)},
                "responses": {
                    "200": {"description": "The answer.", **content(operation.response, operation.max_rows)},
                    "default": {"description": "Any error.", **content(ErrorResponse)},
                },
            }
        }
    paths["/healthz"] = {"get": {"operationId": "health", "responses": {"200": {"description": "The server is up."}}}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Loanforest", "version": version("loanforest"), "description": _ABOUT},
        "paths": paths,
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer", "description": "LOANFOREST_TOKEN"}},
        },
    }
