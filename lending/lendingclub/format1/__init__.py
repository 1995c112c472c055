"""Model files of format 1, which were always Lending Club's, converted to today's as they are opened.

Each task's module has `upgrade(state)`. The converted model gives the answers that it always gave.
"""

from typing import Any

_RENAMED = {"score_band": "credit_score", "grade_index": "sub_grade", "month_number": "issued"}


def feature_name(old: str) -> str:
    return _RENAMED.get(old, old)


def encoder(state: dict[str, Any]) -> dict[str, Any]:
    return {"feature_names": list(map(feature_name, state["feature_names"]))}
