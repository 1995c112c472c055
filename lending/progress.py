"""Progress bars and remarks on standard error. Silent until the command line switches them on."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

_shown = False


def show(shown: bool = True) -> None:
    global _shown
    _shown = shown


def say(message: str) -> None:
    if _shown:
        tqdm.write(message, file=sys.stderr)


@contextmanager
def bar(description: str, total: float | None, unit: str = "rows") -> Iterator[tqdm]:
    """A bar with the time left. It appears only if the step lasts, and writes rarely when it goes to a log."""
    interval = 0.2 if sys.stderr.isatty() else 5.0
    with tqdm(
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
