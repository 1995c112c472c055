"""`loanforest export`"""

import sys

import click

from loanforest.scripts import parameters


@click.command()
@click.argument("task", type=click.Choice(["approval", "quality"], case_sensitive=False), metavar="TASK")
@click.option("--format", "form", type=click.Choice(["sql", "csv"]), default="csv", show_default=True)
@click.option("--table", default="loans", show_default=True, help="The table that the query scores.")
@parameters.version
def command(task: str, form: str, table: str, version: int | None) -> None:
    """Print a scorecard as its points table, or as one SQL query.

    TASK is approval or quality, trained with --model scorecard. The query runs in PostgreSQL and in SQLite.
    """
    from loanforest.lending import tasks
    from loanforest.lending.exporting.sql import query
    from loanforest.lending.exporting.table import points_table
    from loanforest.lending.reporting import spreadsheet
    from loanforest.scripts.printing import say

    model = tasks.current(task, version)
    if form == "sql":
        sys.stdout.buffer.write(query(model, table).encode())
    else:
        spreadsheet.write_csv(points_table(model), sys.stdout.buffer)
    say(f"Exported {model.about()['description']}.")
