"""Model files of format 1, which were always Lending Club's, converted to today's as they are opened.

Each task's module has `upgrade(state)`. The converted model gives the answers that it always gave.
"""

from typing import Any

from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.modelling import features

_RENAMED = {"score_band": "credit_score", "grade_index": "sub_grade", "month_number": "issued"}


def feature_name(old: str) -> str:
    return _RENAMED.get(old, old)


def encoder(state: dict[str, Any]) -> dict[str, Any]:
    return {"feature_names": list(map(feature_name, state["feature_names"]))}


def report(old: dict[str, Any]) -> dict[str, Any]:
    def renamed(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [item | {"feature": feature_name(item["feature"])} for item in items]

    importances = renamed(old["importances"])
    inputs = features.columns_of(LENDING_CLUB, [item["feature"] for item in importances])
    added = {"as_of": None, "folds": 0, "inputs": inputs, "document": [], "fairness": []}
    return old | added | {"importances": importances, "drift": renamed(old["drift"])}
