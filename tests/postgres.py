"""A throwaway PostgreSQL cluster from the system's own programs, and fixtures that run a test on both databases."""

import itertools
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg2
import pytest

USER, PASSWORD = "forester", "kept-in-the-dark"


def find_programs() -> Path | None:
    """The folder with initdb. Debian keeps it off the PATH."""
    on_path = shutil.which("initdb")
    found = [Path(on_path).resolve()] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].parent if found else None


class Cluster:
    """It listens only on a socket in its own folder."""

    def __init__(self, folder: Path, settings: str) -> None:
        self.folder = folder
        self._settings = settings
        self._numbers = itertools.count()
        self._owner = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.

    def _run(self, program: str, *arguments: str | Path) -> None:
        command: list[str | Path] = [(find_programs() or Path()) / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self._owner, cwd=self.folder, check=True, capture_output=True)

    def create(self) -> None:
        (self.folder / "password").write_text(PASSWORD)
        if self._owner:
            shutil.chown(self.folder, self._owner)
            shutil.chown(self.folder / "password", self._owner)
        self._run("initdb", "-U", USER, "--pwfile=password", "-A", "password", "-E", "UTF8", "--no-locale", "--no-sync")

    def start(self) -> None:
        options = f"-c listen_addresses='' -k {self.folder} {self._settings}"
        self._run("pg_ctl", "start", "-w", "-l", self.folder / "log", "-o", options)

    def stop(self) -> None:
        self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    def url(self, database: str) -> str:
        return f"postgresql://{USER}:{PASSWORD}@/{database}?host={self.folder}"

    def execute(self, statement: str) -> None:
        with closing(psycopg2.connect(self.url("postgres"))) as connection:
            connection.autocommit = True
            connection.cursor().execute(statement)

    @contextmanager
    def database(self) -> Iterator[str]:
        """The URL of a new, empty database."""
        name = f"loans{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name}")
        yield self.url(name)
        self.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def running_cluster(settings: str = "-c fsync=off") -> Iterator[Cluster]:
    # Not under pytest's folder, which only its owner may enter, and whose path can be too long for a socket.
    with tempfile.TemporaryDirectory(prefix="loanforest-pg-") as folder:
        cluster = Cluster(Path(folder), settings)
        cluster.create()
        cluster.start()
        try:
            yield cluster
        finally:
            cluster.stop()


@pytest.fixture(scope="session")
def cluster() -> Iterator[Cluster]:
    if not find_programs():
        stop = pytest.fail if os.environ.get("CI", "").lower() in ("true", "1") else pytest.skip
        stop("PostgreSQL's server programs are not installed (Debian: apt-get install postgresql)")
    with running_cluster() as running:
        yield running


@pytest.fixture
def postgres(cluster: Cluster, home: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[str]:
    """DATABASE_URL names a new, empty database."""
    with cluster.database() as url:
        monkeypatch.setenv("DATABASE_URL", url)
        yield url


@pytest.fixture(params=["sqlite", "postgres"])
def database(request: pytest.FixtureRequest) -> str:
    """Runs the test once on each database."""
    if request.param == "postgres":
        request.getfixturevalue("postgres")
    return request.param
