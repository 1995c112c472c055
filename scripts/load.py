from pathlib import Path
from typing import TYPE_CHECKING

import click

from loanforest.lending.errors import UserError

if TYPE_CHECKING:
    from loanforest.lending.store import Loaded

NOUNS = {"loans": "loans", "rejections": "rejections", "unemployment": "unemployment rates"}


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(files: tuple[Path, ...]) -> None:
    """Store files of loans, rejections or unemployment rates.

    Each file is recognised by its header, and may be CSV, .gz, .zip or .xlsx. It goes in whole or not at all, and
    what overlaps with other files is counted once.
    """
    from loanforest.lending import store
    from loanforest.lending.profile import current_profile

    changed = False
    for index, path in enumerate(files):
        try:
            loaded = store.load(current_profile(), path)
        except UserError as error:
            waiting = ", ".join(file.name for file in files[index + 1 :])
            not_tried = f" Not tried: {waiting}." if waiting else ""
            raise UserError(f"{error}\nNothing from {path.name} was stored.{not_tried}") from error
        click.echo(_account(loaded), err=True)
        changed |= bool(loaded.added or loaded.updated)

    stored = store.summary(current_profile())["files"]
    synthetic = [str(file["number"]) for file in stored if file["synthetic"]]
    if synthetic and any(not file["synthetic"] and file["kind"] != "unemployment" for file in stored):
        click.echo("Synthetic files are loaded beside real ones, and training would mix them.", err=True)
        click.echo(f"Next: loanforest unload {' '.join(synthetic)}", err=True)
    elif changed:
        click.echo("Next: loanforest train", err=True)


def _account(loaded: "Loaded") -> str:
    noun = ("synthetic " if loaded.synthetic else "") + NOUNS[loaded.kind]
    counts = f"{loaded.added:,} {noun} added, {loaded.updated:,} updated, {loaded.skipped.total():,} skipped"
    if len(loaded.skipped) == 1:
        return f"{loaded.name}: {counts}: {next(iter(loaded.skipped))}"
    reasons = (f"  {count:,} skipped: {reason}" for reason, count in loaded.skipped.items())
    return "\n".join([f"{loaded.name}: {counts}", *reasons])
