"""`loanforest evaluate`"""

from pathlib import Path

import click

from loanforest.scripts import parameters
from loanforest.scripts.printing import print_json, print_sections

RETRAIN = 3  # 1 is a mistake, and 2 is click's for a wrong option


@click.command()
@parameters.task
@click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@parameters.version
@click.option("--against", type=click.IntRange(0), help="Compare with this version, on the same rows.")
@click.option("--fail-on-retrain", is_flag=True, help=f"Exit with status {RETRAIN} if the verdict is to retrain.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(
    task: str, files: tuple[Path, ...], version: int | None, against: int | None, fail_on_retrain: bool, as_json: bool
) -> None:
    """Check a saved model on a later file.

    Gives the drift of the score and the inputs and, where the file has outcomes, discrimination and calibration. The
    file is not stored; the result is kept for the Monitoring page.
    """
    from loanforest.lending.validation import display, evaluation

    found = evaluation.evaluate(task, files, version, against)
    if as_json:
        print_json(found)
    else:
        print_sections(display.sections(found))
    if fail_on_retrain and found["action"] == "retrain":
        raise click.exceptions.Exit(RETRAIN)
