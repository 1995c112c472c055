import click


@click.command()
@click.argument("files", nargs=-1, required=True)
def command(files: tuple[str, ...]) -> None:
    """Take loaded files out again.

    Give each file's path, or its name or number as `loanforest status` shows it. What the other files say of the same
    loans is restored.
    """
    from loanforest.lending import store
    from loanforest.lending.profile import current_profile
    from loanforest.lending.store.loading import noun

    for which in files:
        gone = store.unload(current_profile(), which)
        click.echo(f"{gone.name}: unloaded. {gone.removed:,} {noun(gone.kind)} removed, {gone.left:,} left", err=True)
    click.echo("Saved models are unchanged. To leave a file out of them too: loanforest train", err=True)
