"""`load` and `unload` in any order leave what a fresh load of the remaining files would."""

import itertools
import random
import shutil

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from loanforest.lending import store
from loanforest.lending.errors import UserError
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.profile import parse_profile
from tests.lending.readers.made import text

MONTHS = ("2011-10-01", "2011-11-01", "2011-12-01")
FILES = 5
OTHER_LENDER = parse_profile("""
[columns]
id = { role = "id" }
issued = { role = "issued" }
amount = { role = "amount" }
income = { role = "income" }
dti = { type = "number" }
status = { role = "status", values = { running = ["Current"], repaid = ["Fully Paid"], defaulted = ["Charged Off"] } }
""")


def export(draw, book, undated):
    """Some of the book's loans, as somebody might have saved them."""
    rows = [dict(row) for row in draw.sample(book, draw.randint(1, len(book)))]
    ids = draw.choice(["kept", "kept", "none", "some", "numbered"])
    for number, row in enumerate(rows, 1):
        row["id"] = {"numbered": number, "some": draw.choice([row["id"], ""])}.get(ids, row["id"])
        row["status"] = draw.choice([row["status"]] * 4 + ["Current"] * 3 + ["Charged Off"])
        row["dti"] = draw.choice([row["dti"]] * 9 + [""])
    if draw.random() < 0.3:
        draw.choice(rows)["issued"] = draw.choice(MONTHS + ("",) * undated)
    rows += [draw.choice(rows)] * draw.choice([0, 0, 1])
    lacking = ["id"] * (ids == "none") + draw.choice([[], [], ["income"], ["income", "dti"]])
    return text([{name: value for name, value in row.items() if name not in lacking} for row in rows])


@pytest.mark.parametrize("profile", [LENDING_CLUB, OTHER_LENDER], ids=["Lending Club", "another lender"])
def test_any_order(database, profile, tmp_path, monkeypatch):
    names = itertools.count()

    def in_home(folder, work):
        with monkeypatch.context() as patched:
            patched.setenv("LOANFOREST_HOME", str(folder))
            patched.delenv("DATABASE_URL", raising=False)
            return work()

    def state():
        summary = store.summary(profile)
        frames = (store.loans(profile), store.monthly(profile), store.monthly_grades(profile))
        return summary["loans"], summary["loan_amount"], summary["months"], *(frame.rows() for frame in frames)

    empty = tmp_path / "empty"  # Migrated once, to save time.
    (tmp_path / "first.csv").write_text("amount,issued,status\n1000,2011-01-01,Current\n")
    in_home(empty, lambda: store.unload(profile, store.load(profile, tmp_path / "first.csv").name))

    class Files(RuleBasedStateMachine):
        loaded = frozenset()

        @initialize(seed=st.integers(0, 10**6))
        def write_files(self, seed):
            draw = random.Random(seed)
            book = [
                {
                    "id": 500 + 7 * number,
                    "issued": draw.choice(MONTHS),
                    "amount": draw.choice([1000, 5000]),
                    "income": draw.choice([30_000, 45_000, 60_000]),
                    "dti": draw.choice([10, 15, 20, 25]),
                    "status": draw.choice(["Fully Paid", "Charged Off"]),
                }
                for number in range(8)
            ]
            self.files = [tmp_path / f"{next(names)}.csv" for _ in range(FILES)]
            for padding, path in enumerate(self.files):
                path.write_text(export(draw, book, undated=3 * (not profile.built_in)) + "\n" * padding)

        @rule(picks=st.lists(st.integers(0, FILES - 1), min_size=1, max_size=3, unique=True))
        def load(self, picks):
            for path in (self.files[pick] for pick in picks):
                try:
                    store.load(profile, path)
                    self.loaded |= {path}
                except UserError as error:
                    assert "other months" in str(error)
            self.check()

        @precondition(lambda self: self.loaded)
        @rule(pick=st.integers(0, FILES - 1))
        def unload(self, pick):
            path = sorted(self.loaded)[pick % len(self.loaded)]
            store.unload(profile, str(path))
            self.loaded -= {path}
            self.check()

        def check(self):
            def fresh():
                for path in sorted(self.loaded, reverse=True):
                    store.load(profile, path)
                return state()

            assert state() == in_home(shutil.copytree(empty, tmp_path / f"fresh-{next(names)}"), fresh)

        def teardown(self):
            for path in self.loaded:
                store.unload(profile, str(path))

    run_state_machine_as_test(Files, settings=settings(max_examples=5, stateful_step_count=6))
