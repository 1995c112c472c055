"""The JSON API. `public` is the borrower's part, and `private` the part that needs ALL_PAGES."""

from typing import Any

from flask import Blueprint, current_app

from app.api import openapi

public = Blueprint("api", __name__)
private = Blueprint("private_api", __name__)


@public.get("/healthz")
def health() -> dict[str, str]:
    return {"status": "ok"}


@public.get("/api/v1/openapi.json")
def description() -> dict[str, Any]:
    return openapi.document(current_app)
