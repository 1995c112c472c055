"""`loanforest portfolio`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from loanforest.scripts.printing import print_json, print_sections

if TYPE_CHECKING:
    from loanforest.lending.profile import Profile


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--budget", metavar="MONEY", required=True, help="What to invest.")
@click.option("--note", metavar="MONEY", help="The size of one note.  [default: the profile's]")
@click.option("--max-per-loan", metavar="MONEY", help="The most to put in one loan.")
@click.option("--max-grade-percent", metavar="PERCENT", help="The most of the budget in one grade.")
@click.option("--max-state-percent", metavar="PERCENT", help="The most of the budget in one state or region.")
@click.option("--csv", "as_csv", is_flag=True, help="Print the picks as CSV, and the summary on standard error.")
@click.option("--json", "as_json", is_flag=True, help="Print the summary and the picks as JSON.")
@click.option("--all", "every_listing", is_flag=True, help="With --csv or --json: rank every listing, picked or not.")
def command(file: Path, as_csv: bool, as_json: bool, every_listing: bool, **typed: str | None) -> None:
    """Pick loans from a listings file.

    FILE holds listings, or loans to score as they stood when listed. Each pick gets one note, and more only when the
    loans worth buying run out. If you have no file, `loanforest sample DIR` writes synthetic loans that will do.
    """
    if as_csv and as_json:
        raise click.UsageError("Give --csv or --json, not both.")
    if every_listing and not (as_csv or as_json):
        raise click.UsageError("--all needs --csv or --json.")
    from loanforest.lending import readers, tasks
    from loanforest.lending.portfolio import construction, display, listings
    from loanforest.lending.portfolio.schemas import Order

    model = tasks.current("survival")
    order = Order(**{"note": model.profile.note} | _numbers(model.profile, typed))
    order.check(model.profile)
    columns = listings.columns(model.profile)
    offered = readers.read_for_scoring(model.profile, file, columns=columns, allow_rejections=False)
    result = construction.build(model, offered, order)
    if as_json:
        ranked = {"ranked": result.ranked.to_dicts()} if every_listing else {}
        print_json({**dict(result.summary), "picks": result.picks.to_dicts(), **ranked})
    elif as_csv:
        result.write_csv(sys.stdout.buffer, every_listing=every_listing)
        click.echo("\n".join(display.headline(result.summary)), err=True)
    else:
        print_sections(display.sections(result))


def _numbers(profile: "Profile", typed: dict[str, str | None]) -> dict[str, float]:
    """Such as 2500, "10k" or "30%", as on the Invest page."""
    from loanforest.lending.portfolio.schemas import settings
    from loanforest.lending.readers.numbers import typed_number

    numbers = {}
    for name, setting in settings(profile).items():
        try:
            if (text := typed[name]) is not None:
                numbers[name] = typed_number(text, setting.kind, profile.currency, profile.decimal_mark)
        except ValueError as error:
            option = f"--{name.replace('_', '-')}"
            raise click.BadParameter(f"{text!r} is not a number. {error}", param_hint=option) from None
    return numbers
