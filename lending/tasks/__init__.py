"""The four tasks: find the model that answers for one, and score rows with it. `training` makes new ones."""

from __future__ import annotations

from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from loanforest import config
from loanforest.lending.errors import NoModel, UserError

if TYPE_CHECKING:
    import polars as pl

    from loanforest.lending.tasks.base import Model, Source
    from loanforest.lending.tasks.model_file import Saved

TASKS = ("approval", "grade", "quality", "survival")


def check(task: str) -> str:
    if task not in TASKS:
        raise UserError(f"There is no task {task!r}. The tasks are {', '.join(TASKS)}.")
    return task


def model_class(task: str) -> type[Model]:
    """Imported on demand, so that a command pays only for the task that it runs."""
    return getattr(import_module(f"{__name__}.{task}.model"), f"{task.title()}Model")


def current(task: str, version: int | None = None) -> Any:
    """The model that answers for a task, or one of its saved versions. Read again whenever the file is replaced."""
    return _open(task, *_locate(task, version))


def saved(task: str, version: int | None = None) -> Saved:
    """The same file's content, without the cost of importing the estimators."""
    from loanforest.lending.tasks import model_file

    path, source, _ = _locate(task, version)
    return model_file.read(path, task, source)


def report(task: str, version: int | None = None) -> dict[str, Any]:
    """What `loanforest report --json` prints."""
    found = saved(task, version)
    return {"source": found.source, "version": found.version, "trained": found.trained, **found.report}


def overview() -> dict[str, dict[str, Any]]:
    """For each task, which model answers and what it learned from, or why none can."""
    found: dict[str, dict[str, Any]] = {}
    for task in TASKS:
        try:
            each = saved(task)
        except NoModel:
            found[task] = {"source": "none"}
        except UserError as error:
            found[task] = {"source": "trained", "error": str(error)}
        else:
            about = {"synthetic": each.report["synthetic"], "as_of": each.report["as_of"], "outdated": each.outdated}
            found[task] = {"source": each.source, "version": each.version, **each.report["data"], **about}
    return found


def score(task: str, frame: pl.DataFrame) -> pl.DataFrame:
    """One row of answers for each row of `frame`, in order."""
    from loanforest.lending.tasks import scoring

    return scoring.score(current(task), frame)


def _locate(task: str, version: int | None) -> tuple[Path, Source, tuple[int, ...]]:
    """The file that answers for a task, and numbers that change when it is replaced."""
    trained, starter = _places(task, config.settings().home)
    if version is not None:
        from loanforest.lending.tasks import versions

        path = versions.find(task, version)
        return path, "starter" if path == starter else "trained", _stamp(path)
    try:
        return trained, "trained", _stamp(trained)
    except (FileNotFoundError, NotADirectoryError):
        from loanforest.lending.profile import current_profile

        if current_profile().built_in:
            return starter, "starter", ()
    from loanforest.lending.tasks import versions

    raise NoModel(versions.why_none(task))


def _stamp(path: Path) -> tuple[int, ...]:
    found = path.stat()
    return found.st_ino, found.st_mtime_ns, found.st_size


@lru_cache(maxsize=len(TASKS))
def _places(task: str, home: Path) -> tuple[Path, Path]:
    """Kept for each home, because every request asks."""
    from loanforest.lending.tasks import model_file

    return model_file.trained_path(check(task)), model_file.starter_path(task)


@lru_cache(maxsize=len(TASKS) + 2)
def _open(task: str, path: Path, source: Source, stamp: tuple[int, ...]) -> Model:
    from loanforest.lending.tasks import model_file

    found = model_file.read(path, task, source)
    try:
        profile = found.profile()
        model = model_class(task).from_state(profile, found.state(), found.report)
    except (KeyError, TypeError, ValueError) as error:
        raise model_file.unusable(path, task, error) from error
    model.profile, model.source, model.version = profile, source, found.version
    return model
