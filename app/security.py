"""What every request must pass, and the headers that every response carries."""

import hmac
import ipaddress
from functools import lru_cache
from urllib.parse import urlsplit

from flask import Flask, Response, current_app, request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import BadRequest, Forbidden, Unauthorized

FORM_BYTES = 16 * 1024  # any request, unless its view raises `request.max_content_length`
UPLOAD_BYTES = 32 * 1024 * 1024  # the most that a view may raise it to
PUBLIC_BLUEPRINTS = ("borrower", "api")  # any other needs the token, so a new one is private by default
_REALM = "Loanforest staff"

# No Cross-Origin-Opener-Policy: with it, Firefox empties a form on going Back from a page that lacks the header.
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",  # "no-referrer" would make browsers send our own forms with `Origin: null`
    "Cross-Origin-Resource-Policy": "same-origin",
}


def init_app(app: Flask) -> None:
    app.before_request(_check_host)
    app.before_request(_check_origin)
    if app.config["TOKEN"]:
        app.before_request(_check_token)
    app.after_request(_add_headers)


def is_staff() -> bool:
    """Whether this request may see more than the borrower's part."""
    if not current_app.config["ALL_PAGES"]:
        return False
    token, sent = current_app.config["TOKEN"], request.authorization
    if not token or sent is None:
        return not token
    given = sent.password if sent.type == "basic" else request.headers["Authorization"].partition(" ")[2].strip()
    return hmac.compare_digest((given or "").encode(), token.encode())


def _check_token() -> None:
    if request.endpoint in (None, "static") or request.blueprint in PUBLIC_BLUEPRINTS or is_staff():
        return
    if request.path.startswith("/api/"):
        message = "Send this server's LOANFOREST_TOKEN in the header `Authorization: Bearer TOKEN`."
        raise Unauthorized(message, www_authenticate=WWWAuthenticate("bearer", {"realm": _REALM}))
    message = "Reload the page, and give any user name with this server's `LOANFOREST_TOKEN` as the password."
    raise Unauthorized(message, www_authenticate=WWWAuthenticate("basic", {"realm": _REALM, "charset": "UTF-8"}))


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
    if request.blueprint == "borrower":
        # An answer repeats what was typed. Only the borrower's own browser may keep it, or Back would lose it.
        response.headers["Cache-Control"] = "private, max-age=0"
    elif request.endpoint != "static":
        response.headers["Cache-Control"] = "no-store"
    if 300 <= response.status_code < 400 and (target := response.location):
        # Behind a proxy that adds HTTPS, our own idea of the address begins with http://. A path keeps the browser's.
        response.location = urlsplit(target)._replace(scheme="", netloc="").geturl()
    return response
