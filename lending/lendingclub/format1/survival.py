"""A format-1 survival model."""

from typing import Any

import numpy as np

from loanforest.lending.lendingclub.format1 import encoder

_TERMS = np.array([36, 60], np.int32)


def upgrade(state: dict[str, Any]) -> dict[str, Any]:
    old, caution = state["forecaster"], state["caution"]
    hazards = {name: old[name] | {"terms": _TERMS} for name in ("default", "prepay")}
    return {name: state[name] for name in ("unemployment", "correction", "cutoffs", "wildcard_from")} | {
        "hazard_model": old | hazards | {"encoder": encoder(old["encoder"]), "unknowns": None, "background": None},
        "domain": state["familiar"] | {"last_month": caution["last_month"]},
        "average_return": caution["average_return"],
    }
