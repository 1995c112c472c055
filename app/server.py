"""Run the app on Waitress, a production WSGI server that works wherever Python does."""

import ipaddress
import logging
import signal
import socket
from collections.abc import Callable, Sequence
from typing import Any

import waitress
from flask import Flask
from waitress.channel import HTTPChannel
from waitress.task import ErrorTask
from werkzeug.exceptions import RequestEntityTooLarge

from loanforest import config
from loanforest.app import create_app, formats, security
from loanforest.app.api import openapi
from loanforest.lending.errors import UserError


def serve(host: str, port: int, all_pages: bool, say: Callable[[str], None]) -> None:
    """Serve until interrupted. A server that others can reach shows only the borrower's part, unless `all_pages`."""
    listener = _listen(host, port)
    address, port = listener.getsockname()[:2]
    public_names = config.settings().trusted_hosts
    private = is_private(address, public_names)
    app = create_app({"ALL_PAGES": all_pages or private, "HOST_NAMES": (*public_names, host.lower())})

    say("Loading the models. The very first start also compiles their code, which takes longer.")
    warm(app)
    if not app.config["ALL_PAGES"]:
        say("Others may reach this server, so it offers only the borrower's page and API. --all-pages adds the rest.")
    elif not private:
        say("Warning: there is no login. Anyone who can reach this server can open every page.")

    server = _waitress(app, listener)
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
    client.post("/", data={"amount": 10_000, "income": 60_000, "debt": 500, "credit_score": 740})
    for path, operation in openapi.operations(app).items():
        for example in operation.body.model_json_schema().get("examples", []):
            client.post(path, json=example)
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


def _waitress(app: Flask, listener: socket.socket) -> Any:
    largest = security.UPLOAD_BYTES if app.config["ALL_PAGES"] else security.FORM_BYTES

    class Refusal(ErrorTask):
        """Waitress refuses a huge body before the app sees it. It should do so in the app's words, not plain text."""

        def execute(self) -> None:
            if self.request.error.code != RequestEntityTooLarge.code:
                return super().execute()
            with app.test_request_context(environ_overrides={"PATH_INFO": self.request.path}):
                error = RequestEntityTooLarge(f"This server takes no request over {formats.size(largest)}. Send less.")
                response = app.finalize_request(app.handle_http_exception(error))
            self.status, self.response_headers = response.status, list(response.headers)
            self.set_close_on_finish()
            self.write(response.get_data())

    class Channel(HTTPChannel):
        error_task_class = Refusal

    # Waitress warns of every request that waits for a thread, which is the normal state of a busy server.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = waitress.create_server(
        app,
        sockets=[listener],
        ident="Loanforest",
        # A client that is cut off while sending may never show the refusal, so a near miss is read to its end.
        max_request_body_size=max(2 * largest, 256 * 1024),
        max_request_header_size=32 * 1024,
        # Browsers hold several idle connections each: the defaults of 100 and two minutes fill up with few visitors.
        connection_limit=500,
        channel_timeout=30,
    )
    server.channel_class = Channel
    return server
