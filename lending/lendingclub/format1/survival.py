"""A format-1 survival model."""

from typing import Any

from loanforest.lending.lendingclub.format1 import encoder


def upgrade(state: dict[str, Any]) -> dict[str, Any]:
    return state | {"forecaster": state["forecaster"] | {"encoder": encoder(state["forecaster"]["encoder"])}}
