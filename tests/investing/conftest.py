import shutil

import numpy as np
import polars as pl
import pytest

from lending.investing import book
from lending.synthetic import write_sample
from tests.conftest import invoke


def build(folder, files):
    env = {"LOANFOREST_HOME": str(folder), "DATABASE_URL": None}
    invoke("load", *files, env=env)
    invoke("train", "survival", env=env)
    return folder


@pytest.fixture(scope="package")
def loans_file(tmp_path_factory):
    return write_sample(tmp_path_factory.mktemp("loans"), loans=6_000, rejections=0)[0]


@pytest.fixture(scope="package")
def survival_template(tmp_path_factory, loans_file):
    return build(tmp_path_factory.mktemp("survival"), [loans_file])


@pytest.fixture
def survival_home(home, survival_template):
    """Synthetic loans, and the survival model trained on them."""
    return shutil.copytree(survival_template, home, dirs_exist_ok=True)


@pytest.fixture
def early_loans(survival_home):
    """The loans of the first four years, few enough to refit quickly."""
    loans, _, _ = book.read()
    return loans.between(0, 2012 * 12)


@pytest.fixture
def listings_file(tmp_path):
    """300 plain listings of December 2018. Pass columns to add or replace, or None to drop one."""

    def write(name="listings.csv", **changes):
        random, count = np.random.default_rng(0), 300
        step = random.integers(0, 20, count)
        columns = {
            "id": np.arange(1, count + 1),
            "listed": "2018-12",
            "amount": 10_000,
            "term": random.choice([36, 60], count),
            "rate": np.round(6 + 0.62 * step, 2),
            "sub_grade": [f"{'ABCD'[each // 5]}{each % 5 + 1}" for each in step],
            "income": random.integers(30, 150, count) * 1000,
            "dti": random.integers(2, 30, count),
            "credit_score": 760 - 5 * step,
            "state": random.choice(["CA", "NY", "TX", "FL"], count),
        }
        kept = {name: value for name, value in (columns | changes).items() if value is not None}
        pl.DataFrame(kept).write_csv(tmp_path / name)
        return tmp_path / name

    return write
