"""The investor's pages. Their addresses hold the budget, the caps, the ticked loans and a key to the listings."""

import io
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, BinaryIO

from flask import (
    Blueprint,
    Response,
    abort,
    current_app,
    make_response,
    redirect,
    render_template,
    request,
    send_file,
    url_for,
)
from flask.typing import ResponseReturnValue

from loanforest.app import formats, security
from loanforest.app.errors import operators_fault
from loanforest.app.fields import InvalidFields
from loanforest.app.investor import orders, uploads
from loanforest.app.investor.orders import MAX_LISTINGS
from loanforest.app.investor.uploads import Upload, Uploads
from loanforest.lending import readers, tasks
from loanforest.lending.cashflows import inference
from loanforest.lending.errors import NoModel, UserError
from loanforest.lending.portfolio import construction, display, listings, loan_detail
from loanforest.lending.portfolio.schemas import region_word
from loanforest.lending.profile import current_profile
from loanforest.lending.reporting import spreadsheet
from loanforest.lending.reporting.money import symbol
from loanforest.lending.tasks.survival.model import SurvivalModel

blueprint = Blueprint("investor", __name__)
blueprint.record_once(lambda state: state.app.extensions.update(uploads=Uploads()))

EXAMPLE = "example"
UNPACKED_BYTES = 4 * security.UPLOAD_BYTES
PAGE = 50
MAX_COMPARED = 4
MAX_TICKS = 100


@blueprint.get("/invest")
def form() -> ResponseReturnValue:
    return _form(_model(status_without=200), request.args)


@blueprint.post("/invest")
def upload() -> ResponseReturnValue:
    model = _model()
    if (request.content_length or 0) > security.UPLOAD_BYTES:
        return _form(model, uploads.leading_fields(request), _too_large(), 413)
    request.max_content_length = security.UPLOAD_BYTES
    key = EXAMPLE
    if EXAMPLE not in request.form:
        try:
            key = current_app.extensions["uploads"].add(_read_upload(model))
        except UserError as error:
            return _form(model, request.form, str(error), 422)
    # A mistake in the budget is shown on the next page, so that the file need not be chosen again.
    return redirect(url_for(".picks", key=key, **orders.entries(request.form)), 303)


@blueprint.get("/invest/<key>")
def picks(key: str, compare_problem: str | None = None) -> ResponseReturnValue:
    model = _model()
    name, offered = _upload(key, model)
    values, ticked = orders.filled_in(model.profile, request.args), _ticked()
    page = partial(_render, "picks", model, key=key, name=name, values=values, ticked=ticked)
    try:
        result = construction.build(model, offered, orders.from_form(model.profile, request.args))
    except InvalidFields as error:
        return page(errors=error.fields), 422
    except UserError as error:
        return page(errors={}, problem=str(error)), 422
    show_all = request.args.get("show") == "all"
    rows, described = result.ranked if show_all else result.picks, display.descriptions(result)
    pages = -(-len(rows) // PAGE)
    number = min(max(request.args.get("page", 1, type=int), 1), pages)
    shown = rows.slice((number - 1) * PAGE, PAGE)
    table = {"rows": shown.to_dicts(), "described": shown.select(**described).to_dict(as_series=False)}
    place = {"show_all": show_all, "number": number, "pages": pages}
    status = 422 if compare_problem else 200
    return page(errors={}, result=result, compare_problem=compare_problem, **table, **place), status


@blueprint.get("/invest/<key>/picks.csv")
def download(key: str) -> Response:
    model, show_all = _model(), request.args.get("show") == "all"
    result = construction.build(model, _upload(key, model).listings, orders.from_form(model.profile, request.args))
    return _csv("ranked.csv" if show_all else "picks.csv", partial(result.write_csv, every_listing=show_all))


@blueprint.get("/invest/example/listings.csv")
def example_file() -> Response:
    model = _model()
    if (offered := listings.example(model)) is None:
        abort(404)
    issued, listed = model.profile.names("issued", "listed")
    return _csv("synthetic_listings.csv", partial(spreadsheet.write_csv, offered.rename({issued: listed})))


@blueprint.get("/invest/<key>/loans/<int:number>")
def loan(key: str, number: int) -> str:
    model = _model()
    return _render("loan", model, key=key, loan=_examine(model, key, [number])[0])


@blueprint.get("/invest/<key>/compare")
def compare(key: str) -> ResponseReturnValue:
    model, rows = _model(), _ticked()
    if not 2 <= len(rows) <= MAX_COMPARED:
        count = {0: "None is", 1: "One is"}.get(len(rows), f"{len(rows)} are")
        return picks(key, f"Tick from 2 to {MAX_COMPARED} loans, then compare them. {count} ticked.")
    return _render("compare", model, key=key, loans=_examine(model, key, rows))


def _model(status_without: int = 404) -> Any:
    """Without a survival model, the request ends in a page that says how to get one."""
    with operators_fault():
        try:
            return tasks.current("survival")
        except NoModel:
            lacking = inference.lacking(current_profile(), "rate")
            abort(make_response(render_template("investor/empty.html", lacking=lacking), status_without))


def _render(page: str, model: SurvivalModel, **values: Any) -> str:
    profile = model.profile
    words = {"sign": symbol(profile.currency), "region": region_word(profile)}
    views = {"display": display, "loan_detail": loan_detail, "link": _link}
    return render_template(f"investor/{page}.html", model=model, lender=profile, **words, **views, **values)


def _form(
    model: SurvivalModel, entries: Mapping[str, str], problem: str | None = None, status: int = 200
) -> tuple[str, int]:
    page = _render(
        "form",
        model,
        values=orders.filled_in(model.profile, entries),
        errors={"file": problem} if problem else {},
        limits=f"{MAX_LISTINGS:,} listings and {formats.size(security.UPLOAD_BYTES)}",
        max_bytes=security.UPLOAD_BYTES,
        too_large=_too_large(),
    )
    return page, status


def _too_large() -> str:
    return f"That file is over the limit of {formats.size(security.UPLOAD_BYTES)}. Compress it, or split it."


def _ticked() -> list[int]:
    return list(dict.fromkeys(request.args.getlist("row", type=int)))[:MAX_TICKS]


def _link(view: str, **parts: Any) -> str:
    """An address among this upload's pages that keeps the budget, the caps, the ticks and the place in the table."""
    kept = orders.entries(request.args)
    if view == ".form":
        return url_for(view, **kept)
    kept |= {name: request.args.get(name) for name in ("show", "page")} | {"row": _ticked()}
    return url_for(view, key=(request.view_args or {})["key"], **kept | parts)


def _csv(name: str, write: Callable[[BinaryIO], None]) -> Response:
    write(content := io.BytesIO())
    content.seek(0)
    return send_file(content, "text/csv", as_attachment=True, download_name=name)


def _read_upload(model: SurvivalModel) -> Upload:
    file, profile = request.files.get("file"), model.profile
    if file is None or not file.filename:
        raise UserError(
            "Choose a listings file, or try the example." if profile.built_in else "Choose a listings file."
        )
    name, columns = file.filename[:100], listings.columns(profile)
    offered = readers.read_for_scoring(
        profile, file.stream, name, MAX_LISTINGS, UNPACKED_BYTES, columns, allow_rejections=False
    )
    return Upload(name, offered)


def _upload(key: str, model: SurvivalModel) -> Upload:
    if key == EXAMPLE and (example := listings.example(model)) is not None:
        return Upload("the example", example)
    if found := current_app.extensions["uploads"].get(key):
        return found
    gone = "Those listings are no longer in memory. Upload the file again."
    abort(make_response(_form(model, request.args, gone, 404)))


def _examine(model: SurvivalModel, key: str, rows: list[int]) -> list[loan_detail.Loan]:
    offered = _upload(key, model).listings
    missing = "These listings have no such row, or it lacks a value that is needed to score it."
    return [loan_detail.examine(model, offered, row) or abort(404, missing) for row in rows]
