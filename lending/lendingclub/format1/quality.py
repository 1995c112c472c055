"""A format-1 quality model."""

from typing import Any

from loanforest.lending.lendingclub.format1 import encoder


def upgrade(state: dict[str, Any]) -> dict[str, Any]:
    return state | {"encoder": encoder(state["encoder"])}
