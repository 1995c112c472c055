"""The synthetic files: their layouts, their traps, and that their figures hang together."""

import csv
import gzip

import numpy as np
import polars as pl
import pytest

from loanforest.lending import store
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.lendingclub.synthetic import write_sample
from loanforest.lending.readers import read_for_scoring


def test_the_command_writes_the_sizes_asked_for_and_repeats_itself(tmp_path, run):
    for folder, seed in (("a", 0), ("b", 0), ("c", 1)):
        assert (
            "loanforest load"
            in run("sample", tmp_path / folder, "--loans", 7, "--rejections", 13, "--seed", seed).stderr
        )
    a, b, c = (sorted((tmp_path / folder).iterdir()) for folder in "abc")
    assert [len(read_for_scoring(LENDING_CLUB, path)) for path in a] == [7, 13]
    assert [path.read_bytes() for path in a] == [path.read_bytes() for path in b]
    assert not set(read_for_scoring(LENDING_CLUB, a[0])["id"]) & set(read_for_scoring(LENDING_CLUB, c[0])["id"])


def test_the_traps_are_there(sample_files):
    with gzip.open(sample_files[0], "rt") as file:
        rows = list(csv.reader(file))
    assert {len(row) for row in rows} == {151}
    assert any(row[0].startswith("Total amount funded") for row in rows[:1000])
    assert any("\n" in cell for row in rows for cell in row)
    loans, rejections = (read_for_scoring(LENDING_CLUB, path) for path in sample_files)
    assert {"current", "late", "paid", "charged_off"} <= set(loans["status"])
    late = rejections.filter(pl.col("applied").dt.year() >= 2015)
    assert late["credit_score"].null_count() > len(late) / 2


def test_payments_add_up_and_risk_follows_the_grade(sample_files):
    loans = read_for_scoring(LENDING_CLUB, sample_files[0])
    parts = loans.select("principal_received", "interest_received", "late_fees", "recoveries").sum_horizontal()
    np.testing.assert_allclose(parts, loans["total_payment"], atol=0.011)
    sound = loans.filter(pl.col("status") != "charged_off")
    np.testing.assert_allclose(sound["principal_received"] + sound["outstanding"], sound["amount"], atol=0.011)
    by_grade = loans.group_by("grade").agg(pl.col("rate").mean(), bad=(pl.col("status") == "charged_off").mean())
    assert all(by_grade.sort("grade").head(3)[name].is_sorted() for name in ("rate", "bad"))


@pytest.mark.parametrize("sizes", [(5, 0), (0, 5)])
def test_the_mark_survives_renaming_and_saving_again(tmp_path, sizes):
    [path] = write_sample(tmp_path, *sizes)
    pl.read_csv(path, infer_schema=False).write_csv(tmp_path / "mine.csv", separator=";")
    store.load(LENDING_CLUB, tmp_path / "mine.csv")
    assert store.is_synthetic()
