from pathlib import Path

import click

from lending.errors import UserError

NOUNS = {"loans": "loans", "rejections": "rejections", "unemployment": "unemployment rates"}


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(files: tuple[Path, ...]) -> None:
    """Store files of loans, rejections or unemployment rates.

    Each file is recognised by its header, and may be CSV, .gz, .zip or .xlsx. It goes in whole or not at all, and
    what overlaps with other files is counted once.
    """
    from lending import store

    for index, path in enumerate(files):
        try:
            loaded = store.load(path)
        except UserError as error:
            waiting = f" Not tried: {', '.join(file.name for file in files[index + 1 :])}." if path != files[-1] else ""
            raise UserError(f"{error}\nNothing from {path.name} was stored.{waiting}") from error
        noun = ("synthetic " if loaded.synthetic else "") + NOUNS[loaded.kind]
        counts = f"{loaded.added:,} {noun} added, {loaded.updated:,} updated, {loaded.skipped.total():,} skipped"
        click.echo(f"{loaded.name}: {counts}", err=True)
        for reason, count in loaded.skipped.items():
            click.echo(f"  {count:,} skipped: {reason}", err=True)
    click.echo("Next: loanforest train", err=True)
