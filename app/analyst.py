"""The analyst's pages: each model's report, and the loaded data by month."""

from typing import Any

from flask import Blueprint, abort, render_template

from loanforest.app import history
from loanforest.app.errors import operators_fault
from loanforest.lending import tasks
from loanforest.lending.errors import UserError
from loanforest.lending.profile import current_profile
from loanforest.lending.reporting import reports

blueprint = Blueprint("analyst", __name__)

QUESTIONS = {
    "approval": ("Approval", "Will an application become a loan?"),
    "grade": ("Grade", "Which sub-grade will a loan get, and so which rate?"),
    "quality": ("Charge-off", "Will a listed loan be charged off?"),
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
    if task not in tasks.TASKS:
        abort(404)
    found = _look_up(task)
    return render_template("analyst/report.html", task=task, **found), 200 if "model" in found else 503


@blueprint.get("/data")
def data() -> str:
    with operators_fault():
        found = history.page(current_profile())
    return render_template("analyst/data.html", **found)


def _look_up(task: str) -> dict[str, Any]:
    """One model that cannot be read must not hide the others."""
    try:
        return {"model": tasks.current(task)}
    except UserError as error:
        return {"problem": str(error)}
