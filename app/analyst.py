"""The analyst's pages: each model's report, and the loaded data by month."""

from typing import Any

from flask import Blueprint, Response, abort, render_template, request

from loanforest.app import history
from loanforest.app.errors import operators_fault
from loanforest.app.export import standalone_page
from loanforest.lending import tasks
from loanforest.lending.errors import NoModel, UserError
from loanforest.lending.profile import current_profile
from loanforest.lending.reporting import reports
from loanforest.lending.tasks import versions

blueprint = Blueprint("analyst", __name__)

QUESTIONS = {
    "approval": ("Approval", "Will an application become a loan?"),
    "grade": ("Grade", "Which grade will a loan get, and so which rate?"),
    "quality": ("Charge-off", "Will a loan default?"),
    "survival": ("Survival", "When will a loan default or prepay, and what will it return?"),
}


@blueprint.context_processor
def _shared() -> dict[str, Any]:
    return {"questions": QUESTIONS, "reports": reports}


@blueprint.get("/models")
def models() -> str:
    return render_template("analyst/models.html", found={task: _look_up(task) for task in tasks.TASKS})


@blueprint.get("/models/<task>")
def report(task: str) -> tuple[str, int]:
    found = _look_up(task, _version(task))
    if "model" in found:
        found["versions"] = saved = versions.describe(task)
        found["sections"] = found["model"].document() + [versions.section("Versions", saved)] * bool(saved)
    return render_template("analyst/report.html", task=task, **found), 503 if found.get("damaged") else 200


@blueprint.get("/models/<task>/document.html")
def document(task: str) -> Response:
    version = _version(task)
    with operators_fault():
        saved = tasks.saved(task, version)
    download = {"Content-Disposition": f"attachment; filename={task}-version-{saved.version}.html"}
    return Response(standalone_page(saved.title, saved.document()), headers=download)


@blueprint.get("/data")
def data() -> str:
    with operators_fault():
        found = history.page(current_profile())
    return render_template("analyst/data.html", **found)


def _version(task: str) -> int | None:
    """The version that the address asks for."""
    if task not in tasks.TASKS:
        abort(404)
    if (version := request.args.get("version", type=int)) is not None:
        try:
            versions.find(task, version)
        except UserError as error:
            abort(404, str(error))
    return version


def _look_up(task: str, version: int | None = None) -> dict[str, Any]:
    """One model that cannot be read must not hide the others."""
    try:
        return {"model": tasks.saved(task, version)}
    except UserError as error:
        return {"problem": str(error), "damaged": not isinstance(error, NoModel)}
