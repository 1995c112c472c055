"""`loanforest report`"""

from pathlib import Path

import click

from loanforest.scripts import parameters
from loanforest.scripts.printing import print_json, print_sections, say

_OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)


@click.command()
@parameters.task
@parameters.version
@click.option("--json", "as_json", is_flag=True, help="Print the whole report as JSON, with its charts' data.")
@click.option("--html", type=_OUTPUT, help="Save the model document as one printable page.")
@click.option("--predictions", type=_OUTPUT, help="Save the held-out rows and their predictions as CSV.")
def command(task: str, version: int | None, as_json: bool, html: Path | None, predictions: Path | None) -> None:
    """Show how good a model is, and what it learned from.

    TASK is approval, grade, quality or survival. `loanforest serve` shows the same report with its charts.
    """
    from loanforest.lending import tasks
    from loanforest.lending.reporting import reports, spreadsheet

    saved = tasks.saved(task, version)
    if predictions:
        from loanforest.lending.tasks import attachments

        rows = attachments.predictions(saved)
        with predictions.open("wb") as file:
            spreadsheet.write_csv(rows, file)
        say(f"Saved {len(rows):,} held-out predictions of version {saved.version} in {predictions}.")
    if html:
        from loanforest.app.export import standalone_page

        html.write_text(standalone_page(saved.title, saved.document()), encoding="utf-8")
        say(f"Saved the document of version {saved.version} in {html}.")
    if as_json:
        print_json(tasks.report(task, version))
    elif not (html or predictions):
        click.secho(f"{saved.title}\n", bold=True)
        print_sections(reports.sections(saved.report))
