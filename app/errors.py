"""Every failure becomes a page that says what to do or, under /api/, the one JSON error shape."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flask import Flask, Response, current_app, make_response, render_template, request
from pydantic import BaseModel, Field
from werkzeug.exceptions import HTTPException, NotFound, ServiceUnavailable, UnprocessableEntity

from loanforest.app import formats, security
from loanforest.app.fields import InvalidFields
from loanforest.lending import tasks
from loanforest.lending.errors import NoModel, UserError

TITLES = {
    401: "This page needs a password",
    403: "That form came from another site",
    404: "There is no such page",
    405: "This page cannot be opened that way",
    413: "That is too large",
    500: "Something went wrong on our side",
    503: "Not available just now",
}


class Problem(BaseModel):
    status: int = Field(description="The HTTP status.")
    message: str = Field(description="The cause and the remedy.")
    fields: dict[str, str] = Field(description="What is wrong with each field at fault. Empty if none is.")


class ErrorResponse(BaseModel):
    error: Problem


class DiscreetFlask(Flask):
    def log_exception(self, exc_info: Any) -> None:
        """Log where a post failed but not the exception's message, which may quote what a borrower typed."""
        if request.method != "POST":
            return super().log_exception(exc_info)
        kind, _, trace = exc_info
        self.logger.error("%s on POST %s\n%s", kind.__name__, request.path, "".join(traceback.format_tb(trace)))


@contextmanager
def operators_fault() -> Iterator[None]:
    """Around a model or the database: a UserError here is for whoever runs the server to fix, so it is a 503."""
    try:
        yield
    except UserError as error:
        if isinstance(error, NoModel):  # a book need not support every task, and to try again would not help
            raise NotFound(str(error)) from error
        current_app.logger.error("%s", error)
        # The message names the server's files, which are no business of the public.
        raise ServiceUnavailable(
            str(error) if security.is_staff() else "Estimates cannot be made at the moment. Please try again later."
        ) from error


def current_model(task: str) -> Any:
    with operators_fault():
        return tasks.current(task)


def init_app(app: Flask) -> None:
    app.register_error_handler(HTTPException, _respond)
    app.register_error_handler(UserError, _refuse)


def _refuse(error: UserError) -> Response:
    return _respond(UnprocessableEntity(str(error)), error.fields if isinstance(error, InvalidFields) else None)


def _respond(error: HTTPException, fields: dict[str, str] | None = None) -> Response:
    status, message = error.code or 500, _message(error)
    if request.path.startswith("/api/"):
        body = ErrorResponse(error=Problem(status=status, message=message, fields=fields or {}))
        response = Response(body.model_dump_json(), status, mimetype="application/json")
    else:
        title = TITLES.get(status, "That did not work")
        response = make_response(render_template("error.html", status=status, title=title, message=message), status)
    response.headers.extend(header for header in error.get_headers() if header[0] != "Content-Type")
    return response


def _message(error: HTTPException) -> str:
    if error.description != type(error).description:
        return str(error.description)  # ours, rather than Werkzeug's stock sentence
    match error.code:
        case 404 if not current_app.config["ALL_PAGES"]:
            return "Check the address. This server offers only the borrower's page and API."
        case 404 if request.path.startswith("/api/"):
            return "There is no such route. /api/v1/openapi.json lists them."
        case 404:
            return "Check the address for a typing mistake."
        case 405 if request.path.startswith("/api/") and request.method == "GET":
            return "POST JSON to this address. /api/v1/openapi.json lists its fields."
        case 405:
            return f"This address does not take {request.method} requests."
        case 413:
            return f"The limit here is {formats.size(request.max_content_length or 0)}. Send less."
        case 500:
            return "Nothing that you sent was kept. Try again; the server's log says where it failed."
    return str(error.description)
