"""Run the app on Waitress, a production WSGI server that works wherever Python does."""

import ipaddress
import logging
import socket
from collections.abc import Callable

import waitress
from flask import Flask

import config
from app import create_app, security
from lending.errors import UserError

# One of each kind of answer, asked before the first visitor, so that nobody waits for a model to load or compile.
_LOAN = {"amount": 10_000, "term": 36, "income": 60_000, "dti": 10, "credit_score": 740, "rate": 10}
_FORM = {"amount": 10_000, "income": 60_000, "debt": 500, "credit_score": 740}


def serve(host: str, port: int, all_pages: bool, say: Callable[[str], None]) -> None:
    """Serve until interrupted. A server that others can reach shows only the borrower's part, unless `all_pages`."""
    listener = _listen(host, port)
    address, port = listener.getsockname()[:2]
    public_names = config.settings().trusted_hosts
    # A public name on a loopback address means that a proxy brings the public here.
    private = ipaddress.ip_address(address).is_loopback and not public_names
    app = create_app({"ALL_PAGES": all_pages or private, "HOST_NAMES": (*public_names, host.lower())})

    say("Loading the models. The very first start also compiles them, which takes a little longer.")
    warm(app)
    if not app.config["ALL_PAGES"]:
        say("Others may reach this server, so it offers only the borrower's page and API. --all-pages adds the rest.")
    elif not private:
        say("Warning: there is no login. Anyone who can reach this server can open every page.")

    # Waitress warns of every request that waits for a thread, which is the normal state of a busy server.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = waitress.create_server(
        app,
        sockets=[listener],
        ident="Loanforest",
        # Waitress reads a whole body before the app sees it. Twice the app's limit lets a near miss get our own page.
        max_request_body_size=2 * (security.UPLOAD_BYTES if app.config["ALL_PAGES"] else security.FORM_BYTES),
        max_request_header_size=32 * 1024,
    )
    say(f"Serving on http://{f'[{address}]' if ':' in address else address}:{port}/ (Ctrl+C stops it)")
    server.run()


def warm(app: Flask) -> None:
    """A model that cannot be read is logged here, and its pages say so; the others still answer."""
    client = app.test_client()
    client.post("/", data=_FORM)
    for rule in app.url_map.iter_rules():
        if rule.rule.startswith("/api/") and "POST" in (rule.methods or ()):
            client.post(rule.rule, json=_LOAN)


def _listen(host: str, port: int) -> socket.socket:
    """Bound before the models load, so that a port in use is reported at once."""
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))  # IPv4 first
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise UserError(f"Cannot listen on {host} port {port}: {cause}. Choose another --port or --host.") from error
