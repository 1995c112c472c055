"""A format-1 grade model."""

from typing import Any

from loanforest.lending.lendingclub.format1 import encoder


def upgrade(state: dict[str, Any]) -> dict[str, Any]:
    return state | {
        "stacks": {name: each | {"encoder": encoder(each["encoder"])} for name, each in state["stacks"].items()}
    }
