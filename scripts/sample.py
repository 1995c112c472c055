import shlex
from pathlib import Path

import click


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--book", is_flag=True, help="Write another lender's book, in euros, for `loanforest init`.")
@click.option("--loans", type=click.IntRange(0), help="How many loans.  [default: 20,000, or about 8,000 in a book]")
@click.option("--rejections", type=click.IntRange(0), help="How many rejections.  [default: ten for each loan]")
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0, 10**6), help="Same seed, same files.")
def command(folder: Path, book: bool, loans: int | None, rejections: int | None, seed: int) -> None:
    """Write synthetic files: Lending Club's layouts, or a book in euros.

    They are for trying Loanforest and measuring its speed. Every report made from them says that they are synthetic.
    """
    if book and rejections is not None:
        raise click.UsageError("A book has about one rejection for two loans: leave out --rejections.")
    if loans == 0 and not rejections:
        raise click.UsageError("Nothing to write: give --loans or --rejections a number above 0.")
    if book:
        from loanforest.lending.sample_book import write_book

        step, paths = "init", [write_book(folder, (loans or 8_000) * 3 // 2, seed)]
    else:
        from loanforest.lending.lendingclub.synthetic import write_sample

        loans = 20_000 if loans is None else loans
        step, paths = "load", write_sample(folder, loans, 10 * loans if rejections is None else rejections, seed)
    click.echo(f"Wrote synthetic data. Next: loanforest {step} {shlex.join(map(str, paths))}", err=True)
