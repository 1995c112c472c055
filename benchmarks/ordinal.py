"""Ordinal regression against statsmodels and mord. Run `python -m benchmarks.ordinal`."""

import time
import warnings
from collections.abc import Callable

import mord
import numpy as np
from sklearn.preprocessing import scale
from statsmodels.miscmodels.ordinal_model import OrderedModel

from benchmarks import tables
from benchmarks.harness import best_time, duration, machine, markdown
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.modelling import features
from loanforest.lending.modelling.features import is_category, values
from loanforest.lending.profile import Known
from ml import OrdinalLogisticRegression

ROWS, COLUMNS, CLASSES = 30_000, 17, 35


def table() -> tuple[str, np.ndarray, np.ndarray]:
    """Standardised, which the peers' optimisers prefer."""
    if not tables.LOANS.exists():
        random = np.random.default_rng(0)
        X = random.normal(size=(ROWS, COLUMNS))
        latent = X @ random.normal(size=COLUMNS) + random.logistic(size=ROWS)
        return "synthetic", X, np.digitize(latent, np.quantile(latent, np.arange(1, CLASSES) / CLASSES))
    loans = tables.loans().filter("in_policy").head(ROWS)
    X = tables.matrix(
        loans,
        [
            name
            for name in features.inputs(LENDING_CLUB, "quality", Known.CREDIT_REPORT)
            if not is_category(LENDING_CLUB, name)
        ],
    )
    y = values(LENDING_CLUB, loans, ["sub_grade"]).to_series().to_numpy().astype(int)
    return "sub-grade", scale(X[:, X.std(axis=0) > 0][:, -COLUMNS:].astype(np.float64)), y


def main() -> None:
    name, X, y = table()
    codes = np.unique(y, return_inverse=True)[1]

    def by_statsmodels() -> np.ndarray:
        return OrderedModel(codes, X, distr="logit").fit(method="bfgs", maxiter=1000, disp=False).predict(X)

    def by_mord() -> np.ndarray:
        return mord.LogisticAT(alpha=0).fit(X, codes).predict_proba(X)

    def by_ours() -> np.ndarray:
        return OrdinalLogisticRegression().fit(X, codes).predict_proba(X)

    def log_likelihood(probabilities: np.ndarray) -> str:
        return f"{np.log(probabilities[np.arange(len(codes)), codes]).sum():,.1f}"

    ours = best_time(by_ours, budget=2)
    rows = [["Loanforest", duration(ours), "", log_likelihood(by_ours())]]
    peers: dict[str, Callable[[], np.ndarray]] = {"statsmodels": by_statsmodels, "mord": by_mord}
    for peer, fit in peers.items():
        start = time.perf_counter()
        with warnings.catch_warnings(action="ignore"):
            probabilities = fit()
        seconds = time.perf_counter() - start
        rows.append([peer, duration(seconds), f"{seconds / ours:.0f}×", log_likelihood(probabilities)])
    print(machine("statsmodels", "mord"))
    print(f"The {name} table: {len(X):,} rows, {X.shape[1]} columns, {codes.max() + 1} classes.\n")
    print(markdown(["Library", "Fit and predict", "We are faster by", "Log-likelihood"], rows))


if __name__ == "__main__":
    main()
