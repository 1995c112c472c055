"""POST /api/v1/portfolio: what it takes, and what it answers."""

from typing import Any

from flask import Blueprint
from pydantic import BaseModel, ConfigDict, Field

from loanforest.app import security
from loanforest.app.api.openapi import endpoint
from loanforest.app.errors import current_model
from loanforest.app.investor import orders
from loanforest.lending import readers
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.portfolio import construction
from loanforest.lending.portfolio.schemas import Summary

blueprint = Blueprint("investor_api", __name__)

_LISTING = {"term": 36, "dti": 10, "amount": 10000}
_EXAMPLE: dict[str, Any] = {
    "budget": 50,
    "listings": [
        {**_LISTING, "id": "1", "income": 60000, "credit_score": 740, "rate": 7.9, "sub_grade": "A4"},
        {**_LISTING, "id": "2", "income": 90000, "credit_score": 690, "rate": 14.3, "sub_grade": "C2"},
    ],
}


class PortfolioRequest(orders.form(LENDING_CLUB)):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [_EXAMPLE]})

    listings: list[dict[str, Any]] = Field(
        min_length=1,
        max_length=orders.MAX_LISTINGS,
        description="Objects with the fields of /api/v1/survival and `left_to_fund`, or Lending Club's API's `loans`.",
    )


class RankedListing(BaseModel):
    """The scores are those of /api/v1/survival, and null where `note` says that the listing could not be scored."""

    rank: int
    row: int = Field(description="Its place in `listings`, from 1.")
    id: str | None
    invest: float = Field(description="0 if it is not picked.")
    expected_return: float | None
    default_probability: float | None
    return_sd: float | None
    score: float | None
    tier: str | None
    wildcard: bool | None = Field(description="Whether the trees disagree about it more than about nine loans in ten.")
    cautious: bool | None = Field(description="Whether it is unlike the training data, so its return is marked down.")
    repeats_row: int | None = Field(description="The copy of it that is believed instead. A repeat is never picked.")
    note: str | None


class PortfolioAnswer(Summary):
    """Returns are annual, net of fees, on the money invested."""

    picks: list[RankedListing]
    ranked: list[RankedListing] = Field(description="Every listing, best first.")


@endpoint(blueprint, "/api/v1/portfolio", max_bytes=security.UPLOAD_BYTES)
def pick(body: PortfolioRequest) -> PortfolioAnswer:
    """Which of these listings should a budget buy?

    The same picks as `loanforest portfolio` and the investor's page. No order is placed.
    """
    result = construction.build(
        current_model("survival"),
        readers.from_records(LENDING_CLUB, body.listings, "listings"),
        orders.order(LENDING_CLUB, body),
    )
    return PortfolioAnswer.model_validate(
        {**dict(result.summary), "picks": result.picks.to_dicts(), "ranked": result.ranked.to_dicts()}
    )
