import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from loanforest.scripts.main import main

pytest_plugins = [f"tests.fixtures.{path.stem}" for path in sorted(Path(__file__).with_name("fixtures").glob("*.py"))]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
REAL_DATA = Path(os.environ.get("LOANFOREST_DATA", ROOT.parent / "shared" / "data"))


def invoke(*arguments, ok=True, env=None):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], env=env, catch_exceptions=False)
    assert (result.exit_code == 0) == ok, result.output
    return result


def build_home(folder, files):
    """A home with `files` loaded and every task trained."""
    env = {"LOANFOREST_HOME": str(folder), "DATABASE_URL": None}
    invoke("load", *files, env=env)
    invoke("train", env=env)
    return folder


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test touches the user's own models or database."""
    monkeypatch.setenv("LOANFOREST_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("DATABASE_URL", raising=False)
    return tmp_path / "home"


@pytest.fixture(scope="session")
def run():
    """Run `loanforest` in this process: `run("status", "--json").stdout`. Pass `ok=False` to expect a failure."""
    return invoke


@pytest.fixture(scope="session")
def real_data():
    if not REAL_DATA.is_dir():
        pytest.skip("Lending Club's files are not here: set LOANFOREST_DATA to their folder")
    return REAL_DATA


@pytest.fixture(scope="session")
def sample_files(tmp_path_factory):
    from loanforest.lending.lendingclub.synthetic import write_sample

    return write_sample(tmp_path_factory.mktemp("sample"), loans=8_000, rejections=40_000, seed=0)


@pytest.fixture(scope="session")
def sample_template(tmp_path_factory, sample_files):
    return build_home(tmp_path_factory.mktemp("sample-home"), sample_files)


@pytest.fixture(scope="session")
def real_template(tmp_path_factory, real_data):
    files = [real_data / "loans_2007_2011.csv.gz", real_data / "rejections_2009_2011.csv.gz"]
    return build_home(tmp_path_factory.mktemp("real-home"), files)


@pytest.fixture
def trained_home(home, sample_template):
    """This test's home holds the synthetic sample, with every task trained."""
    return shutil.copytree(sample_template, home, dirs_exist_ok=True)


@pytest.fixture
def real_home(home, real_template):
    """This test's home holds the two real files, with every task trained."""
    return shutil.copytree(real_template, home, dirs_exist_ok=True)
