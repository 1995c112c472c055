from typing import Any

import click

from loanforest.lending.reporting.charts import Table
from loanforest.scripts.printing import print_json, print_table


def _span(months: list[str | None] | None) -> str:
    return " to ".join(dict.fromkeys(filter(None, months or ()))) or "-"


def _file_row(file: dict[str, Any]) -> list[str]:
    holds = "synthetic " * file["synthetic"] + file["kind"]
    return [str(file["number"]), file["name"], holds, f"{file['rows']:,}", file["snapshot"] or "-", file["loaded"]]


def _print_data(status: dict[str, Any], built_in: bool) -> None:
    from loanforest.lending.reporting.money import money

    click.echo(f"Lender: {status['lender']}")
    click.echo(f"Database: {status['database']['engine']}, {status['database']['place']}\n")
    kinds = [kind for kind in ("loans", "rejections", "unemployment") if kind != "unemployment" or built_in]
    rows = [[kind, f"{status[kind]:,}", _span(status["months"].get(kind))] for kind in kinds]
    print_table(Table(title="Stored", columns=["Data", "Rows", "Months"], rows=rows))
    if status["loan_amount"]:
        click.echo(f"The loans amount to {money(status['loan_amount'], status['currency'])}.\n")
    if status["files"]:
        rows = [_file_row(file) for file in status["files"]]
        print_table(Table(title="Files", columns=["Number", "Name", "Holds", "Rows", "As of", "Loaded"], rows=rows))
    elif built_in:
        click.echo("Nothing is loaded. For your own book, begin with `loanforest init FILE`. For Lending Club's, get")
        click.echo("files with `loanforest download` or `sample`, then `loanforest load` them.\n")
    else:
        click.echo("Nothing is loaded. Next: loanforest load FILE\n")


def _print_models(status: dict[str, Any]) -> None:
    models = status["models"]
    rows = [
        [task, model["source"], str(model.get("version") or "-"), _learned_from(model)]
        for task, model in models.items()
    ]
    print_table(Table(title="Models", columns=["Task", "Model", "Version", "Learned from"], rows=rows))
    for problem in filter(None, (*(model.get("error") for model in models.values()), status["problem"])):
        click.echo(problem)
    if outdated := [task for task, model in models.items() if model["source"] == "trained" and model.get("outdated")]:
        click.echo(
            f"Trained by an earlier Loanforest: {', '.join(outdated)}. The answers are the same as they were. "
            f"To gain from today's models, retrain: loanforest train {' '.join(outdated)}"
        )
    sources = {model["source"] for model in models.values()}
    if status["loans"] and not status["problem"] and sources == {"starter"}:
        click.echo("The starter models still answer. `loanforest train` replaces them with ones from this data.")
    elif status["loans"] and not status["problem"] and sources == {"none"}:
        click.echo("No model answers yet. Next: loanforest train")


def _learned_from(model: dict[str, Any]) -> str:
    if "error" in model or model["source"] == "none":
        return "cannot be read" if "error" in model else "-"
    months = f"of {_span([model['first_month'], model['last_month']])}" if model["first_month"] else "with no dates"
    cut = f", as known in {model['as_of']}" if model["as_of"] else ""
    return f"{'synthetic ' * model['synthetic']}data {months}{cut}"


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(as_json: bool) -> None:
    """Show what is loaded, and which models answer."""
    from loanforest.lending import store, tasks
    from loanforest.lending.profile import current_profile

    profile = current_profile()
    status = store.summary(profile) | {"models": tasks.overview()}
    if as_json:
        print_json(status)
    else:
        _print_data(status, profile.built_in)
        _print_models(status)
