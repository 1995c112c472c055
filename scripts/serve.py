"""`loanforest serve`"""

import click


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 picks a free port.")
@click.option(
    "--all-pages",
    is_flag=True,
    help="Offer the analyst's and investor's pages and API to other machines too, behind LOANFOREST_TOKEN.",
)
def command(host: str, port: int, all_pages: bool) -> None:
    """Run the web app."""
    from loanforest.app.server import serve

    serve(host, port, all_pages, say=lambda message: click.echo(message, err=True))
