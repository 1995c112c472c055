"""The borrower's page. What is typed arrives in a post's body, is answered, and is not kept."""

from bisect import bisect
from functools import partial
from typing import Any

from flask import Blueprint, render_template, request

from loanforest.app import applicants
from loanforest.app.errors import operators_fault
from loanforest.app.fields import InvalidFields
from loanforest.lending import borrower
from loanforest.lending.borrower import Estimator, NoEstimate, price, wording
from loanforest.lending.errors import NoModel
from loanforest.lending.reporting import money, reports

blueprint = Blueprint("borrower", __name__)

SHADE_EDGES = (0.02, 0.10, 0.25, 0.40, 0.55, 0.70)


@blueprint.app_template_filter()
def shade(chance: float) -> int:
    """Which of borrower.css's shades a chance gets."""
    return bisect(SHADE_EDGES, chance)


@blueprint.app_template_global()
def form_action() -> str:
    """Never the page's own address: if a post to that fails, Chromium drops the page, with its entries, from Back."""
    return f"{request.script_root}/{'' if request.query_string else '?estimate'}"


@blueprint.route("/", methods=["GET", "POST"])
def page() -> tuple[str, int]:
    with operators_fault():
        try:
            estimator = borrower.current_estimator()
        except NoModel:
            return render_template("borrower/empty.html"), 503 if request.method == "POST" else 200
    if request.method != "POST":
        return _render(estimator), 200
    try:
        reading = applicants.read_form(estimator, request.form)
    except InvalidFields as error:
        return _render(estimator, errors=error.fields), 422
    found = borrower.answer(estimator, reading.applicant)
    return _render(
        estimator, reading=reading, **{"no_estimate" if isinstance(found, NoEstimate) else "answer": found}
    ), 200


def _render(estimator: Estimator, **context: Any) -> str:
    profile = estimator.profile
    return render_template(
        "borrower/page.html",
        estimator=estimator,
        profile=profile,
        values=request.form,
        warnings=dict.fromkeys(text for model in estimator.models for text in reports.warnings(model.report)),
        symbol=money.symbol(profile.currency),
        words=partial(wording.value_words, profile),
        entries_with=partial(applicants.entries_with, estimator, request.form),
        offer=partial(price.offer, estimator, {}),
        number_words=wording.number_words,
        in_sentence=wording.in_sentence,
        guess_field=applicants.guess_field,
        option_entry=applicants.option_entry,
        **{"errors": {}, **context},
    )
