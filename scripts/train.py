"""`loanforest train`"""

from datetime import datetime
from typing import TYPE_CHECKING

import click

from lending.errors import NotEnoughData, UserError
from lending.tasks import TASKS

if TYPE_CHECKING:
    from lending.tasks.base import Engine, Model


@click.command()
@click.argument("names", metavar="[TASK]...", nargs=-1, type=click.Choice(TASKS, case_sensitive=False))
@click.option("--as-of", type=click.DateTime(["%Y-%m"]), metavar="YYYY-MM", help="Use only what was known by then.")
@click.option(
    "--engine",
    type=click.Choice(["own", "sklearn", "sklearn-trees"]),
    default="own",
    help="Whose forests to grow. The last two print their figures and save nothing.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Grow the trees on this Dask cluster.")
def command(names: tuple[str, ...], as_of: datetime | None, engine: "Engine", scheduler: str | None) -> None:
    """Train models on the loaded data.

    TASK is approval, grade, quality or survival. With none, trains all that the data allows.
    """
    from lending import tasks
    from lending.fitting.cluster import growing_on
    from lending.tasks.base import Options

    options = Options(as_of=as_of.date() if as_of else None, engine=engine)
    wanted = list(dict.fromkeys(names or TASKS))
    refusals = []
    with growing_on(scheduler):
        for task in wanted:
            try:
                _summarize(tasks.train(task, options), saved=engine == "own")
            except NotEnoughData as error:
                refusals.append(str(error))
    message = "\n".join(dict.fromkeys(refusals))
    if refusals and (names or len(refusals) == len(wanted)):
        raise UserError(message)
    if refusals:
        click.echo(message, err=True)


def _summarize(model: "Model", saved: bool) -> None:
    from lending import reports
    from scripts.printing import print_sections

    report = model.report
    print_sections([{**reports.figures(report), "title": report["title"]}])
    if report["missing_columns"]:
        click.echo(f"Trained without {', '.join(report['missing_columns'])}: the loaded files lack them.", err=True)
    done = f"Saved. `loanforest report {model.task}` has the details." if saved else "The saved model is unchanged."
    click.echo(f"{done}\n", err=True)
