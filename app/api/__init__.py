"""The JSON API. `public` is the borrower's part, and `private` the part that needs ALL_PAGES."""

from typing import Any

from flask import Blueprint, current_app
from pydantic import BaseModel

from loanforest.app.api import inputs, openapi
from loanforest.app.api.outputs import ApprovalAnswer, GradeAnswer, ModelUsed, QualityAnswer, SurvivalAnswer
from loanforest.app.api.routing import endpoint
from loanforest.app.errors import current_model, operators_fault
from loanforest.lending import borrower
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.readers import from_records
from loanforest.lending.tasks import scoring

public = Blueprint("api", __name__)
private = Blueprint("private_api", __name__)


@public.get("/healthz")
def health() -> dict[str, str]:
    return {"status": "ok"}


@public.get("/api/v1/openapi.json")
def description() -> dict[str, Any]:
    return openapi.document(current_app)


@endpoint(public, "/api/v1/approval")
def approval(body: inputs.ApprovalRequest) -> ApprovalAnswer:
    """Will this application become a loan?

    The same number as on the borrower's page. It is an estimate from past decisions, not an offer.
    """
    with operators_fault():
        found = borrower.approval(body.amount, body.credit_score, body.dti)
    return ApprovalAnswer(
        probability=found.probability,
        average=found.average,
        verdict=None if found.outside else found.verdict,
        note=" ".join(found.outside) or None,
        model=ModelUsed(**found.model),
    )


@endpoint(public, "/api/v1/grade")
def grade(body: inputs.Application) -> GradeAnswer:
    """Which sub-grade would this application get?

    Give the credit score if you can: it matters most. A rate, grade or instalment is not used.
    """
    return GradeAnswer(**_scored("grade", body))


@endpoint(private, "/api/v1/quality")
def quality(body: inputs.Listing) -> QualityAnswer:
    """Will this listed loan be charged off?"""
    return QualityAnswer(**_scored("quality", body))


@endpoint(private, "/api/v1/survival")
def survival(body: inputs.Listing) -> SurvivalAnswer:
    """How likely is this listed loan to default, and what will it return?"""
    return SurvivalAnswer(**_scored("survival", body))


def _scored(task: str, body: BaseModel) -> dict[str, Any]:
    """One row, by the same path as `loanforest predict`."""
    frame = from_records(LENDING_CLUB, [body.model_dump(exclude_none=True)])
    model = current_model(task)
    return {**scoring.score(model, frame).row(0, named=True), "model": model.about()}
