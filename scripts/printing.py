"""Sections, tables and JSON on standard output."""

import json
import sys
import textwrap
from collections.abc import Iterable
from typing import Any

import click

from loanforest.lending.reporting.charts import Section, Table, word_columns

WIDTH = 100


def say(message: str) -> None:
    """A paragraph on standard error. It is not wrapped for a program, which may search it."""
    click.echo(textwrap.fill(message, WIDTH) if sys.stderr.isatty() else message, err=True)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2, allow_nan=False))


def print_table(table: Table) -> None:
    rows = [table["columns"], *table["rows"]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    left = word_columns(table)
    if table["title"]:
        click.echo(table["title"])
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        cells = (cell.ljust(widths[i]) if i in left else cell.rjust(widths[i]) for i, cell in enumerate(row))
        click.echo("  " + "  ".join(cells).rstrip())
    click.echo()


def print_sections(sections: Iterable[Section]) -> None:
    """Everything but the charts, which need a browser."""
    for section in sections:
        if not any(section.get(part) for part in ("text", "tables", "outline")):
            continue
        click.secho(f"{section['title']}\n", bold=True)
        for paragraph in section.get("text", []):
            click.echo(textwrap.fill(paragraph, WIDTH) + "\n")
        for table in section.get("tables", []):
            print_table(table)
        if outline := section.get("outline"):
            click.echo("\n".join(outline) + "\n")
