"""Today's code beside the first release, on the same machine and libraries. Run `python -m benchmarks.release`."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import tables
from benchmarks.commands import LOANFOREST, seconds
from benchmarks.harness import duration, machine, markdown

RELEASE = "51a5d71"


def measure(command: list[object], folder: Path) -> dict[str, float]:
    os.environ.update(LOANFOREST_HOME=str(folder / "home"), DATABASE_URL="", NUMBA_CACHE_DIR=str(folder / "cache"))
    folder.mkdir()
    (applicant := folder / "applicant.csv").write_text("amount,credit_score,dti\n10000,740,10\n")
    found = {
        "First answer, with nothing compiled": seconds(*command, "predict", "approval", applicant),
        "The same, once compiled": seconds(*command, "predict", "approval", applicant, budget=3),
        "`--help`": seconds(*command, "--help", budget=2),
    }
    for name in ("The first time", "Again") if tables.LOANS.exists() else ():
        shutil.rmtree(folder / "home", ignore_errors=True)
        loading = seconds(*command, "load", tables.LOANS, tables.REJECTIONS)
        found[f"Real files to four models: {name.lower()}"] = loading + seconds(*command, "train")
    return found


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        archive = subprocess.run(
            ["git", "archive", RELEASE], cwd=Path(__file__).parents[1], capture_output=True, check=True
        )
        (folder / "release.tar").write_bytes(archive.stdout)
        shutil.unpack_archive(folder / "release.tar", source := folder / "source")
        program = f"import sys; sys.path.insert(0, {str(source)!r}); from scripts.main import run; run()"
        then, now = measure([sys.executable, "-c", program], folder / "then"), measure([LOANFOREST], folder / "now")
    print(machine("numba", "polars"))
    rows = [[path, duration(now[path]), duration(then[path]), f"{now[path] / then[path]:.2f}×"] for path in now]
    print(markdown(["Path", "Now", "0.1.0", "The time"], rows))


if __name__ == "__main__":
    main()
