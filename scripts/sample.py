import shlex
from pathlib import Path

import click


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--loans", default=20_000, show_default=True, type=click.IntRange(0), help="How many loans.")
@click.option("--rejections", type=click.IntRange(0), help="How many rejections.  [default: ten for each loan]")
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0, 10**6), help="Same seed, same files.")
def command(folder: Path, loans: int, rejections: int | None, seed: int) -> None:
    """Write synthetic files in Lending Club's layouts.

    They are for trying Loanforest and measuring its speed. Every report made from them says that they are synthetic.
    """
    if not loans and not rejections:
        raise click.UsageError("Nothing to write: give --loans or --rejections a number above 0.")
    from loanforest.lending.lendingclub.synthetic import write_sample

    paths = write_sample(folder, loans, 10 * loans if rejections is None else rejections, seed)
    click.echo(f"Wrote synthetic data. Next: loanforest load {shlex.join(map(str, paths))}", err=True)
