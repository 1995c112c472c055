from typing import Any

import click

from loanforest.lending.reporting.charts import Table
from loanforest.scripts.printing import print_json, print_table


def _span(months: list[str] | None) -> str:
    return " to ".join(dict.fromkeys(months)) if months else "-"


def _file_row(file: dict[str, Any]) -> list[str]:
    holds = "synthetic " * file["synthetic"] + file["kind"]
    return [str(file["number"]), file["name"], holds, f"{file['rows']:,}", file["snapshot"], file["loaded"]]


def _print(status: dict[str, Any]) -> None:
    click.echo(f"Database: {status['database']['engine']}, {status['database']['place']}\n")
    kinds = ("loans", "rejections", "unemployment")
    rows = [[kind, f"{status[kind]:,}", _span(status["months"].get(kind))] for kind in kinds]
    print_table(Table(title="Stored", columns=["Data", "Rows", "Months"], rows=rows))
    if status["files"]:
        click.echo(f"The loans amount to ${status['loan_amount']:,.0f}.\n")
        rows = [_file_row(file) for file in status["files"]]
        print_table(Table(title="Files", columns=["Number", "Name", "Holds", "Rows", "As of", "Loaded"], rows=rows))
    else:
        click.echo(
            "Nothing is loaded. Get files with `loanforest download` or `sample`, then `loanforest load` them.\n"
        )
    rows = [[task, model["source"], _learned_from(model)] for task, model in status["models"].items()]
    print_table(Table(title="Models", columns=["Task", "Model", "Learned from"], rows=rows))
    for model in status["models"].values():
        if "error" in model:
            click.echo(model["error"])
    if status["loans"] and all(model["source"] == "starter" for model in status["models"].values()):
        click.echo("The starter models still answer. `loanforest train` replaces them with ones from this data.")


def _learned_from(model: dict[str, Any]) -> str:
    if "error" in model:
        return "cannot be read"
    return f"{'synthetic ' * model['synthetic']}data of {_span([model['first_month'], model['last_month']])}"


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(as_json: bool) -> None:
    """Show what is loaded, and which models answer."""
    from loanforest.lending import store, tasks
    from loanforest.lending.profile import current_profile

    status = store.summary(current_profile()) | {"models": tasks.overview()}
    if as_json:
        print_json(status)
    else:
        _print(status)
