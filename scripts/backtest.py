"""`loanforest backtest`"""

from datetime import datetime

import click

from loanforest.scripts.printing import print_json, print_sections


@click.command()
@click.option(
    "--start",
    type=click.DateTime(["%Y-%m"]),
    metavar="YYYY-MM",
    help="The first month to buy in.  [default: 2010-09, or the first that the data allows]",
)
@click.option("--term", type=click.Choice(["36", "60", "both"]), default="36", show_default=True, help="Loans to buy.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with returns as fractions.")
def command(start: datetime | None, term: str, as_json: bool) -> None:
    """Test the picks on the loaded loans, walking forward.

    Refits every four months on what was known then, buys each month's top 15%, and sets what they earned beside
    simple strategies. The saved model is neither used nor changed.
    """
    from loanforest.lending.tasks.survival import backtest, backtest_report

    result = backtest.run(start.date() if start else None, None if term == "both" else int(term))
    if as_json:
        print_json(result)
    else:
        print_sections(backtest_report.sections(result))
