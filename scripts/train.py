"""`loanforest train`"""

import textwrap
from datetime import date, datetime
from typing import TYPE_CHECKING

import click

from loanforest.lending.errors import NotEnoughData, UserError
from loanforest.lending.tasks import TASKS

if TYPE_CHECKING:
    from loanforest.lending.modelling.engines import Engine
    from loanforest.lending.tasks.base import Model


def _month(_context: click.Context, _option: click.Parameter, text: str | None) -> date | None:
    try:
        return None if text is None else datetime.strptime(text, "%Y-%m").date()
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a year and a month, such as 2011-06.") from None


@click.command()
@click.argument("names", metavar="[TASK]...", nargs=-1, type=click.Choice(TASKS, case_sensitive=False))
@click.option("--as-of", callback=_month, metavar="YYYY-MM", help="Use only what was known at that month's end.")
@click.option(
    "--engine",
    type=click.Choice(["own", "sklearn", "sklearn-trees"]),
    default="own",
    help="Our forests, scikit-learn's, or ours of its trees. The last two print their figures and save nothing.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Grow the trees on this Dask cluster.")
def command(names: tuple[str, ...], as_of: date | None, engine: "Engine", scheduler: str | None) -> None:
    """Train models on the loaded data.

    TASK is approval, grade, quality or survival. With none, trains all that the data allows.
    """
    from loanforest.lending import store, tasks
    from loanforest.lending.modelling.cluster import growing_on
    from loanforest.lending.profile import current_profile
    from loanforest.lending.tasks.base import Options
    from loanforest.scripts.printing import WIDTH

    wanted = list(dict.fromkeys(names or TASKS))
    refusals, lacking = {}, []
    with growing_on(scheduler):
        store.require_loans()
        for task in wanted:
            try:
                model = tasks.train(task, Options(current_profile(), as_of=as_of, engine=engine))
            except NotEnoughData as error:
                refusals[task] = str(error)
            else:
                _summarize(model, engine)
                lacking += model.report["missing_columns"]
    if lacking:
        remark = f"Trained without these columns, which the loaded files lack: {', '.join(dict.fromkeys(lacking))}."
        click.echo(textwrap.fill(remark, WIDTH), err=True)
    if refusals and (names or len(refusals) == len(wanted)):
        raise UserError("\n".join(refusals.values()))
    for task, refusal in refusals.items():
        click.echo(textwrap.fill(f"{refusal} The {task} model is unchanged.", WIDTH), err=True)


def _summarize(model: "Model", engine: "Engine") -> None:
    from loanforest.lending.reporting import reports
    from loanforest.scripts.printing import print_sections

    saved = engine == "own"
    title = model.report["title"] + ("" if saved else f", with --engine {engine}")
    print_sections([{**reports.figures(model.report), "title": title}])
    done = f"Saved. `loanforest report {model.task}` has the details." if saved else "The saved model is unchanged."
    click.echo(f"{done}\n", err=True)
