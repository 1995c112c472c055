"""The four tasks: train one, find the model that answers for it, score rows with it."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from loanforest import config
from loanforest.lending.errors import UserError

if TYPE_CHECKING:
    import polars as pl

    from loanforest.lending.reporting.reports import Report
    from loanforest.lending.tasks.base import Model, Options, Source

TASKS = ("approval", "grade", "quality", "survival")


def model_class(task: str) -> type[Model]:
    """Imported on demand, so that a command pays only for the task that it runs."""
    return getattr(import_module(f"{__name__}.{task}.model"), f"{task.title()}Model")


def train(task: str, options: Options) -> Model:
    """Train and save. The other engines are for comparison, and leave the saved model alone."""
    from loanforest.lending.tasks import model_file

    model = model_class(task).train(options)
    model.profile = options.profile
    if options.engine == "own":
        model_file.write(
            model_file.trained_path(task),
            task,
            {"state": model.to_state(), "report": model.report, "profile": options.profile.to_state()},
        )
    return model


def current(task: str) -> Any:
    """The user's own model if there is one, else the starter. Read again whenever the file is replaced."""
    return _open(task, *_locate(task))


def report(task: str) -> tuple[Report, Source]:
    """The current model's report, without the cost of importing the estimators."""
    from loanforest.lending.tasks import model_file

    path, source, _ = _locate(task)
    return model_file.read(path, task)["report"], source


def overview() -> dict[str, dict[str, Any]]:
    """For each task, which model answers and what it learned from, or why none can."""
    found: dict[str, dict[str, Any]] = {}
    for task in TASKS:
        try:
            described, source = report(task)
            found[task] = {"source": source, **described["data"], "synthetic": described["synthetic"]}
        except UserError as error:
            found[task] = {"source": "trained", "error": str(error)}
    return found


def score(task: str, frame: pl.DataFrame) -> pl.DataFrame:
    """One row of answers for each row of `frame`, in order."""
    from loanforest.lending.tasks import scoring

    return scoring.score(current(task), frame)


def _locate(task: str) -> tuple[Path, Source, tuple[int, ...]]:
    """The file that answers for a task, and numbers that change when it is replaced."""
    for source, path in _places(task, config.settings().home):
        with suppress(FileNotFoundError, NotADirectoryError):
            found = path.stat()
            return path, source, (found.st_ino, found.st_mtime_ns, found.st_size)
    raise UserError(f"There is no {task} model yet. Load data and run `loanforest train {task}`.")


@lru_cache(maxsize=len(TASKS))
def _places(task: str, home: Path) -> tuple[tuple[Source, Path], ...]:
    """Kept for each home, because every request asks."""
    from loanforest.lending.tasks import model_file

    return ("trained", model_file.trained_path(task)), ("starter", model_file.starter_path(task))


@lru_cache(maxsize=len(TASKS))
def _open(task: str, path: Path, source: Source, version: tuple[int, ...]) -> Model:
    from loanforest.lending.profile import Profile, built_in_profile
    from loanforest.lending.tasks import model_file

    content = model_file.read(path, task)
    try:
        if "profile" not in content:
            upgrade = import_module(f"loanforest.lending.lendingclub.format1.{task}").upgrade
            content |= {"state": upgrade(content["state"]), "profile": built_in_profile().to_state()}
        profile = Profile.from_state(content["profile"])
        model = model_class(task).from_state(profile, content["state"], content["report"])
    except (KeyError, TypeError, ValueError) as error:
        raise model_file.unusable(path, task, error) from error
    model.source, model.profile = source, profile
    return model
