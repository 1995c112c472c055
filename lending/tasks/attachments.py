"""What is kept beside a version and not in its file, which must hold no row: held-out predictions and fingerprints."""

from pathlib import Path

import numpy as np
import polars as pl

from loanforest.lending.errors import UserError
from loanforest.lending.evaluation.assessment import HeldOut
from loanforest.lending.evaluation.fingerprints import Fingerprints
from loanforest.lending.tasks import versions
from loanforest.lending.tasks.base import Model
from loanforest.lending.tasks.model_file import Saved


def _path(task: str, checksum: int, kind: str) -> Path:
    """Named by the model's checksum, since a file from another home may bring a version number that is taken."""
    return versions.folder(task) / f"{checksum:08x}.{kind}"


def write(model: Model, held_out: HeldOut, checksum: int) -> None:
    """Call it within `model_file.writing`."""
    rows = held_out.test.select(name for name in model.profile.stored if name in held_out.test.columns)
    answers = [
        pl.Series("held_out_actual", held_out.truth).cast(pl.Int32),
        pl.Series("held_out_prediction", held_out.predicted),
    ]
    versions.folder(model.task).mkdir(parents=True, exist_ok=True)
    rows.with_columns(answers).write_parquet(_path(model.task, checksum, "held-out.parquet"), compression="lz4")
    if found := Fingerprints.of(model.profile, held_out.fitted, model.columns):
        np.savez(_path(model.task, checksum, "rows.npz"), columns=found.columns, dated=found.dated, keys=found.keys)


def predictions(saved: Saved) -> pl.DataFrame:
    task = saved.envelope["task"]
    path = _path(task, saved.envelope["checksum"], "held-out.parquet")
    if not path.exists():
        raise UserError(
            f"This {task} model came without its held-out predictions, which stay in the home that trained it. "
            f"`loanforest train {task}` makes a version that has them."
        )
    return pl.read_parquet(path, glob=False)


def fingerprints(saved: Saved) -> Fingerprints | None:
    path = _path(saved.envelope["task"], saved.envelope["checksum"], "rows.npz")
    if not path.exists():
        return None
    with np.load(path) as kept:
        return Fingerprints(kept["columns"].tolist(), bool(kept["dated"]), kept["keys"])
