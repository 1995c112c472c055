"""What every request must pass, and the headers that every response carries."""

import ipaddress
from functools import lru_cache
from urllib.parse import urlsplit

from flask import Flask, Response, current_app, request
from werkzeug.exceptions import BadRequest, Forbidden

FORM_BYTES = 16 * 1024  # any request, unless its view raises `request.max_content_length`
UPLOAD_BYTES = 32 * 1024 * 1024  # the most that a view may raise it to

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",  # "no-referrer" would make browsers send our own forms with `Origin: null`
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def init_app(app: Flask) -> None:
    app.before_request(_check_host)
    app.before_request(_check_origin)
    app.after_request(_add_headers)


def _check_host() -> None:
    if not _is_trusted(request.host, tuple(current_app.config["HOST_NAMES"])):
        raise BadRequest(
            "This server does not answer to that host name. Its operator can add it to LOANFOREST_TRUSTED_HOSTS."
        )


@lru_cache(maxsize=64)
def _is_trusted(host: str, names: tuple[str, ...]) -> bool:
    """Any bare address is trusted, which Flask's TRUSTED_HOSTS cannot say: DNS rebinding needs a name."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        if name != "localhost" and name not in names:
            ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _check_origin() -> None:
    """Refuse a post that another site made the browser send. Programs send neither header, and pass."""
    if request.method in ("GET", "HEAD", "OPTIONS"):
        return
    if site := request.headers.get("Sec-Fetch-Site"):
        ours = site in ("same-origin", "none")
    else:  # browsers send only Origin over plain HTTP beyond loopback
        ours = request.origin is None or request.origin.partition("://")[2] == request.host
    if not ours:
        raise Forbidden("That form was sent from another site. Open this site's own page and send it from there.")


def _add_headers(response: Response) -> Response:
    response.headers.extend(HEADERS)
    if request.endpoint != "static":
        response.headers["Cache-Control"] = "no-store"  # an answer repeats what was typed
    return response
