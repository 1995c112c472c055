"""`loanforest reproduce`"""

from pathlib import Path

import click


@click.command()
@click.option(
    "--output",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Where to save the page with the charts.  [default: studies.html in LOANFOREST_HOME]",
)
def command(output: Path | None) -> None:
    """Repeat two published studies on the loaded data.

    Prints our figures beside theirs, and saves them with the charts as one page. It takes a minute or more.
    """
    from loanforest import config
    from loanforest.app.export import standalone_page
    from loanforest.lending.lendingclub.studies import reproduce
    from loanforest.scripts.printing import print_sections

    sections = []
    for section in reproduce():
        print_sections([section])
        sections.append(section)
    output = output or config.settings().home / "studies.html"
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(standalone_page("The two studies, reproduced", sections), encoding="utf-8")
    click.echo(f"The same tables, with the charts, are in {output}", err=True)
