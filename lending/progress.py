"""Progress bars and remarks on standard error. Silent until the command line switches them on."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

LOG_SECONDS = 5.0

_shown = False


def show(shown: bool = True) -> None:
    global _shown
    _shown = shown


def say(message: str) -> None:
    if _shown:
        write = tqdm.write if sys.stderr.isatty() else print
        write(message, file=sys.stderr)


class _Lines(tqdm):
    """For a log, where moving the cursor leaves garbage: each update is a line of its own."""

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if msg is None:  # otherwise tqdm is wiping the bar
            print(self, file=sys.stderr)


@contextmanager
def bar(description: str, total: float | None, unit: str = "rows") -> Iterator[tqdm]:
    """A bar with the time left. It appears only if the step lasts, and writes rarely when it goes to a log."""
    kind, interval = (tqdm, 0.2) if sys.stderr.isatty() else (_Lines, LOG_SECONDS)
    with kind(
        desc=description,
        total=total,
        unit=unit if unit == "B" else f" {unit}",
        unit_scale=total is None or total >= 10_000,
        disable=not _shown,
        leave=False,
        delay=interval,
        mininterval=interval,
    ) as shown:
        yield shown
