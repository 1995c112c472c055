"""The Monitoring page: the saved evaluations over time."""

from flask import Blueprint, render_template

from loanforest.app.analyst import QUESTIONS
from loanforest.lending.validation import display, history

blueprint = Blueprint("monitoring", __name__)


@blueprint.get("/monitoring")
def page() -> str:
    saved = {name: history.read(task) for task, (name, _) in QUESTIONS.items()}
    return render_template(
        "analyst/monitoring.html", sections=[display.over_time(*each) for each in saved.items() if each[1]]
    )
