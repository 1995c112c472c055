"""A saved model is one file: a pickle of built-in types and NumPy arrays.

Nothing of ours is named in it, so it survives refactors, and reading it runs no code but NumPy's array constructors.
The model is pickled on its own inside an envelope that carries the format version and a checksum, because a flipped
bit in an array of numbers would otherwise load and give wrong answers.
"""

import io
import os
import pickle
import zlib
from pathlib import Path
from typing import Any

from filelock import FileLock

from loanforest import config
from loanforest.lending.errors import UserError

FORMAT = 1
PRODUCT = "loanforest"
STARTERS = Path(__file__).parents[1] / "lendingclub" / "starters"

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


def write(path: Path, task: str, content: dict[str, Any]) -> None:
    """Replace `path` whole or not at all."""
    model = pickle.dumps(content, protocol=5)
    _unpickle(model)  # never replace a good file with one that cannot be read back
    envelope = {"product": PRODUCT, "format": FORMAT, "task": task, "checksum": zlib.crc32(model), "model": model}
    # One fixed name under a lock: what a killed writer leaves behind is overwritten by the next.
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(".lock")):
            try:
                with partial.open("wb") as file:
                    pickle.dump(envelope, file, protocol=5)
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(
            f"Could not save the {task} model in {path.parent}: {error.strerror}. The previous model is untouched. "
            "Free some space, or point LOANFOREST_HOME to a folder that you can write to, and train again."
        ) from error


def read(path: Path, task: str) -> dict[str, Any]:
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
        return dict(_unpickle(envelope["model"]))
    except UserError:
        raise
    except Exception as error:  # unpickling damaged bytes can raise nearly anything
        raise unusable(path, task, error) from error


def unusable(path: Path, task: str, cause: Exception) -> UserError:
    reason = cause if isinstance(cause, _Unfit) else getattr(cause, "strerror", None) or "it is cut short or damaged"
    return UserError(
        f"The {task} model in {path} cannot be used: {reason}. "
        f"Replace it with `loanforest train {task}`, or delete it to go back to the starter model."
    )
