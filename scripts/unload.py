import click


@click.command()
@click.argument("files", nargs=-1, required=True)
def command(files: tuple[str, ...]) -> None:
    """Take loaded files out again.

    Give each file's path, or its name or number as `loanforest status` shows it. What the other files say of the same
    loans is restored.
    """
    from lending import store

    for which in files:
        source = store.unload(which)
        click.echo(f"{source['name']}: its {source['records']:,} rows were taken out", err=True)
    click.echo("Saved models are unchanged. To leave these rows out of them: loanforest train", err=True)
