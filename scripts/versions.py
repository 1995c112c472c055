"""`loanforest versions`"""

import click

from loanforest.lending.tasks import TASKS
from loanforest.scripts.printing import print_json, print_sections, say


@click.command()
@click.argument("task", required=False, type=click.Choice(TASKS, case_sensitive=False), metavar="[TASK]")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(task: str | None, as_json: bool) -> None:
    """List the saved versions of the models."""
    from loanforest.lending.tasks import versions

    found = {name: versions.describe(name) for name in ([task] if task else TASKS)}
    if as_json:
        print_json([version for each in found.values() for version in each])
    elif any(found.values()):
        print_sections(versions.section(name.title(), each) for name, each in found.items() if each)
    else:
        say("No version is saved yet. `loanforest train` makes one.")
