import shlex

import click


@click.command()
def command() -> None:
    """Get the full public files from Kaggle (650 MB).

    Needs the `download` extra. Prints the command that loads them.
    """
    from loanforest.lending.lendingclub.download import download

    paths = download()
    click.echo("Downloaded. Next:", err=True)
    click.echo(f"loanforest load {shlex.join(map(str, paths))}")
