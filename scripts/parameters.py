"""Arguments and options that several commands take."""

from datetime import date, datetime

import click

from loanforest.lending.tasks import TASKS

task = click.argument("task", type=click.Choice(TASKS, case_sensitive=False), metavar="TASK")
version = click.option("--version", type=click.IntRange(0), help="A saved version.  [default: the one in use]")


def month(_context: click.Context, _option: click.Parameter, text: str | None) -> date | None:
    try:
        return None if text is None else datetime.strptime(text, "%Y-%m").date()
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a year and a month, such as 2011-06.") from None
