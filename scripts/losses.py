"""`loanforest losses`"""

import sys
from datetime import date

import click

from loanforest.scripts.parameters import month
from loanforest.scripts.printing import print_json, print_sections, say


@click.command()
@click.option("--as-of", callback=month, metavar="YYYY-MM", help="Fit on what was known then, and show what followed.")
@click.option("--json", "as_json", is_flag=True, help="Print the totals as JSON.")
@click.option("--csv", "as_csv", is_flag=True, help="Print every running loan as CSV.")
def command(as_of: date | None, as_json: bool, as_csv: bool) -> None:
    """Forecast losses on the running book.

    Gives the lifetime (CECL) and staged (IFRS 9) allowances, with a range. It fits its own hazards on the loaded
    loans, so it needs no `train`, and saves nothing.
    """
    if as_csv and as_json:
        raise click.UsageError("Give --csv or --json, not both.")
    from loanforest.lending.losses import display
    from loanforest.lending.losses.forecast import forecast
    from loanforest.lending.profile import current_profile
    from loanforest.lending.reporting import spreadsheet

    found = forecast(current_profile(), as_of)
    if as_json:
        print_json(found.summary)
    elif as_csv:
        spreadsheet.write_csv(found.loans, sys.stdout.buffer)
        say(" ".join(display.overview(found.summary)["text"]))
    else:
        print_sections([*display.details(found.summary), display.overview(found.summary)])
