"""Headless Chromium against a live server. Import the fixtures `chromium`, `site` and `page` where they are needed."""

import os
import shutil
import threading

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright
from werkzeug.serving import make_server

from loanforest.app import create_app

PHONE = {"width": 360, "height": 740}
DESKTOP = {"width": 1280, "height": 900}


@pytest.fixture(scope="module")
def chromium():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def site():
    """The address of a server in this process, which therefore answers from each test's own home."""
    server = make_server("127.0.0.1", 0, create_app({"ALL_PAGES": True}), threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()
    server.server_close()


@pytest.fixture
def page(chromium, site):
    """A page that fails its test on a script error, a breach of the content policy or a request to another host."""
    faults = []
    with chromium.new_context(base_url=site, viewport=DESKTOP) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith((site, "file:")) or faults.append(sent.url))
        yield page
    assert not faults


def assert_usable(page):
    """At both widths, axe-core finds nothing, the page does not scroll sideways, and every chart is drawn."""
    for viewport in (PHONE, DESKTOP):
        page.set_viewport_size(viewport)
        for _ in range(2):  # charts resize on the next frame
            page.evaluate("() => new Promise(requestAnimationFrame)")
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
        results = Axe().run(page)
        assert results.violations_count == 0, results.generate_report()
    assert page.evaluate("[...document.querySelectorAll('canvas')].every((canvas) => Chart.getChart(canvas))")
