"""POST /api/v1/portfolio: what it takes, and what it answers."""

from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl
from flask import Blueprint, Response
from pydantic import BaseModel, ConfigDict, Field
from werkzeug.exceptions import BadRequest

from loanforest.app.api import openapi
from loanforest.app.api.inputs import MAX_FIELD_SETS, inputs_of
from loanforest.app.errors import current_model
from loanforest.app.fields import check
from loanforest.app.investor import orders
from loanforest.lending import readers, tasks
from loanforest.lending.errors import UserError
from loanforest.lending.portfolio import construction
from loanforest.lending.portfolio.listings import Absent
from loanforest.lending.portfolio.schemas import Summary
from loanforest.lending.tasks.survival.model import SurvivalModel

blueprint = Blueprint("investor_api", __name__)

_DOCUMENTATION = """Which of these listings should a budget buy?

The same picks as `loanforest portfolio` and the investor's page. No order is placed."""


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


@lru_cache(maxsize=1)
def _request_type(model: SurvivalModel) -> type[BaseModel]:
    class PortfolioRequest(orders.form(model.profile)):  # type: ignore[misc]
        model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [_example(model)]})

        listings: list[dict[str, Any]] = Field(
            min_length=1,
            max_length=orders.MAX_LISTINGS,
            description="Objects with the fields of /api/v1/survival, under any of the profile's headings for them. "
            "A name that the profile lacks is ignored.",
        )

    return PortfolioRequest


def _example(model: SurvivalModel) -> dict[str, Any]:
    """An ordinary listing at three of the rates seen."""
    (listing,), rate = inputs_of(model).adapter.json_schema()["examples"], model.profile.roles["rate"]
    rates = np.linspace(*model.domain.ranges[rate.name], 5)[1:-1] / readers.unit_factor(rate)
    return {"budget": 2 * model.profile.note, "listings": [listing | {rate.name: float(f"{r:.3g}")} for r in rates]}


def _absent(model: SurvivalModel, records: list[dict[str, Any]], offered: pl.DataFrame) -> Absent:
    optional = [name for name in model.columns if name not in model.required and name in offered]
    blank = {name: offered[name].is_null().to_list() for name in optional if offered[name].has_nulls()}
    unnamed = readers.absent_fields(model.profile, records, blank)
    # A column can also follow from another field, as a grade's group does from the grade.
    absent = [frozenset(name for name in names if blank[name][row]) for row, names in enumerate(unnamed)]
    if len(set(absent)) > MAX_FIELD_SETS:
        raise UserError(
            f"These listings have over {MAX_FIELD_SETS} different sets of fields. Give every listing the same fields, "
            "with null where a value is unknown."
        )
    return absent


def _pick() -> Response:
    sent = openapi.read_json(orders.MAX_LISTINGS, f"The limit is {orders.MAX_LISTINGS:,} listings. Send fewer.")
    if not isinstance(sent, dict):
        raise BadRequest("The body must be one JSON object.")
    model = current_model("survival")
    body: Any = check(_request_type(model), sent, profile=model.profile)
    order = orders.order(model.profile, body)
    offered = readers.from_records(model.profile, body.listings, "listings")
    result = construction.build(model, offered, order, _absent(model, body.listings, offered))
    lists = {"picks": result.picks.to_dicts(), "ranked": result.ranked.to_dicts()}
    answer = PortfolioAnswer.model_validate(dict(result.summary) | lists)
    return Response(answer.model_dump_json(), mimetype="application/json")


def _describe() -> openapi.Operation:
    return openapi.Operation(_request_type(tasks.current("survival")), PortfolioAnswer, _DOCUMENTATION)


openapi.route(blueprint, "/api/v1/portfolio", _pick, _describe)
