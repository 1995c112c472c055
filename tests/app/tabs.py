"""One tab of Chromium or of Firefox behind the same few actions, so that a journey is written once."""

import os
import shutil
import time
from contextlib import contextmanager, suppress

import pytest
from marionette_driver.errors import MarionetteException
from marionette_driver.marionette import Marionette
from playwright.sync_api import Error as PlaywrightError

from tests.app.browser import PHONE

WAIT = 30


class Tab:
    def shows(self, text):
        self.until(lambda: text in self.run("return document.body.innerText"), text)

    def holds(self, **entries):
        def values():
            return {name: self.run(f"return document.getElementById('{name}').value") for name in entries}

        self.until(lambda: values() == entries, entries)

    def until(self, condition, wanted):
        end = time.monotonic() + WAIT
        while time.monotonic() < end:
            with suppress(MarionetteException, PlaywrightError):  # between two pages
                if condition():
                    return
            time.sleep(0.05)
        pytest.fail(f"{wanted} never came: {self.run('return document.documentElement.innerText')!r:.500}")

    def go(self, action, *arguments):
        """Both drivers raise when a step ends on the browser's own error page, which some journeys are about."""
        with suppress(MarionetteException, PlaywrightError):
            action(*arguments)


class ChromiumTab(Tab):
    def __init__(self, page):
        self.page = page

    def open(self, address):
        self.page.goto(address)

    def type(self, name, text):
        self.page.fill(f"#{name}", text)

    def press(self, selector):
        self.page.click(selector)

    def reload(self):
        self.go(self.page.reload)

    def back(self):
        self.go(self.page.go_back)

    def forward(self):
        self.go(self.page.go_forward)

    def run(self, script):
        return self.page.evaluate(f"() => {{ {script} }}")


class FirefoxTab(Tab):
    def __init__(self, driver):
        self.driver = driver

    def open(self, address):
        self.driver.navigate(address)

    def type(self, name, text):
        box = self.driver.find_element("id", name)
        box.clear()
        box.send_keys(text)

    def press(self, selector):
        self.go(self.driver.find_element("css selector", selector).click)

    def reload(self):
        self.go(self.driver.refresh)

    def back(self):
        self.go(self.driver.go_back)

    def forward(self):
        self.go(self.driver.go_forward)

    def run(self, script):
        return self.driver.execute_script(script, sandbox="system")


@contextmanager
def chromium_tab(chromium, scripts):
    with chromium.new_context(viewport=PHONE, java_script_enabled=scripts) as context:
        yield ChromiumTab(context.new_page())


@contextmanager
def firefox(folder):
    """Debian's own build, through Mozilla's driver: Playwright needs a build of its own."""
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if path is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Firefox is not on PATH")
    prefs = {"dom.confirm_repost.testing.always_accept": True}  # a person confirms that a reload may send again
    driver = Marionette(
        port=0,
        bin=os.path.realpath(path),
        headless=True,
        prefs=prefs,
        workspace=str(folder),
        gecko_log=str(folder / "gecko.log"),
    )
    try:
        driver.start_session()
        driver.timeout.page_load = WAIT
        yield driver
    finally:
        driver.cleanup()


@contextmanager
def firefox_tab(driver, scripts):
    first = driver.current_window_handle
    with driver.using_prefs({"javascript.enabled": scripts}):
        driver.switch_to_window(driver.open("tab", focus=True)["handle"])
        try:
            yield FirefoxTab(driver)
        finally:
            driver.close()
            driver.switch_to_window(first)
