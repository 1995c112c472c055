"""What the benchmarks share: timing, peak memory, a fresh process for each case, and Markdown."""

import multiprocessing
import platform
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib

THREADS = 2


def best_time(function: Callable[[], object], budget: float = 1.0) -> float:
    """The least seconds that a call takes, of as many calls as begin within `budget` seconds."""
    times: list[float] = []
    while sum(times) < budget or not times:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def resident_bytes(field: str = "VmRSS") -> int:
    """This process's resident memory, or with "VmHWM" its peak. Linux only."""
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith(field))
    return 1024 * int(line.split()[1])


@contextmanager
def peak_memory(result: dict[str, Any]) -> Iterator[None]:
    """Set `result["memory"]` to how far resident memory rose inside the block."""
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before = resident_bytes()
    yield
    result["memory"] = resident_bytes("VmHWM") - before


def isolated(function: Callable[..., Any], *arguments: Any, limit: float | None = None) -> Any:
    """Call a function in a process of its own, so that no case inherits memory or threads. None if out of time.

    Not in a pool: its workers are daemons, in which joblib would hold scikit-learn to one thread.
    """
    context = multiprocessing.get_context("forkserver")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_send_result, args=(sender, function, arguments))
    process.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(limit) else None
    finally:
        process.kill()
        process.join()


def _send_result(sender: Any, function: Callable[..., Any], arguments: tuple) -> None:
    sender.send(function(*arguments))


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.{0 if seconds * scale >= 100 else 1}f} {unit}"


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines) + "\n"


def machine(*packages: str) -> str:
    versions = ", ".join(f"{package} {version(package)}" for package in packages)
    return f"{platform.machine()}, {joblib.cpu_count()} cores, Python {platform.python_version()}, {versions}.\n"
