"""The wheel holds everything that the product needs, and runs away from the checkout."""

import json
import os
import subprocess
import sys
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.conftest import ROOT

# The checkout is on the path through the editable install, so this makes sure that nothing came from it.
PROGRAM = """
import sys
from scripts.main import main
from app import create_app

main(["load", sys.argv[1]], standalone_mode=False)
main(["status", "--json"], standalone_mode=False)
client = create_app({"ALL_PAGES": True}).test_client()
assert [client.get(page).status_code for page in ("/", "/static/site.css", "/models/survival")] == [200] * 3
ours = [module.__file__ for name, module in sys.modules.items() if name.split(".")[0] in sys.argv[3:]]
assert all(file.startswith(sys.argv[2]) for file in ours), ours
"""
CONTENTS = {"app", "config.py", "lending", "migrations", "ml", "models", "scripts"}


@pytest.fixture
def unpacked(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    return tmp_path / "site"


def test_the_wheel_migrates_serves_and_has_the_starters(unpacked, tmp_path, sample_files):
    assert {path.name for path in unpacked.iterdir() if not path.name.endswith(".dist-info")} == CONTENTS
    command = [sys.executable, "-c", PROGRAM, sample_files[0], unpacked, *(n.removesuffix(".py") for n in CONTENTS)]
    env = os.environ | {"PYTHONPATH": str(unpacked)}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    status = json.loads(done.stdout[done.stdout.index("{") :])
    assert status["loans"] == 8000
    assert [model["source"] for model in status["models"].values()] == ["starter"] * 4
