"""The analyst's pages."""

from flask import Blueprint, render_template

blueprint = Blueprint("analyst", __name__)


@blueprint.get("/models")
def models() -> str:
    return render_template("base.html")
