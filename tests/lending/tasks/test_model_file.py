import errno
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest

from loanforest.lending import tasks
from loanforest.lending.errors import UserError
from loanforest.lending.tasks import model_file


def write(path, content):
    with model_file.writing("approval"):
        model_file.write(path, model_file.seal("approval", content))


@pytest.fixture
def path():
    path = model_file.trained_path("approval")
    path.parent.mkdir(parents=True)
    path.write_bytes(model_file.starter_path("approval").read_bytes())
    return path


def flip_a_bit(data):
    return data[:20_000] + bytes([data[20_000] ^ 1]) + data[20_001:]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[: len(data) // 2], "it is cut short or damaged"),
        (lambda data: b"amount,dti\n", "it is cut short or damaged"),
        (lambda data: b"", "cannot be used"),
        (flip_a_bit, "damaged"),
        (lambda data: pickle.dumps([1, 2]), "not a Loanforest model"),
        (lambda data: pickle.dumps(Fraction(1, 3)), "fractions.Fraction"),
        (lambda data: pickle.dumps(pickle.loads(data) | {"format": model_file.FORMAT + 1}), "newer Loanforest"),
        (lambda data: model_file.starter_path("grade").read_bytes(), "holds the grade model"),
    ],
)
def test_an_unusable_file_is_named_with_its_cause_and_remedy(run, path, damage, cause):
    path.write_bytes(damage(path.read_bytes()))
    message = run("report", "approval", ok=False).stderr
    assert cause in message and str(path) in message and "loanforest train approval" in message
    assert "error" in tasks.overview()["approval"]


def test_a_full_disk_leaves_the_previous_model(path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UserError, match="No space left"):
        write(path, {})
    assert path.read_bytes() == before
    assert not list(path.parent.glob(".*.partial"))


def test_killed_in_mid_save_leaves_the_previous_model_and_no_lock(path):
    before = path.read_bytes()
    script = (
        "import os; from loanforest.lending.tasks import versions; os.fsync = lambda _: os.kill(os.getpid(), 9);"
        "versions.add('approval', {}, True, print)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -9
    assert path.read_bytes() == before
    write(path, {"next": 1})
    assert model_file.read(path, "approval").content == {"next": 1}


def test_writers_at_once_never_show_a_reader_half_a_file(path):
    def write_then_read(number):
        write(path, {"values": np.full(100_000, number)})
        return np.unique(model_file.read(path, "approval").content["values"]).size

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write_then_read, range(24))) == {1}


def test_two_trainings_at_once_both_finish(trained_home):
    before = tasks.current("quality").report
    command = [sys.executable, "-c", "from loanforest.scripts.main import main; main()", "train", "quality"]
    both = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [process.wait() for process in both] == [0, 0]
    assert (tasks.current("quality").version, tasks.current("quality").report) == (3, before)


def test_a_new_file_replaces_the_starter_and_deleting_it_brings_the_starter_back(path):
    assert tasks.current("approval").source == "trained"
    path.unlink()
    assert tasks.current("approval").source == "starter"


def test_the_starters_are_real_and_small():
    assert sum(model_file.starter_path(task).stat().st_size for task in tasks.TASKS) < 6_000_000
    assert not any(tasks.current(task).about()["synthetic"] for task in tasks.TASKS)
