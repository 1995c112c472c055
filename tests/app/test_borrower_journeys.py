"""What a borrower has typed survives reload, Back and a failed send: in two browsers, with and without scripts."""

import socket
import threading

import pytest
from werkzeug.serving import make_server

from loanforest.app import create_app
from tests.app import tabs
from tests.app.browser import chromium  # noqa: F401

ENTRIES = {"amount": "12,345", "income": "61,234", "debt": "500", "credit_score": "720"}
SEND = "#figures > button"


class Site:
    """The app behind a network that can fail."""

    def __init__(self):
        self.app, self.fault, self.requests = create_app({"ALL_PAGES": True}), None, []

    def __call__(self, environ, start_response):
        self.requests.append((environ["REQUEST_METHOD"], environ["RAW_URI"], environ.get("HTTP_COOKIE")))
        if environ["REQUEST_METHOD"] == "POST" and self.fault:
            if self.fault == "dropped":
                environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
            start_response("502 Bad Gateway", [("Content-Type", "text/html")])
            return [b"<h1>502 Bad Gateway</h1>"]
        return self.app(environ, start_response)

    @property
    def posts(self):
        return sum(method == "POST" for method, *_ in self.requests)


@pytest.fixture
def site():
    site = Site()
    server = make_server("127.0.0.1", 0, site, threaded=True)
    site.address = f"http://127.0.0.1:{server.port}/"
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    yield site
    server.shutdown()
    server.server_close()
    assert not [sent for sent in site.requests if sent[2] or "income" in sent[1]]


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with tabs.firefox(tmp_path_factory.mktemp("firefox")) as driver:
        yield driver


@pytest.fixture(params=[True, False], ids=["scripts", "no scripts"])
def scripts(request):
    return request.param


@pytest.fixture(params=["chromium", "firefox"])
def tab(request, scripts, site):
    """On the form, filled in."""
    opener = tabs.chromium_tab if request.param == "chromium" else tabs.firefox_tab
    with opener(request.getfixturevalue(request.param), scripts) as tab:
        tab.open(site.address)
        for name, entry in ENTRIES.items():
            tab.type(name, entry)
        yield tab


def send(tab, amount):
    tab.type("amount", amount)
    tab.press(SEND)
    tab.shows(f"Loan amount: ${amount}.")


def test_every_step_survives_reload_back_and_a_visit_to_another_page(tab, site):
    send(tab, "12,345")
    send(tab, "20,000")
    tab.reload()
    tab.shows("Loan amount: $20,000.")
    tab.holds(**ENTRIES | {"amount": "20,000"})

    tab.open(f"{site.address}models")
    tab.back()
    tab.shows("Loan amount: $20,000.")
    tab.back()
    tab.shows("Loan amount: $12,345.")
    tab.holds(income="61,234")
    tab.back()
    tab.shows("What you will see")
    tab.holds(**ENTRIES)
    tab.forward()
    tab.shows("Loan amount: $12,345.")


def test_entries_that_were_never_sent_survive_too(tab, site, scripts):
    tab.open(f"{site.address}models")
    tab.back()
    tab.holds(**ENTRIES)
    if scripts:  # without them, it is for the browser to say what a reload keeps
        tab.reload()
        tab.holds(**ENTRIES)
    assert site.posts == 0


@pytest.mark.parametrize("fault", ["dropped", "bad gateway"])
def test_a_failed_send_loses_nothing(tab, site, scripts, fault):
    site.fault = fault
    tab.press(SEND)
    if scripts:
        tab.shows("Your entries are still here")
    else:
        tab.until(lambda: tab.run("return !document.getElementById('figures')"), "an error page")
        tab.back()
    tab.holds(**ENTRIES)
    site.fault = None
    tab.press(SEND)
    tab.shows("Loan amount: $12,345.")


def test_try_again_after_a_503_sends_the_same_entries(tab, scripts, damage):
    path = damage("approval")
    tab.press(SEND)
    tab.shows("loanforest train approval")
    path.unlink()
    tab.press(SEND if scripts else "main button")
    tab.shows("Loan amount: $12,345.")
    tab.holds(**ENTRIES)


def test_a_reload_that_meets_a_503_can_be_tried_again(tab, damage):
    send(tab, "12,345")
    path = damage("approval")
    tab.reload()
    tab.shows("Not available just now")
    path.unlink()
    tab.press("main .button")
    tab.holds(**ENTRIES)


@pytest.mark.parametrize("scripts", [True])
def test_a_double_tap_sends_once(tab, site):
    tab.run(f"const button = document.querySelector('{SEND}'); button.click(); button.click()")
    tab.shows("Loan amount: $12,345.")
    tab.press(SEND)  # and a slow one, which lands on the answer's page
    tab.back()
    tab.shows("What you will see")
    assert site.posts == 1
