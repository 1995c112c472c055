"""The web app: one blueprint for each audience, and the JSON API."""

from collections.abc import Mapping
from typing import Any

from flask import Flask

from loanforest import config
from loanforest.app import api, borrower, errors, security, templating


def create_app(overrides: Mapping[str, Any] | None = None) -> Flask:
    """Build the app. Only the borrower's page and API are served unless `overrides` sets ALL_PAGES.

    If it also sets TOKEN, the rest is only for those who send that.
    There is no secret key, because there are no sessions and no cookies.
    """
    app = errors.DiscreetFlask(__name__)
    app.config.update(
        DEBUG=False,  # whatever FLASK_DEBUG says
        ALL_PAGES=False,
        TOKEN=None,
        HOST_NAMES=config.settings().trusted_hosts,
        MAX_CONTENT_LENGTH=security.FORM_BYTES,
    )
    app.config.update(overrides or {})
    app.url_map.strict_slashes = False

    security.init_app(app)
    errors.init_app(app)
    templating.init_app(app)

    app.register_blueprint(borrower.blueprint)
    app.register_blueprint(api.public)
    if app.config["ALL_PAGES"]:
        # A borrower's server never loads these, nor the database behind them.
        from loanforest.app import analyst, losses, monitoring
        from loanforest.app.investor import api as investor_api
        from loanforest.app.investor import pages as investor_pages

        for part in (analyst, monitoring, losses, investor_pages, investor_api):
            app.register_blueprint(part.blueprint)
        app.register_blueprint(api.private)
    return app
