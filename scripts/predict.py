"""`loanforest predict`"""

import sys
from pathlib import Path

import click

from loanforest.scripts import parameters


@click.command()
@parameters.task
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--reasons", is_flag=True, help="Add reason_1 to reason_4: what counts against each row, worst first.")
@parameters.version
def command(task: str, file: Path, reasons: bool, version: int | None) -> None:
    """Score a file and print CSV, a row for each of its rows.

    TASK is approval, grade, quality or survival. FILE has the columns of the files that the model learned from, or
    some of them.
    """
    from loanforest.lending import tasks
    from loanforest.lending.reporting import spreadsheet
    from loanforest.lending.tasks import scoring
    from loanforest.scripts.printing import say

    model = tasks.current(task, version)
    answers, absent = scoring.score_source(model, file, reasons)
    say(f"Scored {len(answers):,} row{'s' * (len(answers) > 1)} with {model.about()['description']}.")
    if absent:
        say(f"{file.name} lacks {', '.join(absent)}, so the model answered without.")
    spreadsheet.write_csv(answers, sys.stdout.buffer)
