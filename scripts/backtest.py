"""`loanforest backtest`"""

from datetime import datetime
from typing import Literal

import click

from loanforest.scripts.printing import print_json, print_sections


def _term(context: click.Context, option: click.Parameter, text: str | None) -> int | Literal["all"] | None:
    if text in ("all", "both"):
        return "all"
    if text is not None and not (text.isdecimal() and len(text) <= 3):
        raise click.BadParameter(f"{text!r} is not a term. Give a number of months, or all.")
    return None if text is None else int(text)


@click.command()
@click.option(
    "--start",
    type=click.DateTime(["%Y-%m"]),
    metavar="YYYY-MM",
    help="The first month to buy in.  [default: the first that allows a fair test]",
)
@click.option(
    "--term",
    metavar="MONTHS|all",
    callback=_term,
    help="The loans to buy.  [default: those that `report survival` tests]",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with returns as fractions.")
def command(start: datetime | None, term: int | Literal["all"] | None, as_json: bool) -> None:
    """Test the picks on the loaded loans, walking forward.

    Refits every four months on what was known then, buys each month's top 15%, and sets what they earned beside
    simple strategies. The saved model is neither used nor changed.
    """
    from loanforest.lending.profile import current_profile
    from loanforest.lending.tasks.survival import backtest, backtest_report

    result = backtest.run(current_profile(), start.date() if start else None, term)
    if as_json:
        print_json(result)
    else:
        print_sections(backtest_report.sections(result))
