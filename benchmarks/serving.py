"""The web app under `loanforest serve`, for two lenders. Run `python -m benchmarks.serving`."""

import json
import os
import selectors
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from benchmarks.harness import duration, machine, markdown
from loanforest.lending.sample_book import write_book

CLIENTS = 16
REQUESTS = 10_000
ROUNDS = 10  # the two sides of a ratio take turns, so that a busy spell on the machine hits both
PAGES = 500
ARRAY = 1_000
BOOK_ROWS = 20_000
TREES = 60  # in the scikit-learn forest that a page is timed beside

Rows = list[dict[str, Any]]


def loanforest(*arguments: object) -> list[str]:
    return [str(Path(sys.executable).with_name("loanforest")), *map(str, arguments)]


@contextmanager
def server(home: Path) -> Iterator[int]:
    """Its port."""
    command, environment = loanforest("serve", "--port", 0), {**os.environ, "LOANFOREST_HOME": str(home)}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            ready = next(line for line in process.stderr if line.startswith("Serving on"))
            yield urlsplit(ready.split()[2]).port or 0
        finally:
            process.terminate()


def train_book(home: Path) -> None:
    book = write_book(home.parent, BOOK_ROWS)
    environment = {**os.environ, "LOANFOREST_HOME": str(home), "DATABASE_URL": ""}
    for arguments in (("init", book), ("load", book), *(("train", task) for task in ("approval", "grade", "quality"))):
        subprocess.run(loanforest(*arguments), env=environment, check=True, capture_output=True)


def message(path: str, body: str = "", content_type: str = "") -> bytes:
    if not body:
        return f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
    headers = f"Host: localhost\r\nContent-Type: {content_type}\r\nContent-Length: {len(body)}"
    return f"POST {path} HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode()


def receive(connection: socket.socket) -> bytes:
    """One response. Bare sockets keep the client light: a slow one would hide the difference between two routes."""
    data = connection.recv(65536)
    while b"\r\n\r\n" not in data:
        data += _more(connection)
    head = data.partition(b"\r\n\r\n")[0]
    size = len(head) + 4 + int(head.partition(b"Content-Length: ")[2].split()[0])
    while len(data) < size:
        data += _more(connection)
    return data


def _more(connection: socket.socket) -> bytes:
    if data := connection.recv(65536):
        return data
    raise ConnectionError("The server closed the connection.")


def flood(port: int, messages: Iterator[bytes], count: int) -> tuple[float, int]:
    """Seconds and errors for `count` requests from clients that each send again as soon as they are answered."""
    errors, unsent = 0, count - CLIENTS
    with selectors.DefaultSelector() as waiting:
        connections = [socket.create_connection(("127.0.0.1", port)) for _ in range(CLIENTS)]
        start = time.perf_counter()
        for connection in connections:
            waiting.register(connection, selectors.EVENT_READ, connection)
            connection.sendall(next(messages))
        while waiting.get_map():
            for key, _ in waiting.select():
                errors += not receive(key.data).startswith(b"HTTP/1.1 200")
                if unsent:
                    unsent -= 1
                    key.data.sendall(next(messages))
                else:
                    waiting.unregister(key.data)
                    key.data.close()
        return time.perf_counter() - start, errors


def drawn(ranges: dict[str, tuple[int, int]], **fixed: Any) -> Rows:
    """All different, and all within what the models have seen, so that each gets the whole answer."""
    random = np.random.default_rng(0)
    return [{name: int(random.integers(*ends)) for name, ends in ranges.items()} | fixed for _ in range(ARRAY)]


def lending_club_rows() -> tuple[Rows, Rows]:
    """For the API and for the form."""
    ranges = {"amount": (2_000, 30_000), "credit_score": (665, 810), "dti": (1, 25), "income": (60_000, 150_000)}
    rows = drawn(ranges, term=36, rate=12)
    return rows, [{**row, "debt": row["dti"] * row["income"] // 1200} for row in rows]


def book_rows() -> tuple[Rows, Rows]:
    ranges = {
        "principal_eur": (3_000, 15_000),
        "net_monthly_income": (2_500, 5_000),
        "monthly_debt_payments": (0, 800),
        "years_employed": (0, 15),
        "bureau_score": (580, 780),
    }
    rows = drawn(ranges, term_months=36, purpose="Car", housing="Tenant", overdrafts_90d=0)
    return rows, rows


def api_row(port: int, rows: Rows) -> list[str]:
    bodies = [message("/api/v1/approval", json.dumps(row), "application/json") for row in rows]
    sides = [cycle(bodies), cycle([message("/healthz")])]
    results = np.array([[flood(port, side, REQUESTS // ROUNDS) for side in sides] for _ in range(ROUNDS)])
    (ours, errors), (health, _) = results.sum(axis=0)
    return [
        f"`POST /api/v1/approval`, {CLIENTS} clients",
        f"{REQUESTS / ours:,.0f} a second; {errors:.0f} errors in {REQUESTS:,}",
        f"`/healthz`: {REQUESTS / health:,.0f} a second",
        f"{health / ours:.2f}",
        "at least 0.5",
    ]


def timed(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def array_row(port: int, task: str, rows: Rows) -> list[str]:
    singles = [message(f"/api/v1/{task}", json.dumps(row), "application/json") for row in rows]
    whole = message(f"/api/v1/{task}", json.dumps(rows), "application/json")
    with socket.create_connection(("127.0.0.1", port)) as connection:

        def ask(requests: list[bytes]) -> None:
            for request in requests:
                connection.sendall(request)
                assert receive(connection).startswith(b"HTTP/1.1 200")

        turns = [(timed(partial(ask, [whole])), timed(partial(ask, singles[turn::ROUNDS]))) for turn in range(ROUNDS)]
    together, alone = statistics.median(turn[0] for turn in turns), sum(turn[1] for turn in turns)
    return [
        f"`POST /api/v1/{task}`, an array of {ARRAY:,} rows",
        f"{ARRAY / together:,.0f} rows a second",
        f"single calls: {ARRAY / alone:,.0f} a second",
        f"{alone / together:.0f}",
        "at least 30",
    ]


def page_row(port: int, forms: Rows) -> list[str]:
    # One row's time in scikit-learn depends on the number of trees and hardly on what they learned.
    X = np.random.default_rng(0).random((20_000, 3), dtype=np.float32)
    y = X.sum(axis=1) + np.random.default_rng(1).normal(0, 0.3, len(X)) > 2
    forest = RandomForestClassifier(TREES, max_features=2, min_samples_leaf=100, n_jobs=1, random_state=0).fit(X, y)

    with socket.create_connection(("127.0.0.1", port)) as connection:

        def ask(request: bytes) -> None:
            connection.sendall(request)
            page = receive(connection)
            assert b"Monthly payment" in page and b'class="heat"' in page

        posts = [message("/", urlencode(form), "application/x-www-form-urlencoded") for form in forms[:PAGES]]
        pages, peers = [], []
        for turn in range(ROUNDS):
            pages += [timed(partial(ask, post)) for post in posts[turn::ROUNDS]]
            peers += [timed(partial(forest.predict_proba, row[None])) for row in X[turn:PAGES:ROUNDS]]
    ours, peer = statistics.median(pages), statistics.median(peers)
    return [
        "The borrower's full answer page, over HTTP",
        duration(ours),
        f"scikit-learn's one-row `predict_proba`, {TREES} trees: {duration(peer)}",
        f"{ours / peer:.2f}",
        "at most 2",
    ]


def measure(home: Path, rows: Rows, forms: Rows) -> list[list[str]]:
    with server(home) as port:
        arrays = (array_row(port, task, rows) for task in ("approval", "quality"))
        return [api_row(port, rows), *arrays, page_row(port, forms)]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        starters, book = Path(folder, "starters"), Path(folder, "book")
        table = [["Lending Club", *row] for row in measure(starters, *lending_club_rows())]
        train_book(book)
        table += [["The sample book", *row] for row in measure(book, *book_rows())]
    print(machine("flask", "waitress", "scikit-learn"))
    print(markdown(["Lender", "Path", "Loanforest", "Beside", "Ratio", "Target"], table))


if __name__ == "__main__":
    main()
