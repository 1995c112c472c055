"""What the approval, grade and quality models of format 1 share. They met every blank themselves."""

from typing import Any

import numpy as np

from loanforest.lending.lendingclub.format1 import encoder

MAX_AMOUNT_TO_INCOME = 0.67  # which they did not record: all but one in a thousand loans of 2007 to 2011 kept within it


def pipeline(task: str, old_encoder: dict[str, Any], learner: dict[str, Any], typical: np.ndarray) -> dict[str, Any]:
    dated = "month_number" in old_encoder["feature_names"]
    return {
        "encoder": encoder(old_encoder),
        "unknowns": {"typical": typical.astype(np.float32), "gaps": [], "dates": ["issued"] * dated},
        "kind": f"format1.{task}",
        "learner": learner,
        "link": "identity" if task == "grade" else "logit",
        "worse": -1 if task == "approval" else 1,
        "background": None,
        "effects": {},
    }


def model(old: dict[str, Any], converted: dict[str, Any], *required: str) -> dict[str, Any]:
    return {
        "pipelines": [converted],
        "switch": [],
        "required": list(required),
        "domain": old["familiar"],
        "average": old.get("average", float("nan")),
        "deciles": {},
        "max_amount_to_income": MAX_AMOUNT_TO_INCOME,
    }


def additive(old: dict[str, Any]) -> dict[str, Any]:
    curves = {"columns": np.arange(len(old["knots"]))} | {name: old[name] for name in ("knots", "heights", "unknown")}
    return {"curves": curves, "thresholds": old["thresholds"], "classes": old["classes"]}


def typical(old_encoder: dict[str, Any], old_additive: dict[str, Any]) -> np.ndarray:
    """Each curve's middle knot stands for the median, and its last for the latest month. No category is typical."""
    places = zip(old_encoder["feature_names"], old_additive["knots"], strict=True)
    return np.array(
        [0 if "=" in name else at[-1 if name == "month_number" else (len(at) - 1) // 2] for name, at in places]
    )


def log_odds(chance: np.ndarray) -> np.ndarray:
    return np.log(chance / (1 - chance))
