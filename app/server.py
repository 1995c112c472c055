"""Run the app on Waitress, a production WSGI server that works wherever Python does."""

import ipaddress
import logging
import signal
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import waitress
from flask import Flask

from loanforest import config
from loanforest.app import applicants, create_app, security
from loanforest.app.api import openapi
from loanforest.lending import borrower
from loanforest.lending.errors import UserError


def serve(host: str, port: int, all_pages: bool, say: Callable[[str], None]) -> None:
    """Serve until interrupted. A server that others can reach shows only the borrower's part, unless `all_pages`."""
    listener = _listen(host, port)
    address, port = listener.getsockname()[:2]
    settings = config.settings()
    local = is_private(address, settings.trusted_hosts)
    if all_pages and not local and not settings.token:
        listener.close()
        raise UserError(
            "--all-pages would show the lender's book to anyone who can reach this server. Set LOANFOREST_TOKEN to a "
            "long random secret, such as the output of `openssl rand -hex 24`, or leave the option out."
        )
    app = create_app(
        {
            "ALL_PAGES": all_pages or local,
            "TOKEN": settings.token if all_pages else None,
            "HOST_NAMES": (*settings.trusted_hosts, host.lower()),
        }
    )

    say("Loading the models. The very first start also compiles their code, which takes longer.")
    warm(app)
    if not app.config["ALL_PAGES"]:
        say("Others may reach this server, so it offers only the borrower's page and API. --all-pages adds the rest.")
    elif app.config["TOKEN"]:
        say("Everything but the borrower's page and API asks for LOANFOREST_TOKEN: as a password, or a bearer token.")

    server = _waitress(app, listener, local)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a service manager's stop is as orderly as Ctrl+C
    say(f"Serving on http://{f'[{address}]' if ':' in address else address}:{port}/ (Ctrl+C stops it)")
    server.run()


def is_private(address: str, public_names: Sequence[str]) -> bool:
    """A public name on a loopback address means that a proxy brings the public here."""
    return ipaddress.ip_address(address).is_loopback and not public_names


def warm(app: Flask) -> None:
    """Ask one question of each kind, so that no visitor waits for a model to load or compile.

    A model that cannot be read is logged here, and its pages say so. The others still answer.
    """
    client = app.test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {app.config['TOKEN']}"
    with suppress(UserError):
        client.post("/", data=applicants.typical_entries(borrower.current_estimator()))
    document = openapi.document(app, private=True)
    for path, methods in document["paths"].items():
        if operation := methods.get("post"):
            body = operation["requestBody"]["content"]["application/json"]["schema"]
            name = body.get("oneOf", [body])[0]["$ref"].rpartition("/")[2]
            for example in document["components"]["schemas"][name].get("examples", []):
                client.post(path, json=example)
                if operation["parameters"]:
                    client.post(f"{path}?reasons=true", json=[example] * 2)
    if app.config["ALL_PAGES"]:
        client.get("/invest/example/loans/1")  # explaining a loan runs code that scoring one does not


def _listen(host: str, port: int) -> socket.socket:
    """Bound before the models load, so that a port in use is reported at once."""
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))  # IPv4 first
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise UserError(f"Cannot listen on {host} port {port}: {cause}. Choose another --port or --host.") from error


def _waitress(app: Flask, listener: socket.socket, local: bool) -> Any:
    # Waitress warns of every request that waits for a thread, which is the normal state of a busy server.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    return waitress.create_server(
        app,
        sockets=[listener],
        ident="Loanforest",
        # Waitress refuses a larger body unread, in plain text. Below this, the app refuses in its own words.
        max_request_body_size=security.UPLOAD_BYTES * (32 if local else 2),
        max_request_header_size=32 * 1024,
        # Browsers hold several idle connections each: the defaults of 100 and two minutes fill up with few visitors.
        connection_limit=500,
        channel_timeout=30,
    )
