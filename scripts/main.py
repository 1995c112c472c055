"""The entry point. Subcommands import their heavy libraries only when they run, which keeps `--help` instant."""

import gc
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from loanforest.lending.errors import UserError

COMMANDS = (
    *("init", "load", "unload", "status"),
    *("train", "report", "predict", "serve"),
    *("versions", "use", "evaluate", "export", "losses"),
    *("portfolio", "backtest", "reproduce"),
    *("sample", "download"),
)

_OLD_PROCESSOR = 'This processor lacks AVX2, which polars needs by default. Run: pip install "polars[rtcompat]"'


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__package__}.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from error
        except RuntimeWarning as error:  # the package makes an error of polars' warning about the processor
            if "CPU features" not in str(error):
                raise
            raise click.ClickException(_OLD_PROCESSOR) from error
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has seen enough
        except OSError as error:
            place = f": {error.filename}" if error.filename else ""
            raise click.ClickException(f"{error.strerror or error}{place}") from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="loanforest")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Build credit models from a loan book: who gets a loan, at what rate, and what it returns or loses."""
    if ctx.invoked_subcommand != "serve":
        from loanforest.lending import progress

        progress.show()
        ctx.call_on_close(lambda: progress.show(False))


def run() -> None:
    """The installed command."""
    gc.set_threshold(200_000)  # the libraries' million long-lived objects are not worth searching for garbage
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, on cores that ours need
    for stream in (sys.stdout, sys.stderr):  # a code page such as cp1252 lacks some of our signs, and users' words
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        main()
    finally:
        gc.freeze()  # spares the collections that Python makes on its way out
