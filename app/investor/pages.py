"""The investor's pages. Their addresses hold the budget and caps, and a key to the listings in memory."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any, BinaryIO

from flask import Blueprint, Response, abort, current_app, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from loanforest.app import formats, security
from loanforest.app.errors import current_model
from loanforest.app.fields import InvalidFields
from loanforest.app.investor import orders
from loanforest.app.investor.orders import MOST_LISTINGS
from loanforest.app.investor.uploads import Upload, Uploads
from loanforest.lending import readers
from loanforest.lending.errors import UserError
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.portfolio import construction, display, loan_detail
from loanforest.lending.reporting import spreadsheet
from loanforest.lending.tasks.survival.model import SurvivalModel

blueprint = Blueprint("investor", __name__)
blueprint.record_once(lambda state: state.app.extensions.update(uploads=Uploads()))

EXAMPLE = "example"
UNPACKED_BYTES = 4 * security.UPLOAD_BYTES
PAGE = 50
MOST_COMPARED = 4
DEFAULTS = {"budget": "2,500", "note": "25"}


@blueprint.context_processor
def _shared() -> dict[str, Any]:
    limits = f"{MOST_LISTINGS:,} listings and {formats.size(security.UPLOAD_BYTES)}"
    views = {"display": display, "loan_detail": loan_detail}
    return views | {"limits": limits, "most_compared": MOST_COMPARED, "link": _link}


@blueprint.get("/invest")
def form() -> str:
    return render_template("investor/form.html", values=DEFAULTS, errors={})


@blueprint.post("/invest")
def upload() -> ResponseReturnValue:
    request.max_content_length = security.UPLOAD_BYTES
    key = EXAMPLE
    if EXAMPLE not in request.form:
        try:
            key = current_app.extensions["uploads"].add(_read_upload())
        except UserError as error:
            return render_template("investor/form.html", values=request.form, errors={"file": str(error)}), 422
    # A mistake in the budget is shown on the next page, so that the file need not be chosen again.
    return redirect(url_for(".picks", key=key, **orders.entries(request.form)), 303)


@blueprint.get("/invest/<key>")
def picks(key: str) -> ResponseReturnValue:
    model, values = current_model("survival"), DEFAULTS | orders.entries(request.args)
    name, listings = _upload(key, model)
    page = {"key": key, "name": name, "values": values, "errors": {}}
    try:
        result = construction.build(model, listings, orders.from_form(values))
    except InvalidFields as error:
        return render_template("investor/picks.html", **page | {"errors": error.fields}), 422
    except UserError as error:
        return render_template("investor/picks.html", **page, problem=str(error)), 422
    show_all = request.args.get("show") == "all"
    rows = result.ranked if show_all else result.picks
    pages = -(-len(rows) // PAGE)
    number = min(max(request.args.get("page", 1, type=int), 1), pages)
    shown = rows.slice((number - 1) * PAGE, PAGE).to_dicts()
    return render_template(
        "investor/picks.html", **page, result=result, rows=shown, show_all=show_all, number=number, pages=pages
    )


@blueprint.get("/invest/<key>/picks.csv")
def download(key: str) -> Response:
    model, show_all = current_model("survival"), request.args.get("show") == "all"
    order = orders.from_form(DEFAULTS | orders.entries(request.args))
    result = construction.build(model, _upload(key, model).listings, order)
    return _csv("ranked.csv" if show_all else "picks.csv", partial(result.write_csv, every_listing=show_all))


@blueprint.get("/invest/example/listings.csv")
def example_file() -> Response:
    listings = construction.example_listings(current_model("survival")).rename({"issued": "listed"})
    return _csv("synthetic_listings.csv", partial(spreadsheet.write_csv, listings))


@blueprint.get("/invest/<key>/loans/<int:row>")
def loan(key: str, row: int) -> str:
    model = current_model("survival")
    return render_template("investor/loan.html", key=key, loan=_examine(model, key, [row])[0], about=model.about())


@blueprint.get("/invest/<key>/compare")
def compare(key: str) -> ResponseReturnValue:
    model, rows = current_model("survival"), list(dict.fromkeys(request.args.getlist("row", type=int)))
    loans = _examine(model, key, rows) if 2 <= len(rows) <= MOST_COMPARED else []
    return render_template("investor/compare.html", key=key, loans=loans, about=model.about()), 200 if loans else 422


def _link(view: str, **parts: Any) -> str:
    """An address among this upload's pages that keeps the budget, the caps and the place in the table."""
    place: dict[str, Any] = {name: request.args.get(name) for name in ("show", "page")}
    return url_for(view, key=(request.view_args or {})["key"], **orders.entries(request.args), **place | parts)


def _csv(name: str, write: Callable[[BinaryIO], None]) -> Response:
    write(content := io.BytesIO())
    content.seek(0)
    return send_file(content, "text/csv", as_attachment=True, download_name=name)


def _read_upload() -> Upload:
    file = request.files.get("file")
    if file is None or not file.filename:
        raise UserError("Choose a listings file, or try the example.")
    name = file.filename[:100]
    # Every listing column, not just those of today's model, which may be replaced while an upload is kept.
    columns = [*construction.LISTED, "status"]
    listings = readers.read_for_scoring(
        LENDING_CLUB, file.stream, name, MOST_LISTINGS, UNPACKED_BYTES, columns, allow_rejections=False
    )
    return Upload(name, listings)


def _upload(key: str, model: SurvivalModel) -> Upload:
    if key == EXAMPLE:
        return Upload("the example", construction.example_listings(model))
    found = current_app.extensions["uploads"].get(key)
    return found or abort(404, "Those listings are no longer in memory. Upload the file again on the Invest page.")


def _examine(model: SurvivalModel, key: str, rows: list[int]) -> list[loan_detail.Loan]:
    listings = _upload(key, model).listings
    missing = "These listings have no such row, or it lacks the amount, term, income or rate needed to score it."
    return [loan_detail.examine(model, listings, row) or abort(404, missing) for row in rows]
