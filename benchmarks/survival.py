"""The survival forest beside scikit-survival's on the portfolio study's cohort, and alone on a million loans."""

import pickle
from datetime import date
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import polars as pl

from benchmarks import tables
from benchmarks.harness import THREADS, best_time, duration, isolated, machine, markdown, peak_memory, resident_bytes
from loanforest.lending import months
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.modelling import features
from loanforest.lending.profile import Known

TREES, LEAF, TERM = 200, 20, 36
SEEDS = 3
MANY = 1_000_000


def cohort() -> tables.Data:
    """36-month loans within policy: those issued to August 2010 to fit, the later ones to test.

    A loan's time is the month of its last payment, plus one if it was then charged off.
    """
    loans = tables.loans().filter("in_policy", pl.col("term") == TERM)
    failed = (loans["status"] == "charged_off").to_numpy()
    paying = loans.select(months.number(pl.col("last_payment")) - months.number(pl.col("issued"))).to_series()
    time = np.clip(paying.fill_null(0).to_numpy() + failed, 1, TERM).astype(float)
    X, y = (
        tables.matrix(loans, features.inputs(LENDING_CLUB, "quality", Known.PRICING)),
        np.rec.fromarrays([failed, time]).view(np.ndarray),
    )
    early = (loans["issued"] < date(2010, 9, 1)).to_numpy()
    return tables.Data(X[early], X[~early], y[early], y[~early])


def synthetic(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Forty columns; default and prepayment compete over 60 months."""
    random = np.random.default_rng(0)
    X = random.standard_normal((n_rows, 40), np.float32)
    default = random.exponential(250 * np.exp(-0.5 * X[:, 0] - 0.3 * X[:, 1] * X[:, 2]))
    times = np.ceil([np.full(n_rows, 60), default, random.exponential(50 * np.exp(0.3 * X[:, 3]))])
    return X, np.rec.fromarrays([times.argmin(axis=0), times.min(axis=0)]).view(np.ndarray)


def measure(module: str, data: tables.Data) -> dict[str, Any]:
    forest = import_module(module).RandomSurvivalForest
    forest(2).fit(data.X[:500], data.y[:500])
    times, scores = [], []
    for seed in range(SEEDS):
        model = forest(TREES, min_samples_leaf=LEAF, n_jobs=THREADS, random_state=seed)
        times.append(best_time(partial(model.fit, data.X, data.y), budget=0))
        scores.append(model.score(data.X_test, data.y_test))
    return {"fit": min(times), "concordance": np.mean(scores), "size": len(pickle.dumps(model))}


def measure_many() -> dict[str, Any]:
    from ml import RandomSurvivalForest

    X, y = synthetic(MANY)
    model, result = RandomSurvivalForest(TREES, min_samples_leaf=LEAF, n_jobs=THREADS), dict[str, Any]()
    with peak_memory(result):
        result["fit"] = best_time(lambda: model.fit(X, y), budget=0)
    return result | {"process": resident_bytes("VmHWM")}


def main() -> None:
    if tables.LOANS.exists():
        name, data = "The cohort", cohort()
    else:
        X, y = synthetic(24_000)
        y = np.rec.fromarrays([y["f0"] == 1, y["f1"]]).view(np.ndarray)
        name, data = "Synthetic loans", tables.Data(X[:12_000], X[12_000:], y[:12_000], y[12_000:])
    ours, theirs = (isolated(measure, module, data) for module in ("ml", "sksurv.ensemble"))
    rows = [
        [library, duration(result["fit"]), f"{result['concordance']:.4f}", f"{result['size'] / 1e6:.1f} MB"]
        for library, result in [("Loanforest", ours), ("scikit-survival", theirs)]
    ]
    gap = ours["concordance"] - theirs["concordance"]
    rows += [
        [
            "Loanforest against it",
            f"{theirs['fit'] / ours['fit']:.0f}× faster",
            f"{gap:+.4f}",
            f"{theirs['size'] / ours['size']:.0f}× less",
        ]
    ]
    print(machine("scikit-survival"))
    print(f"{name}: {len(data.X):,} rows, {data.X.shape[1]} columns, {TREES} trees, leaves of {LEAF}.\n")
    print(markdown(["Library", "Fit", "Concordance", "Pickled size"], rows), flush=True)
    many = isolated(measure_many)
    print(
        f"{MANY:,} synthetic loans by 40 columns, with two causes: {duration(many['fit'])}. The fit adds "
        f"{many['memory'] / 1e9:.2f} GB, and the whole process peaks at {many['process'] / 1e9:.2f} GB.\n"
    )


if __name__ == "__main__":
    main()
