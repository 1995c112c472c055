"""The borrower's page."""

from flask import Blueprint, render_template

blueprint = Blueprint("borrower", __name__)


@blueprint.get("/")
def page() -> str:
    return render_template("base.html")
