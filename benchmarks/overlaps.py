"""A file loaded over stored months, beside a first load: `python -m benchmarks.overlaps [loans|rejections]`.

The second file holds the same rows as the first in other bytes, so every row is matched and written again. The files
have the size of the full public ones, unless `--share` is given.
"""

import argparse
import gzip
import shutil
import tempfile
from pathlib import Path

from benchmarks.full_size import FULL, cell
from benchmarks.harness import machine, markdown
from benchmarks.loading import ENGINES, empty_database, loanforest, sample
from tests.fixtures.postgres import running_cluster


def twin(path: Path) -> Path:
    copy = Path(shutil.copy(path, path.with_name(f"again_{path.name}")))
    with gzip.open(copy, "ab") as file:
        file.write(b"\n")
    return copy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", nargs="?", choices=list(FULL), default="loans")
    parser.add_argument("--share", type=float, default=1.0)
    options = parser.parse_args()
    size = round(FULL[options.kind] * options.share)
    print(machine("polars", "psycopg2-binary", "adbc-driver-sqlite"))
    rows = []
    with tempfile.TemporaryDirectory() as folder, running_cluster(settings="") as cluster:
        path = sample(Path(folder), dict.fromkeys(FULL, 1) | {options.kind: size})[options.kind]
        files = path, twin(path)
        for engine in ENGINES:
            with empty_database(engine, cluster) as environment:
                first, second = (loanforest("load", file, **environment) for file in files)
            rows.append(
                [f"{size:,} {options.kind}", engine, cell(*first), cell(*second), f"{second[0] / first[0]:.1f}×"]
            )
    print(markdown(["File", "Database", "First load", "Over stored months", "Ratio (target: at most 2)"], rows))


if __name__ == "__main__":
    main()
