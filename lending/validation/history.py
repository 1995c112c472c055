"""The saved evaluations: one JSON file each, in evaluations/ in the home. They hold no row of data."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from loanforest import config
from loanforest.lending.validation.schemas import Evaluation


def _folder() -> Path:
    return config.settings().home / "evaluations"


def save(found: Evaluation) -> None:
    """Running the same version on the same rows again replaces the earlier record."""
    same = json.dumps([found[key] for key in ("version", "files", "rows", "data", "drift", "judged")])
    path = _folder() / f"{found['task']}-{hashlib.sha256(same.encode()).hexdigest()[:16]}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(found, allow_nan=False), encoding="utf-8")


def read(task: str) -> list[Evaluation]:
    """Oldest first: by the last month of their rows, then by when they were made."""
    found: list[Evaluation] = []
    for path in _folder().glob(f"{task}-*.json"):
        with suppress(ValueError):  # one that is being written, or was cut short
            found.append(json.loads(path.read_bytes()))
    return sorted(found, key=lambda each: (each["data"]["last_month"] or each["evaluated"], each["evaluated"]))
