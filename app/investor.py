"""The investor's pages and API: listings and a budget in, ranked loans and picks out."""

import io
from typing import Any

from flask import Blueprint, Response, abort, current_app, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from app import formats, security
from app.api.routing import endpoint
from app.errors import operators_fault
from app.fields import InvalidFields, check
from app.investor_orders import MOST_LISTINGS, OrderForm, PortfolioAnswer, PortfolioRequest
from app.investor_uploads import Upload, Uploads
from lending import files, tasks
from lending.errors import UserError
from lending.investing import portfolio, presenting
from lending.tasks.survival import SurvivalModel
from models.columns import COLUMNS, Moment

blueprint = Blueprint("investor", __name__)
blueprint.record_once(lambda state: state.app.extensions.update(uploads=Uploads()))

EXAMPLE = "example"
UNPACKED_BYTES = 4 * security.UPLOAD_BYTES
PAGE = 50
MOST_COMPARED = 4
DEFAULTS = {"budget": "2,500", "note": "25"}

# Every listing column, not just those of today's model, which may be replaced while an upload is kept.
_READ = [*portfolio.DESCRIBED, "issued", "status", *(c.name for c in COLUMNS.values() if c.moment <= Moment.LISTING)]


@blueprint.context_processor
def _shared() -> dict[str, Any]:
    limits = f"{MOST_LISTINGS:,} listings and {formats.size(security.UPLOAD_BYTES)}"
    return {"presenting": presenting, "limits": limits, "most_compared": MOST_COMPARED, "link": _link}


@endpoint(blueprint, "/api/v1/portfolio", max_bytes=security.UPLOAD_BYTES)
def pick(body: PortfolioRequest) -> PortfolioAnswer:
    """Which of these listings should a budget buy?

    The same picks as `loanforest portfolio` and the investor's page. No order is placed.
    """
    result = portfolio.build(_model(), files.from_records(body.listings, "listings"), body.order())
    return PortfolioAnswer.model_validate(
        {**result.summary, "picks": result.picks.to_dicts(), "ranked": result.ranked.to_dicts()}
    )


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
    return redirect(url_for(".picks", key=key, **_typed(request.form)), 303)


@blueprint.get("/invest/<key>")
def picks(key: str) -> ResponseReturnValue:
    model, values = _model(), _typed(request.args) or DEFAULTS
    name, listings = _upload(key, model)
    page = {"key": key, "name": name, "values": values, "errors": {}}
    try:
        result = portfolio.build(model, listings, _order(values))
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
    model, content, show_all = _model(), io.BytesIO(), request.args.get("show") == "all"
    result = portfolio.build(model, _upload(key, model).listings, _order(_typed(request.args) or DEFAULTS))
    result.write_csv(content, every_listing=show_all)
    content.seek(0)
    return send_file(content, "text/csv", as_attachment=True, download_name="ranked.csv" if show_all else "picks.csv")


@blueprint.get("/invest/<key>/loans/<int:row>")
def loan(key: str, row: int) -> str:
    model = _model()
    return render_template("investor/loan.html", key=key, loan=_examine(model, key, [row])[0], about=model.about())


@blueprint.get("/invest/<key>/compare")
def compare(key: str) -> ResponseReturnValue:
    model, rows = _model(), list(dict.fromkeys(request.args.getlist("row", type=int)))
    loans = _examine(model, key, rows) if 2 <= len(rows) <= MOST_COMPARED else []
    return render_template("investor/compare.html", key=key, loans=loans, about=model.about()), 200 if loans else 422


def _model() -> SurvivalModel:
    with operators_fault():
        return tasks.current("survival")


def _typed(values: Any) -> dict[str, Any]:
    return {
        name: values[name][:40]
        for name in OrderForm.model_fields
        if name in values and (values[name] or name == "budget")
    }


def _order(values: Any) -> portfolio.Order:
    form = check(OrderForm, _typed(values), if_blank={"budget": "Enter the amount that you want to invest."})
    note = formats.dollars(form.note, 2).removesuffix(".00")
    short = [name for name in ("budget", "max_per_loan") if (getattr(form, name) or form.note) < form.note]
    if short:
        raise InvalidFields(dict.fromkeys(short, f"This must cover at least one note of {note}."))
    return form.order()


def _link(view: str, **parts: Any) -> str:
    """An address among this upload's pages that keeps the budget and caps."""
    return url_for(view, key=(request.view_args or {})["key"], **_typed(request.args), **parts)


def _read_upload() -> Upload:
    file = request.files.get("file")
    if file is None or not file.filename:
        raise UserError("Choose a listings file, or try the example.")
    name = file.filename[:100]
    return Upload(name, files.read_for_scoring(file.stream, name, MOST_LISTINGS, UNPACKED_BYTES, _READ))


def _upload(key: str, model: SurvivalModel) -> Upload:
    if key == EXAMPLE:
        return Upload("the example", portfolio.example_listings(model))
    found = current_app.extensions["uploads"].get(key)
    return found or abort(404, "Those listings are no longer in memory. Upload the file again on the Invest page.")


def _examine(model: SurvivalModel, key: str, rows: list[int]) -> list[presenting.Loan]:
    listings = _upload(key, model).listings
    missing = "These listings have no such row, or it lacks the amount, term, income or rate needed to score it."
    return [presenting.examine(model, listings, row) or abort(404, missing) for row in rows]
