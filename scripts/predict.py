"""`loanforest predict`"""

import sys
from pathlib import Path

import click

from loanforest.lending.tasks import TASKS


@click.command()
@click.argument("task", type=click.Choice(TASKS, case_sensitive=False), metavar="TASK")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(task: str, file: Path) -> None:
    """Score a file and print CSV, a row for each of its rows.

    TASK is approval, grade, quality or survival. FILE holds loans, rejections or listings, or is a plain CSV with the
    API's field names.
    """
    from loanforest.lending import readers, tasks
    from loanforest.lending.reporting import spreadsheet
    from loanforest.lending.tasks.scoring import absent_columns

    model = tasks.current(task)
    frame = readers.read_for_scoring(model.profile, file, columns=["id", *model.required, *model.columns])
    answers = tasks.score(task, frame)
    if "id" in frame.columns:
        answers = answers.insert_column(0, frame["id"])
    click.echo(f"Scored {len(frame):,} rows with {model.about()['description']}.", err=True)
    if absent := absent_columns(model, frame.columns):
        click.echo(f"{file.name} lacks {', '.join(absent)}, so the answers are less sure.", err=True)
    spreadsheet.write_csv(answers, sys.stdout.buffer)
