"""A saved model is one file: a pickle of built-in types and NumPy arrays.

Nothing of ours is named in it, so it survives refactors, and reading it runs no code but NumPy's array constructors.
The model is pickled on its own inside an envelope that carries the format version and a checksum, because a flipped
bit in an array of numbers would otherwise load and give wrong answers.
"""

import io
import os
import pickle
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock

from loanforest import config
from loanforest.lending.errors import UserError
from loanforest.lending.profile import Profile, built_in_profile
from loanforest.lending.reporting import reports
from loanforest.lending.reporting.charts import Section, Table
from loanforest.lending.reporting.reports import Report

FORMAT = 2
PRODUCT = "loanforest"
STARTERS = Path(__file__).parents[1] / "lendingclub" / "starters"

_FORMAT_1 = "loanforest.lending.lendingclub.format1"
_ARRAY_PARTS = {
    ("numpy", "dtype"),
    ("numpy", "ndarray"),
    ("numpy._core.multiarray", "_reconstruct"),
    ("numpy._core.multiarray", "scalar"),
    ("numpy._core.numeric", "_frombuffer"),
}


class _Unfit(ValueError):
    """A cause in our own words. Pickle's would mean nothing to a user."""


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ARRAY_PARTS:
            raise _Unfit(f"it asks for {module}.{name}, which no Loanforest model holds")
        return super().find_class(module, name)


def _unpickle(data: bytes) -> Any:
    return _ArraysOnly(io.BytesIO(data)).load()


def trained_path(task: str) -> Path:
    return config.settings().home / "models" / f"{task}.pkl"


def starter_path(task: str) -> Path:
    return STARTERS / f"{task}.pkl"


@dataclass(frozen=True)
class Saved:
    """A model file's content. Format 1 had no version number, date, options or profile: it was Lending Club's."""

    envelope: dict[str, Any]
    content: dict[str, Any]
    source: Literal["starter", "trained"]

    @property
    def outdated(self) -> bool:
        return self.envelope["format"] < FORMAT

    @property
    def version(self) -> int:
        return 0 if self.source == "starter" else self.envelope.get("version", 1)

    @property
    def trained(self) -> str | None:
        return self.envelope.get("trained")

    @cached_property
    def report(self) -> Report:
        return import_module(_FORMAT_1).report(self.content["report"]) if self.outdated else self.content["report"]

    @property
    def title(self) -> str:
        return f"{self.report['title']}: the {self.source} model, version {self.version}"

    def document(self) -> list[Section]:
        """For a page, which leaves its start in view where a terminal leaves its end: the verdict comes first."""
        *body, verdict = reports.sections(self.report)
        facts = [
            ["Lender", self.profile().name],
            ["Version", str(self.version)],
            ["Trained", (self.trained or "").replace("T", " ").replace("Z", " UTC")],
            ["Learned from", reports.learned_from(self.report)],
            ["Files", ", ".join(file["name"] for file in self.content.get("files", []))],
            ["Held back, because", self.content.get("doubt") or ""],
        ]
        table = Table(title="", columns=["", "This model"], rows=[row for row in facts if row[1]])
        return [verdict | {"tables": [table]}, *body]

    def profile(self) -> Profile:
        return built_in_profile() if self.outdated else Profile.from_state(self.content["profile"])

    def state(self) -> dict[str, Any]:
        state = self.content["state"]
        return import_module(f"{_FORMAT_1}.{self.envelope['task']}").upgrade(state) if self.outdated else state


def seal(task: str, content: dict[str, Any]) -> dict[str, Any]:
    """The envelope round a model."""
    model = pickle.dumps(content, protocol=5)
    _unpickle(model)  # never replace a good file with one that cannot be read back
    return {"product": PRODUCT, "format": FORMAT, "task": task, "checksum": zlib.crc32(model), "model": model}


@contextmanager
def writing(task: str) -> Iterator[None]:
    """The only writer's turn in the folder of models."""
    folder = trained_path(task).parent
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            yield
    except OSError as error:
        raise UserError(
            f"Could not save the {task} model in {folder}: {error.strerror}. The previous model is untouched. "
            "Free some space, or point LOANFOREST_HOME to a folder that you can write to, and try again."
        ) from error


def write(path: Path, envelope: dict[str, Any]) -> None:
    """Replace `path` whole or not at all. Call it within `writing`."""
    # One fixed name under the lock: what a killed writer leaves behind is overwritten by the next.
    partial = path.with_name(f".{envelope['task']}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("wb") as file:
            pickle.dump(envelope, file, protocol=5)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read(path: Path, task: str, source: Literal["starter", "trained"] = "trained") -> Saved:
    try:
        envelope = _unpickle(path.read_bytes())
        if not isinstance(envelope, dict) or envelope.get("product") != PRODUCT:
            raise _Unfit("it is not a Loanforest model")
        if envelope["format"] > FORMAT:
            raise UserError(
                f"{path} was saved by a newer Loanforest (format {envelope['format']}; this one reads up to {FORMAT}). "
                f"Upgrade Loanforest, or replace the file with `loanforest train {task}`."
            )
        if envelope["task"] != task:
            raise _Unfit(f"it holds the {envelope['task']} model")
        if zlib.crc32(envelope["model"]) != envelope["checksum"]:
            raise _Unfit("it is damaged")
        return Saved(envelope, dict(_unpickle(envelope["model"])), source)
    except UserError:
        raise
    except Exception as error:  # unpickling damaged bytes can raise nearly anything
        raise unusable(path, task, error) from error


def unusable(path: Path, task: str, cause: Exception) -> UserError:
    reason = cause if isinstance(cause, _Unfit) else getattr(cause, "strerror", None) or "it is cut short or damaged"
    return UserError(
        f"The {task} model in {path} cannot be used: {reason}. "
        f"Replace it with `loanforest train {task}`, or go back to another version with `loanforest use`."
    )
