"""`loanforest load` beside pandas and a raw COPY: `python -m benchmarks.loading`.

Every case gets an empty database. PostgreSQL is a throwaway cluster with its default settings. Loanforest is timed
as a whole command, with start-up and migration; the others without their imports.
"""

import gzip
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg2

from benchmarks.harness import duration, isolated, machine, markdown
from tests.fixtures.postgres import Cluster, running_cluster

ENGINES = ("PostgreSQL", "SQLite")
COMPARED = {"loans": 200_000, "rejections": 2_000_000}
COMMAND = Path(sys.executable).with_name("loanforest")


def loanforest(*arguments: object, **environment: str) -> tuple[float, int]:
    """The seconds and peak bytes of one command."""
    start = time.perf_counter()
    command = [str(word) for word in (COMMAND, *arguments)]
    env = os.environ | environment
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        said = process.stderr.read() if process.stderr else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(said.decode())
    return time.perf_counter() - start, usage.ru_maxrss * 1024


def sample(folder: Path, sizes: dict[str, int]) -> dict[str, Path]:
    loanforest("sample", folder, "--loans", sizes["loans"], "--rejections", sizes["rejections"])
    return {kind: folder / f"synthetic_{kind}.csv.gz" for kind in sizes}


@contextmanager
def empty_database(engine: str, cluster: Cluster) -> Iterator[dict[str, str]]:
    with tempfile.TemporaryDirectory() as home, cluster.database() as url:
        cluster.execute("CHECKPOINT")  # So that no case pays for the one before it.
        yield {"LOANFOREST_HOME": home, "DATABASE_URL": url if engine == "PostgreSQL" else ""}


def with_pandas(path: Path, environment: dict[str, str], same_columns: bool) -> float:
    import pandas as pd
    import sqlalchemy

    from loanforest.lending.lendingclub import LENDING_CLUB
    from loanforest.lending.readers.reader import headings_of

    columns = headings_of(LENDING_CLUB).knows if same_columns else None
    url = environment["DATABASE_URL"].replace("://", "+psycopg2://", 1)
    database = sqlalchemy.create_engine(url) if url else None
    start = time.perf_counter()
    frame = pd.read_csv(path, low_memory=False, usecols=columns)
    if database:
        frame.to_sql("rows", database, index=False, chunksize=10_000)
    else:
        import sqlite3  # pandas is faster on the bare driver than through SQLAlchemy.

        frame.to_sql("rows", sqlite3.connect(Path(environment["LOANFOREST_HOME"], "pandas.sqlite")), index=False)
    return time.perf_counter() - start


def raw_copy(path: Path, url: str) -> float:
    """The file as it is, into a table of text columns."""
    opener = gzip.open if path.suffix == ".gz" else open
    with closing(psycopg2.connect(url)) as connection, opener(path, "rb") as file:
        start = time.perf_counter()
        columns = ", ".join(f"c{place} text" for place in range(file.readline().count(b",") + 1))
        cursor = connection.cursor()
        cursor.execute(f"CREATE TABLE raw ({columns})")
        cursor.copy_expert("COPY raw FROM STDIN (FORMAT csv)", file, 2**20)
        connection.commit()
        return time.perf_counter() - start


def unpack(path: Path) -> Path:
    with gzip.open(path) as packed, path.with_suffix("").open("wb") as plain:
        shutil.copyfileobj(packed, plain)
    return path.with_suffix("")


def comparison(folder: Path, cluster: Cluster) -> str:
    rows = []
    for kind, packed in sample(folder, COMPARED).items():
        path = unpack(packed)
        for engine in ENGINES:
            with empty_database(engine, cluster) as environment:
                ours, _ = loanforest("load", path, **environment)
            row = [f"{COMPARED[kind]:,} {kind}", engine, duration(ours)]
            for same_columns in (False, True):
                with empty_database(engine, cluster) as environment:
                    theirs = isolated(with_pandas, path, environment, same_columns)
                row.append(f"{duration(theirs)} ({theirs / ours:.1f}×)")
            if engine == "PostgreSQL":
                with empty_database(engine, cluster) as environment:
                    floor = raw_copy(path, environment["DATABASE_URL"])
                row.append(f"{duration(floor)} (we take {ours / floor:.1f}×)")
            rows.append(row if engine == "PostgreSQL" else [*row, "-"])
    header = ["Plain CSV", "Database", "Loanforest", "pandas", "pandas, our columns only", "Raw COPY"]
    return markdown(header, rows)


def main() -> None:
    print(machine("polars", "pandas", "psycopg2-binary", "adbc-driver-sqlite"))
    with tempfile.TemporaryDirectory() as folder, running_cluster(settings="") as cluster:
        print(comparison(Path(folder), cluster))


if __name__ == "__main__":
    main()
