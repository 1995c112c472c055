import shlex
import textwrap
from pathlib import Path

import click

WIDTH = 120


def _roles(context: click.Context, parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    roles: dict[str, str] = {}
    for pair in pairs:
        role, _, column = (part.strip() for part in pair.partition("="))
        if not column:
            raise click.BadParameter(f"write it as ROLE=COLUMN, such as status=Outcome, not {pair!r}.")
        if roles.setdefault(role.lower(), column) != column:
            raise click.BadParameter(f"the role {role} belongs to one column, but is given twice.")
    return roles


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--role", "roles", metavar="ROLE=COLUMN", multiple=True, callback=_roles, help="Give a column a role.")
@click.option("--defaulted", metavar="VALUE", multiple=True, help="A status that means the loan defaulted.")
@click.option("--repaid", metavar="VALUE", multiple=True, help="A status that means it was repaid.")
@click.option("--running", metavar="VALUE", multiple=True, help="A status that means it is still being paid.")
@click.option("--approved", metavar="VALUE", multiple=True, help="A decision that means the application was approved.")
@click.option("--declined", metavar="VALUE", multiple=True, help="One that means declined.  [default: all others]")
@click.option("--name", help="The lender's name, for pages and reports.")
@click.option("--currency", metavar="CODE", help="Such as EUR.  [default: as the file marks its money]")
def command(
    files: tuple[Path, ...], roles: dict[str, str], name: str | None, currency: str | None, **values: tuple[str, ...]
) -> None:
    """Draft profile.toml from a lender's own book.

    It prints each column with its use and the reason. Where decisions are in two files, give the loans and the
    rejections. Where a status or a decision has two values, naming one settles both.
    """
    from loanforest.lending import drafting

    draft, path = drafting.init(files, drafting.Hints(roles, values, name, currency))
    rows = [("Column", "Use", "Reason"), *draft.columns]
    widths = [min(max(len(row[place]) for row in rows), 40) for place in (0, 1)]
    for column, use, reason in rows:
        click.echo(f"{column.ljust(widths[0])}  {use.ljust(widths[1])}  {reason}")
    if draft.notes:
        click.echo("\nTo check:")
        for note in draft.notes:
            click.echo(textwrap.fill(note, WIDTH, initial_indent="- ", subsequent_indent="  "))
    click.echo(f"\nWrote {path}. Read it, and correct what is wrong.", err=True)
    click.echo(f"Next: loanforest load {shlex.join(map(str, files))}", err=True)
