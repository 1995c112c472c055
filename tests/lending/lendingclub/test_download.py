"""`download`, against a stand-in with the signature of kagglehub's own function. Kaggle is never contacted."""

import shlex
import shutil
import sys
from unittest.mock import create_autospec

import kagglehub
import pytest

from loanforest.lending import store
from loanforest.lending.lendingclub import LENDING_CLUB


@pytest.fixture
def stand_in(monkeypatch):
    monkeypatch.setattr(kagglehub, "dataset_download", create_autospec(kagglehub.dataset_download))
    return kagglehub.dataset_download


def test_it_prints_a_command_that_loads_both_files(stand_in, sample_files, tmp_path, run):
    files = dict(zip(("accepted_2007_to_2018Q4.csv.gz", "rejected_2007_to_2018Q4.csv.gz"), sample_files, strict=True))
    (cache := tmp_path / "my cache").mkdir()

    def fetch(handle, path):
        assert handle == "wordsforthewise/lending-club"
        print("Downloading...")
        return str(shutil.copy(files[path], cache / path))

    stand_in.side_effect = fetch
    program, *arguments = shlex.split(run("download").stdout)
    assert program == "loanforest"
    run(*arguments)
    assert (store.summary(LENDING_CLUB)["loans"], store.summary(LENDING_CLUB)["rejections"]) == (8_000, 40_000)


def test_without_a_network_it_says_where_the_files_are(stand_in, run):
    stand_in.side_effect = ConnectionError("no route")
    assert "https://www.kaggle.com/datasets/wordsforthewise/lending-club" in run("download", ok=False).stderr


def test_without_kagglehub_it_names_the_extra(monkeypatch, run):
    monkeypatch.setitem(sys.modules, "kagglehub", None)
    said = run("download", ok=False).stderr
    assert "[download]" in said
    assert "by hand" in said
