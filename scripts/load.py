from pathlib import Path

import click

from loanforest.lending.errors import UserError


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(files: tuple[Path, ...]) -> None:
    """Store files of loans, applications, rejections or unemployment rates.

    Each file is read as the profile says, and may be CSV, JSON, Parquet or .xlsx, in a .gz or .zip too. It goes in
    whole or not at all, and what overlaps with other files is counted once.
    """
    from loanforest.lending import store
    from loanforest.lending.profile import current_profile

    profile, changed = current_profile(), False
    for index, path in enumerate(files):
        try:
            loaded = store.load(profile, path)
        except UserError as error:
            waiting = ", ".join(file.name for file in files[index + 1 :])
            not_tried = f" Not tried: {waiting}." if waiting else ""
            raise UserError(f"{error}\nNothing from {path.name} was stored.{not_tried}") from error
        click.echo("\n".join(loaded.lines()), err=True)
        changed |= bool(loaded.added or loaded.updated)

    summary = store.summary(profile)
    stored = summary["files"]
    synthetic = [str(file["number"]) for file in stored if file["synthetic"]]
    if summary["problem"]:
        click.echo(summary["problem"], err=True)
    elif synthetic and any(not file["synthetic"] and file["kind"] != "unemployment" for file in stored):
        click.echo("Synthetic files are loaded beside real ones, and training would mix them.", err=True)
        click.echo(f"Next: loanforest unload {' '.join(synthetic)}", err=True)
    elif changed:
        click.echo("Next: loanforest train", err=True)
