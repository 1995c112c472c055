"""Boosting beside LightGBM, XGBoost and scikit-learn: fitting, predicting, explaining, accuracy and memory.

Each library is measured in a process of its own. Results are kept in a file, so with --resume a run can be made a few
tables at a time. Only `times` needs an idle machine.
"""

import argparse
import json
import multiprocessing
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np

from benchmarks import boosting_tables
from benchmarks.boosting_peers import LIBRARIES, LIGHTGBM, XGBOOST, Peer
from benchmarks.forests import score
from benchmarks.harness import THREADS, best_time, duration, isolated, machine, markdown, peak_memory
from benchmarks.peers import OURS, SKLEARN
from benchmarks.tables import Data, Table

RESULTS = Path(__file__).parent.parent / ".bench_cache" / "boosting.json"
BATCH_ROWS, SINGLE_ROWS, EXPLAINED_ROWS = 20_000, 20, 200
SCORED_VALUES = 3_000_000  # fitted over all of a table's splits, of which there are from 3 to 30

Maker = Callable[..., Peer]


def warmed(library: str, table: Table, data: Data, **options: Any) -> Maker:
    """A maker of the library's model for this table, once its code is loaded and its threads are started."""

    def make(**more: Any) -> Peer:
        n_classes = int(data.y.max()) + 1 if table.classify else 0
        return LIBRARIES[library](n_classes, boosting_tables.CATEGORICAL.get(table.name, []), **options | more)

    make(n_iterations=2).fit(data.X[:500], data.y[:500])
    return make


def directions(table: Table, data: Data) -> list[int]:
    """Every numeric column is held to the sign of its correlation with y."""
    X, y = np.nan_to_num(data.X[:20_000]), data.y[:20_000]
    signs = np.sign((y - y.mean()) @ X).astype(int)
    signs[boosting_tables.CATEGORICAL.get(table.name, [])] = 0
    return signs.tolist()


def times(library: str, table: Table, data: Data) -> dict[str, float]:
    make = warmed(library, table, data)

    def fit_time(model: Peer) -> float:
        return best_time(lambda: model.fit(data.X, data.y), budget=0.7)

    def repeated(call: Callable[[], Any]) -> float:
        call()
        return best_time(call, budget=0.1)

    model = make()
    result = {"fit": fit_time(model)}
    result["batch"] = repeated(model.predictor(np.resize(data.X_test, (BATCH_ROWS, data.X.shape[1])), THREADS))
    singles = [model.predictor(data.X_test[i : i + 1], 1) for i in range(SINGLE_ROWS)]
    result["one"] = repeated(lambda: [predict() for predict in singles]) / SINGLE_ROWS
    if explain := model.explainer(data.X_test[:EXPLAINED_ROWS]):
        result["explain"] = repeated(explain) / EXPLAINED_ROWS
    if library == OURS:
        result["alone"] = fit_time(make(n_jobs=1))
        if model.n_classes <= 2:
            result["monotone"] = fit_time(make(monotonic_cst=directions(table, data)))
    return result


def memory(library: str, table: Table, data: Data) -> dict[str, float]:
    model, result = warmed(library, table, data)(), dict[str, float]()
    with peak_memory(result):
        model.fit(data.X, data.y)
    return result


def accuracy(library: str, table: Table, data: Data) -> dict[str, list[float]]:
    """Neither fit draws anything, so a seed chooses which rows are held out."""
    X, y = np.vstack([data.X, data.X_test]), np.append(data.y, data.y_test)
    make = warmed(library, table, data, **{"n_jobs" if library == OURS else "num_threads": 1})  # for a busy machine
    scores = []
    for seed in range(np.clip(SCORED_VALUES // data.X.size, 3, 30)):
        test, train = np.split(np.random.default_rng(seed).permutation(len(y)), [len(data.y_test)])
        model = make()
        model.fit(X[train], y[train])
        scores.append(score(table.classify, y[test], model.predictor(X[test], 1)()))
    return {"scores": scores}


MEASURES: dict[str, tuple[Callable[..., dict[str, Any]], list[str]]] = {
    "times": (times, list(LIBRARIES)),
    "memory": (memory, [OURS, LIGHTGBM]),
    "accuracy": (accuracy, [OURS, LIGHTGBM]),
}


def _ratio(case: dict[str, Any], measure: str, peers: list[str]) -> float:
    return min(case[peer].get(measure, np.inf) for peer in peers) / case[OURS][measure]


def _with_means(header: list[str], rows: list[list[Any]]) -> str:
    """Floats are ratios, and get a last row of geometric means."""
    columns = [[cell for cell in column if isinstance(cell, float)] for column in zip(*rows, strict=True)]
    means = ["Geometric mean", *(geometric_mean(column) if column else "" for column in columns[1:])]
    return markdown(header, ([f"{c:.1f}×" if isinstance(c, float) else c for c in row] for row in [*rows, means]))


def report(results: dict[str, Any]) -> str:
    peers, fits, answers, others = [LIGHTGBM, XGBOOST, SKLEARN], [], [], []
    for name, case in results.items():
        ours, lightgbm = case.get(OURS, {}), case.get(LIGHTGBM, {})
        if all("fit" in case.get(library, {}) for library in LIBRARIES):
            ratios = [_ratio(case, "fit", chosen) for chosen in (peers[:2], [SKLEARN])]
            own = [ours["alone"] / ours["fit"], ours["monotone"] / ours["fit"] if "monotone" in ours else ""]
            fits.append([name, "{:,} × {}".format(*case["shape"]), duration(ours["fit"]), *ratios, *own])
            pairs = [(duration(ours[m]), _ratio(case, m, peers)) for m in ("batch", "one", "explain")]
            answers.append([name, *(cell for pair in pairs for cell in pair)])
        if all(measure in each for measure in ("scores", "memory") for each in (ours, lightgbm)):
            gaps = np.subtract(ours["scores"], lightgbm["scores"])
            gap = f"{gaps.mean():+.4f} ± {gaps.std(ddof=1) / np.sqrt(len(gaps)):.4f}"
            sizes = [f"{each['memory'] / 1e6:.1f} MB" for each in (ours, lightgbm)]
            others.append([name, len(gaps), f"{np.mean(ours['scores']):.4f}", gap, *sizes])
    fit_header = ["Table", "Rows × columns", "Fit", "LightGBM or XGBoost", SKLEARN, "One thread", "Monotone"]
    answer_header = ["Table", f"{BATCH_ROWS:,} rows", "Peer", "One row", "Peer", "TreeSHAP, a row", "Peer"]
    parts = [_with_means(fit_header, fits), _with_means(answer_header, answers)] if fits else []
    other_header = ["Table", "Splits", "AUC or R²", "Less LightGBM's", "Peak memory", "LightGBM's"]
    return "\n".join([*parts, markdown(other_header, others)] if others else parts)


def main(arguments: list[str] | None = None) -> None:
    available = {table.name: table for table in boosting_tables.available()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--resume", action="store_true", help="keep the results of whatever is not measured again")
    parser.add_argument("--tables", nargs="*", choices=available, default=list(available))
    parser.add_argument("--libraries", nargs="*", choices=LIBRARIES, default=list(LIBRARIES))
    parser.add_argument("--measures", nargs="*", choices=MEASURES, default=list(MEASURES))
    options = parser.parse_args(arguments)

    preloaded = ["benchmarks.boosting", "ml.boosting.classification", "ml.boosting.regression", "lightgbm", "xgboost"]
    multiprocessing.set_forkserver_preload([*preloaded, "shap"] if SKLEARN in options.libraries else preloaded)
    RESULTS.parent.mkdir(exist_ok=True)
    results = json.loads(RESULTS.read_text()) if options.resume and RESULTS.exists() else {}
    for name in options.tables:
        data, case = available[name].make(), results.setdefault(name, {})
        case["shape"] = data.X.shape
        for function, libraries in map(MEASURES.__getitem__, options.measures):
            for library in [library for library in libraries if library in options.libraries]:
                case.setdefault(library, {}).update(isolated(function, library, available[name], data))
                RESULTS.write_text(json.dumps(results))
        print(f"{name}: done", file=sys.stderr)
    print(machine("numba", "lightgbm", "xgboost-cpu", "scikit-learn", "shap"))
    print(report({name: results[name] for name in available if name in results}))


if __name__ == "__main__":
    main()
