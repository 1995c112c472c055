"""The filters and helpers that templates use."""

import zlib
from functools import cache
from pathlib import Path

from flask import Flask, request
from jinja2 import Environment

from loanforest.app import alternatives, formats, security
from loanforest.lending.errors import UserError
from loanforest.lending.profile import Profile, current_profile
from loanforest.lending.reporting import reports
from loanforest.lending.reporting.charts import word_columns
from loanforest.lending.reporting.money import brief_money, money

STATIC = Path(__file__).parent / "static"
FILTERS = (
    money,
    brief_money,
    formats.chance,
    formats.integer,
    formats.month,
    formats.percent,
    formats.prose,
    formats.signed,
)
NAVIGATION = {
    "/": "Borrow",
    "/invest": "Invest",
    "/models": "Models",
    "/monitoring": "Monitoring",
    "/losses": "Losses",
    "/data": "Data",
}
A_YEAR = 365 * 24 * 3600


def init_app(app: Flask) -> None:
    configure(app.jinja_env)
    app.jinja_env.globals.update(
        asset=asset, area=area, is_staff=security.is_staff, home_profile=home_profile, NAVIGATION=NAVIGATION
    )
    app.config["SEND_FILE_MAX_AGE_DEFAULT"] = A_YEAR


def configure(environment: Environment) -> None:
    """What ui.html needs. None of it depends on a request, so an exported page can use it too."""
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.filters.update({each.__name__: each for each in FILTERS})
    environment.globals.update(
        chart_tables=alternatives.chart_tables, word_columns=word_columns, SYNTHETIC=reports.SYNTHETIC
    )


def area() -> str:
    """The first part of the path, such as "/models"."""
    return "/" + request.path.split("/")[1]


def home_profile() -> Profile | None:
    """None if the profile cannot be read, as the page that says so has a footer too."""
    try:
        return current_profile()
    except UserError:
        return None


def asset(name: str) -> str:
    """A static file's address. It changes with the content, so browsers may keep the file for good."""
    return f"{request.script_root}/static/{name}?v={_fingerprint(name)}"


@cache
def _fingerprint(name: str) -> str:
    return f"{zlib.crc32((STATIC / name).read_bytes()):x}"
