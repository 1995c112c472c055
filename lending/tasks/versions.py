"""Every trained model is kept, as models/versions/TASK/N.pkl. The one that answers is copied to models/TASK.pkl.

That copy can still be deleted, or replaced by a file from another home. Before it is overwritten, a file that is not
among the versions becomes one. A starter model is version 0.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from loanforest.lending.errors import UserError
from loanforest.lending.profile import current_profile
from loanforest.lending.reporting import reports
from loanforest.lending.reporting.charts import Section, Table
from loanforest.lending.tasks import model_file
from loanforest.lending.tasks.model_file import Saved

_SHOWN = ("synthetic", "as_of", "data", "metrics")


def folder(task: str) -> Path:
    return model_file.trained_path(task).parent / "versions" / task


def _kept(task: str) -> dict[int, Path]:
    return dict(sorted((int(path.stem), path) for path in folder(task).glob("*.pkl") if path.stem.isdecimal()))


def _readable(path: Path, task: str) -> Saved | None:
    with suppress(UserError):
        return model_file.read(path, task)
    return None


def _stray(task: str) -> Saved | None:
    """The model that answers, if it is not among the versions: one of format 1, or from another home."""
    answering = _readable(model_file.trained_path(task), task)
    kept = answering and _readable(folder(task) / f"{answering.version}.pkl", task)
    return None if answering and kept and kept.envelope == answering.envelope else answering


def _paths(task: str) -> dict[int, Path]:
    paths = ({0: model_file.starter_path(task)} if current_profile().built_in else {}) | _kept(task)
    if stray := _stray(task):
        paths[_number_for(stray, task)] = model_file.trained_path(task)
    return paths


def _number_for(stray: Saved, task: str) -> int:
    kept = _kept(task)
    return stray.version if stray.version not in (0, *kept) else max(kept, default=0) + 1


def _keep_stray(task: str) -> None:
    if stray := _stray(task):
        number = _number_for(stray, task)
        for path in (folder(task) / f"{number}.pkl", model_file.trained_path(task)):
            model_file.write(path, stray.envelope | {"version": number})


def find(task: str, version: int) -> Path:
    paths = _kept(task)
    paths = paths if version in paths else _paths(task)
    if version not in paths:
        saved = f"Its versions are {', '.join(map(str, paths))}" if paths else f"Run `loanforest train {task}`"
        raise UserError(f"The {task} model has no version {version}. {saved}.")
    return paths[version]


def why_none(task: str) -> str:
    if kept := _kept(task):
        return (
            f"No {task} model is in use. `loanforest versions {task}` lists the saved ones, and "
            f"`loanforest use {task} {max(kept)}` puts the latest to use."
        )
    return f"There is no {task} model yet. Load data and run `loanforest train {task}`, which says what it needs."


def add(task: str, content: dict[str, Any], make_current: bool, attach: Callable[[int], None]) -> int:
    """`attach` is given the model's checksum, and writes what belongs beside it."""
    envelope = model_file.seal(task, content)
    envelope["trained"] = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    with model_file.writing(task):
        _keep_stray(task)
        attach(envelope["checksum"])
        envelope["version"] = number = max(_kept(task), default=0) + 1
        model_file.write(folder(task) / f"{number}.pkl", envelope)
        if make_current:
            model_file.write(model_file.trained_path(task), envelope)
    return number


def use(task: str, version: int) -> None:
    """Make a version the one that answers, at once, also under a running server."""
    find(task, version)  # a mistake must not create a folder
    with model_file.writing(task):
        _keep_stray(task)
        if version:
            model_file.write(model_file.trained_path(task), model_file.read(find(task, version), task).envelope)
        else:
            model_file.trained_path(task).unlink(missing_ok=True)


def describe(task: str) -> list[dict[str, Any]]:
    """Each trained version, oldest first, in JSON types."""
    answering = _readable(model_file.trained_path(task), task)
    found: list[dict[str, Any]] = []
    for number, path in _paths(task).items():
        if not number:
            continue
        about = {"task": task, "version": number, "current": False}
        try:
            each = model_file.read(path, task)
        except UserError as error:
            found.append(about | {"error": str(error)})
            continue
        report, profile = each.report, each.profile()
        about |= {
            "current": answering is not None and answering.envelope == each.envelope,
            "trained": each.trained,
            "lender": profile.name,
            "profile": profile.digest[:12],
            "options": each.content.get("options", {}),
            "files": each.content.get("files", []),
            "doubt": each.content.get("doubt"),
        }
        found.append(about | {key: value for key, value in report.items() if key in _SHOWN})
    return found


def section(title: str, described: list[dict[str, Any]]) -> Section:
    rows = []
    for each in described:
        if "error" in each:
            rows.append([str(each["version"]), "cannot be read", "", "", "", ""])
            continue
        first = next(iter(each["metrics"].values()))
        remarks = {
            "in use": each["current"],
            "held back": each["doubt"] and not each["current"],
            "synthetic": each["synthetic"],
            f"as of {each['as_of']}": each["as_of"],
            each["options"].get("model"): each["options"].get("model", "blend") != "blend",
        }
        rows.append(
            [
                *(str(each["version"]), ", ".join(remark for remark, holds in remarks.items() if holds)),
                *((each["trained"] or "")[:10], reports.span(each["data"]), f"{each['data']['rows']:,}"),
                f"{first['label']} {reports.figure(first, first['value'])}",
            ]
        )
    columns = ["Version", "Notes", "Trained", "Learned from", "Rows", "Held out"]
    return Section(title=title, tables=[Table(title="", columns=columns, rows=rows)])
