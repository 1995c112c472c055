"""The OpenAPI document, built from the routes that this server really has."""

from importlib.metadata import version
from typing import Any

from flask import Flask
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from loanforest.app.api.routing import Operation
from loanforest.app.errors import ErrorResponse

REFERENCE = "#/components/schemas/{model}"


def operations(app: Flask) -> dict[str, Operation]:
    """The routes declared with `endpoint`, by path."""
    return {
        rule.rule: operation
        for rule in app.url_map.iter_rules()
        if (operation := getattr(app.view_functions[rule.endpoint], "operation", None))
    }


def document(app: Flask) -> dict[str, Any]:
    served = operations(app)
    models = [model for found in served.values() for model in (found.body, found.response, ErrorResponse)]
    references, schemas = models_json_schema([(model, "validation") for model in models], ref_template=REFERENCE)

    def content(model: type[BaseModel]) -> dict[str, Any]:
        return {"content": {"application/json": {"schema": references[model, "validation"]}}}

    paths: dict[str, Any] = {
        path: {
            "post": {
                "operationId": path.rpartition("/")[2],
                "summary": operation.summary,
                "description": operation.description,
                "requestBody": {"required": True, **content(operation.body)},
                "responses": {
                    "200": {"description": "The answer.", **content(operation.response)},
                    "default": {"description": "Any error.", **content(ErrorResponse)},
                },
            }
        }
        for path, operation in served.items()
    }
    paths["/healthz"] = {"get": {"operationId": "health", "responses": {"200": {"description": "The server is up."}}}}
    about = "Estimates from Lending Club's published record. Probabilities and returns are fractions."
    return {
        "openapi": "3.1.0",
        "info": {"title": "Loanforest", "version": version("loanforest"), "description": about},
        "paths": paths,
        "components": {"schemas": schemas["$defs"]},
    }
