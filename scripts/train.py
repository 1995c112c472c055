"""`loanforest train`"""

from datetime import date
from typing import TYPE_CHECKING

import click

from loanforest.lending.tasks import TASKS
from loanforest.scripts.parameters import month

if TYPE_CHECKING:
    from loanforest.lending.modelling.engines import Engine
    from loanforest.lending.tasks.base import Kind, Model


@click.command()
@click.argument("names", metavar="[TASK]...", nargs=-1, type=click.Choice(TASKS, case_sensitive=False))
@click.option(
    "--model",
    "kind",
    type=click.Choice(["blend", "forest", "scorecard"]),
    default="blend",
    help="For approval and quality: the default blend, the random forest alone, or a points scorecard.",
)
@click.option("--as-of", callback=month, metavar="YYYY-MM", help="Use only what was known at that month's end.")
@click.option(
    "--engine",
    type=click.Choice(["own", "sklearn", "sklearn-trees"]),
    default="own",
    help="Our estimators, scikit-learn's, or our forests of its trees. The last two print figures and save nothing.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Grow the forests on this Dask cluster.")
def command(names: tuple[str, ...], kind: "Kind", as_of: date | None, engine: "Engine", scheduler: str | None) -> None:
    """Train models on the loaded data.

    TASK is approval, grade, quality or survival. With none, trains all that the data allows. Each model is saved as a
    new version, and put to use unless it fails to beat chance or rests on too little.
    """
    from loanforest.lending.modelling.cluster import growing_on
    from loanforest.lending.profile import current_profile
    from loanforest.lending.tasks import training
    from loanforest.lending.tasks.base import Options
    from loanforest.scripts.printing import say

    lacking = []
    with growing_on(scheduler):
        for trained in training.train_all(names, Options(current_profile(), as_of, engine, kind)):
            if trained.model:
                _summarize(trained.model, engine)
                lacking += trained.model.report["missing_columns"]
            say(trained.outcome)
            say("")
    if lacking:
        say(f"Trained without these columns, which the loaded files lack: {', '.join(dict.fromkeys(lacking))}.")


def _summarize(model: "Model", engine: "Engine") -> None:
    from loanforest.lending.reporting import reports
    from loanforest.scripts.printing import print_sections, say

    report = model.report
    title = report["title"] + ("" if engine == "own" else f", with --engine {engine}")
    print_sections([{**reports.figures(report), "title": title}])
    left_out = sum(part["rows"] for part in report["left_out"])
    if 10 * left_out > (total := left_out + report["data"]["rows"]):
        reasons = "; ".join(f"{part['reason']} ({part['rows']:,})" for part in report["left_out"])
        say(f"{left_out:,} of {total:,} rows ({left_out / total:.0%}) were left out. {reasons}.")
