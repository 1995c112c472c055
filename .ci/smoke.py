"""The main paths of an installed Loanforest, once each. `.ci/newest` runs it."""

import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

import loanforest
from loanforest.app import create_app
from ml import RandomForestClassifier

print(sys.version, *(f"{name} {version(name)}" for name in ("numpy", "numba", "polars", "scikit-learn", "pandas")))

X = np.random.default_rng(0).random((200, 3))
forest = RandomForestClassifier(5, random_state=0).fit(X, X[:, 0] > X[:, 1])
assert np.allclose(forest.to_sklearn().predict_proba(X), forest.predict_proba(X))

application = {"amount": 10_000, "credit_score": 740, "dti": 10}
answer = create_app().test_client().post("/api/v1/approval", json=application).get_json()
assert np.isclose(answer["probability"], loanforest.predict("approval", pd.DataFrame([application]))["probability"][0])

subprocess.run(["loanforest", "sample", "demo", "--book"], check=True)
(book,) = Path("demo").iterdir()
subprocess.run(["loanforest", "init", book], check=True, stdout=subprocess.DEVNULL)
loanforest.load(book)
assert loanforest.train()["quality"]["metrics"]["auc"]["value"] > 0.6
assert loanforest.predict("quality", book)["charge_off_probability"].is_between(0, 1).all()
print("The smoke test passed.")
