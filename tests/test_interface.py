"""`import loanforest`: the command's numbers, for paths and for either kind of frame."""

import io
import json
import os
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import loanforest
from loanforest.lending.tasks import TASKS


@pytest.mark.parametrize("task", TASKS)
def test_every_kind_of_rows_gets_the_commands_answers(run, book_home, book_file, tmp_path, task):
    pl.read_csv(book_file).filter(decision="Approved").head(200).write_csv(path := tmp_path / "rows.csv")
    expected = pl.read_csv(io.StringIO(run("predict", task, path).stdout), schema_overrides={"id": pl.String})
    indexed = pd.read_csv(path).set_index(pd.RangeIndex(400, 200, -1))
    in_pandas = loanforest.predict(task, indexed)
    assert in_pandas.index.equals(indexed.index) and in_pandas.attrs["version"] == 1
    for rows in (path, str(path), pl.read_csv(path), pl.read_csv(path, try_parse_dates=True)):
        found = loanforest.predict(task, rows)
        assert_frame_equal(found.drop("note"), expected.drop("note"), check_dtypes=False, abs_tol=1e-6)
        assert found[:, 1].to_list() == in_pandas.iloc[:, 1].tolist() and found.attrs["version"] == 1
    assert json.loads(json.dumps(loanforest.report(task))) == json.loads(run("report", task, "--json").stdout)


def test_a_frame_loads_and_trains_as_its_file_does(empty_book_home, book_template, book_file, monkeypatch):
    (loaded,) = loanforest.load(pd.read_csv(book_file))
    trained = loanforest.train("quality")
    assert loaded.added and list(trained) == ["quality"]
    monkeypatch.setenv("LOANFOREST_HOME", str(book_template))
    assert trained["quality"]["metrics"] == loanforest.report("quality")["metrics"]


def test_a_skipped_task_is_a_warning(sample_loans):
    loanforest.load(sample_loans.head(3000))
    with pytest.warns(UserWarning, match="approval model is unchanged"):
        assert "approval" not in loanforest.train()


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: loanforest.load("no such file.csv"),
        lambda: loanforest.load(5),
        lambda: loanforest.train(),
        lambda: loanforest.train("aproval"),
        lambda: loanforest.train(as_of="June"),
        lambda: loanforest.train(model="tree"),
        lambda: loanforest.predict("aproval", pl.DataFrame({"amount": [1]})),
        lambda: loanforest.predict("approval", pl.DataFrame({"colour": ["red"]})),
        lambda: loanforest.predict("approval", pd.DataFrame({"amount": ["lots"], "dti": [10]})),
        lambda: loanforest.predict("approval", pl.DataFrame(schema={"amount": pl.Int32, "dti": pl.Int32})),
        lambda: loanforest.report("quality", version=7),
        lambda: loanforest.evaluate("quality", []),
    ],
)
def test_a_mistake_is_the_one_documented_exception(mistake):
    with pytest.raises(loanforest.UserError):
        mistake()


def command(*arguments, before="", **environment):
    script = f"{before}\nfrom loanforest.scripts.main import run; run()"
    return subprocess.run([sys.executable, "-c", script, *arguments], env=os.environ | environment, capture_output=True)


def test_a_report_prints_in_a_code_page_that_lacks_its_signs():
    done = command("report", "survival", PYTHONIOENCODING="cp1252")
    assert done.returncode == 0 and "Verdict" in done.stdout.decode("cp1252")


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="polars checks only x86-64 processors")
def test_a_processor_without_avx2_is_told_the_cure():
    """polars' own check runs, on flags that lack AVX2."""
    before = """
import importlib.util, sys
folder = importlib.util.find_spec("polars").submodule_search_locations[0]
spec = importlib.util.spec_from_file_location("polars._cpu_check", f"{folder}/_cpu_check.py")
sys.modules[spec.name] = check = importlib.util.module_from_spec(spec)
spec.loader.exec_module(check)
flags = check._read_cpu_flags() | {"avx2": False}
check._read_cpu_flags = lambda: flags
"""
    done = command("status", before=before)
    assert done.returncode == 1 and b"polars[rtcompat]" in done.stderr and b"Traceback" not in done.stderr
