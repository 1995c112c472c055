"""The borrower's page. What is typed arrives in a post's body, is answered, and is not kept."""

from bisect import bisect

from flask import Blueprint, render_template, request

from loanforest.app import applicants
from loanforest.app.errors import current_model, operators_fault
from loanforest.app.fields import InvalidFields
from loanforest.lending import borrower

blueprint = Blueprint("borrower", __name__)

SHADE_EDGES = (0.02, 0.10, 0.25, 0.40, 0.55, 0.70)


@blueprint.app_template_filter()
def shade(chance: float) -> int:
    """Which of borrower.css's shades a chance gets."""
    return bisect(SHADE_EDGES, chance)


@blueprint.get("/")
def form() -> str:
    return _page(model=current_model("approval").about())


@blueprint.post("/")
def answer() -> str | tuple[str, int]:
    try:
        applicant = applicants.from_form(request.form)
    except InvalidFields as error:
        return _page(errors=error.fields), 422
    with operators_fault():
        found = borrower.answer(applicant)
    maybe_monthly = (applicant.income or 0) < applicants.LIKELY_MONTHLY
    return _page(applicant=applicant, answer=found, guessed=applicants.guess(request.form), maybe_monthly=maybe_monthly)


def _page(errors: dict[str, str] | None = None, **context: object) -> str:
    return render_template(
        "borrower/page.html", values=request.form, errors=errors or {}, guesses=applicants.GUESSES, **context
    )
