"""`loanforest report`"""

import click

from loanforest.lending.tasks import TASKS


@click.command()
@click.argument("task", type=click.Choice(TASKS, case_sensitive=False), metavar="TASK")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON, with its charts' data.")
def command(task: str, as_json: bool) -> None:
    """Show how good a model is, and what it learned from.

    TASK is approval, grade, quality or survival. `loanforest serve` shows the same report with its charts.
    """
    from loanforest.lending import tasks
    from loanforest.lending.reporting import reports
    from loanforest.scripts.printing import print_json, print_sections

    report = tasks.report(task)
    source = report["source"]
    if as_json:
        print_json({"source": source, **report})
    else:
        click.secho(f"{report['title']}: the {source} model\n", bold=True)
        print_sections(reports.sections(report))
