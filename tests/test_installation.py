"""The wheel holds everything that the product needs, and runs beside a user's own modules."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.conftest import ROOT

# The checkout is on the path through the editable install, so this makes sure that nothing came from it.
PROGRAM = """
import sys
import app, config, models.mine, scripts.mine
from loanforest.scripts.main import main
from loanforest.app import create_app

main(["load", sys.argv[1]], standalone_mode=False)
main(["status", "--json"], standalone_mode=False)
client = create_app({"ALL_PAGES": True}).test_client()
assert [client.get(page).status_code for page in ("/", "/static/site.css", "/models/survival")] == [200] * 3
assert app.OWNER == config.OWNER == models.mine.OWNER == scripts.mine.OWNER == "the user"
ours = [module.__file__ for name, module in sys.modules.items() if name.split(".")[0] in ("loanforest", "ml")]
assert all(file.startswith(sys.argv[2]) for file in ours), ours
"""
SOURCE = ("app", "lending", "migrations", "models", "scripts")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    shutil.copytree(ROOT, folder / "source", ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "*.nb?"))
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, folder / "source"]
    subprocess.run(build, cwd=folder, capture_output=True, check=True)
    (wheel,) = folder.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(folder / "site")
    return folder / "site"


def test_the_wheel_has_two_names_and_every_source_file(site):
    def files(folder):
        found = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
        return {path.relative_to(folder) for path in found}

    assert {path.name for path in site.iterdir() if not path.name.endswith(".dist-info")} == {"loanforest", "ml"}
    assert {path.name for path in (site / "loanforest").iterdir()} == {*SOURCE, "__init__.py", "config.py", "py.typed"}
    assert all(files(site / "loanforest" / name) == files(ROOT / name) for name in SOURCE)
    assert files(site / "ml") == files(ROOT / "ml") and (site / "ml" / "py.typed").exists()
    assert not list(site.rglob("__pycache__"))


def test_the_wheel_works_in_a_project_with_the_same_short_names(site, tmp_path, sample_files):
    for name in ("app.py", "config.py", "models/mine.py", "scripts/mine.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("OWNER = 'the user'")
    command = [sys.executable, "-B", "-c", PROGRAM, sample_files[0], site]
    env = os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{site}", "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    status = json.loads(done.stdout[done.stdout.index("{") :])
    assert status["loans"] == 8000
    assert [model["source"] for model in status["models"].values()] == ["starter"] * 4
