"""`loanforest portfolio`"""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import click

from loanforest.scripts.printing import print_json, print_sections


class Typed(click.ParamType):
    """A number such as 2500, "$2,500" or "30%", as on the Invest page."""

    def __init__(self, unit: Literal["dollars", "percent"]) -> None:
        self.name = self.unit = unit

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        from loanforest.lending.readers import form_numbers

        with suppress(ValueError):
            return float(value)
        try:
            return form_numbers.number(value, self.unit)
        except ValueError as error:
            self.fail(f"{value!r} is not a number. {error}")


DOLLARS, PERCENT = Typed("dollars"), Typed("percent")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--budget", type=DOLLARS, required=True, help="What to invest, up to 10,000,000.")
@click.option("--note", type=DOLLARS, default=25, show_default=True, help="The size of one note.")
@click.option("--max-per-loan", type=DOLLARS, help="The most to put in one loan.")
@click.option("--max-grade-percent", type=PERCENT, help="The most of the budget in one grade.")
@click.option("--max-state-percent", type=PERCENT, help="The most of the budget in one state.")
@click.option("--csv", "as_csv", is_flag=True, help="Print the picks as CSV, and the summary on standard error.")
@click.option("--json", "as_json", is_flag=True, help="Print the summary and the picks as JSON.")
@click.option("--all", "every_listing", is_flag=True, help="With --csv or --json: rank every listing, picked or not.")
def command(file: Path, as_csv: bool, as_json: bool, every_listing: bool, **order: Any) -> None:
    """Pick loans from a listings file.

    FILE is a CSV of listings, or the JSON of Lending Club's API. Each pick gets one note, and more only when the loans
    worth buying run out. If you have no file, `loanforest sample DIR` writes synthetic loans that will do.
    """
    if as_csv and as_json:
        raise click.UsageError("Give --csv or --json, not both.")
    if every_listing and not (as_csv or as_json):
        raise click.UsageError("--all needs --csv or --json.")
    from loanforest.lending import readers, tasks
    from loanforest.lending.portfolio import construction, display
    from loanforest.lending.portfolio.schemas import Order

    wanted, model = Order(**order), tasks.current("survival")
    listings = readers.read_for_scoring(
        model.profile, file, columns=construction.columns(model), allow_rejections=False
    )
    result = construction.build(model, listings, wanted)
    if as_json:
        ranked = {"ranked": result.ranked.to_dicts()} if every_listing else {}
        print_json({**result.summary, "picks": result.picks.to_dicts(), **ranked})
    elif as_csv:
        result.write_csv(sys.stdout.buffer, every_listing=every_listing)
        click.echo("\n".join(display.headline(result.summary)), err=True)
    else:
        print_sections(display.sections(result))
