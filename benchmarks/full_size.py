"""Every long step at the size of the full public files, and at a tenth of it: `python -m benchmarks.full_size`.

It takes about a quarter of an hour and 10 GB of disk.
"""

import os
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import best_time, duration, isolated, machine, markdown
from benchmarks.loading import ENGINES, empty_database, loanforest, sample
from tests.fixtures.postgres import Cluster, running_cluster

FULL = {"loans": 2_260_000, "rejections": 27_600_000}
PAGES = ("/data", "/models/grade", "/invest/example")

Measured = tuple[float, int | None]  # seconds, and peak bytes


def page_times(environment: dict[str, str]) -> dict[str, Measured]:
    os.environ.update(environment)
    from loanforest.app import create_app

    client = create_app({"ALL_PAGES": True}).test_client()
    assert all(client.get(page).status_code == 200 for page in PAGES)
    return {f"Page `{page}`": (best_time(partial(client.get, page), budget=0.5), None) for page in PAGES}


def measure(files: dict[str, Path], engine: str, cluster: Cluster) -> dict[str, Measured]:
    steps: dict[str, list[object]] = {
        "`load` loans": ["load", files["loans"]],
        "`load` rejections": ["load", files["rejections"]],
        "`train`, all four": ["train"],
        "`report survival`": ["report", "survival"],
        "`predict quality`": ["predict", "quality", files["loans"]],
        "`backtest`": ["backtest"],
    }
    with empty_database(engine, cluster) as environment:
        commands = {name: loanforest(*arguments, **environment) for name, arguments in steps.items()}
        return commands | isolated(page_times, environment)


def cell(seconds: float, peak: int | None) -> str:
    return duration(seconds) + (f", {peak / 1e9:.2f} GB" if peak else "")


def main() -> None:
    print(machine("polars", "psycopg2-binary", "adbc-driver-sqlite"))
    with tempfile.TemporaryDirectory() as folder, running_cluster(settings="") as cluster:
        tenth = sample(Path(folder, "tenth"), {kind: size // 10 for kind, size in FULL.items()})
        full = sample(Path(folder, "full"), FULL)
        for engine in ENGINES:
            small, large = measure(tenth, engine, cluster), measure(full, engine, cluster)
            rows = [[s, cell(*small[s]), cell(*large[s]), f"{large[s][0] / small[s][0]:.1f}×"] for s in small]
            print(markdown([engine, "A tenth", "Full size", "Time, full ÷ tenth"], rows), flush=True)


if __name__ == "__main__":
    main()
