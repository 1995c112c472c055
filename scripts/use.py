"""`loanforest use`"""

import click

from loanforest.scripts import parameters
from loanforest.scripts.printing import say


@click.command()
@parameters.task
@click.argument("version", type=click.IntRange(0))
def command(task: str, version: int) -> None:
    """Put a saved version to use, or roll back to one.

    It answers at once, also in a running server. `loanforest versions` lists them; 0 is the starter model.
    """
    from loanforest.lending.tasks import versions

    versions.use(task, version)
    say(f"Version {version} of the {task} model is now in use.")
