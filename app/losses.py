"""The Losses page."""

import json
from datetime import date
from functools import lru_cache

from flask import Blueprint, render_template, request

from loanforest.app.errors import operators_fault
from loanforest.lending import months, store
from loanforest.lending.errors import NotEnoughData, UserError
from loanforest.lending.losses import display
from loanforest.lending.losses.forecast import forecast
from loanforest.lending.losses.schemas import Summary
from loanforest.lending.profile import Profile, current_profile

blueprint = Blueprint("losses", __name__)


@blueprint.get("/losses")
def page() -> tuple[str, int]:
    try:
        as_of = months.given(request.args.get("as_of", "").strip() or None)
    except UserError as error:
        return _page(errors={"as_of": str(error)}), 422
    with operators_fault():
        profile = current_profile()
        try:
            summary = _summary(profile, as_of, json.dumps(store.summary(profile)))
        except NotEnoughData as error:
            return _page(problem=str(error)), 200
    return _page(summary=summary), 200


@lru_cache(maxsize=8)
def _summary(profile: Profile, as_of: date | None, stored: str) -> Summary:
    """Kept until the profile or what is `stored` changes."""
    return forecast(profile, as_of).summary


def _page(errors: dict[str, str] | None = None, **context: object) -> str:
    return render_template("analyst/losses.html", display=display, errors=errors or {}, **context)
