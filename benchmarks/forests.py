"""The forests beside their peers: fitting, predicting, accuracy, size and memory.

Each case runs in a process of its own and is written to a results file at once, so a run that was stopped can go on
with --resume.
"""

import argparse
import json
import multiprocessing
import pickle
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import r2_score, roc_auc_score

from benchmarks import forests_report, tables
from benchmarks.harness import THREADS, best_time, isolated, machine, peak_memory
from benchmarks.peers import LIBRARIES, OURS, SKLEARN, Settings

ROOT = Path(__file__).parent.parent
RESULTS, CHART = ROOT / ".bench_cache" / "forests.json", ROOT / "docs" / "images" / "forests.png"
LEAVES = (1, 20)
SEEDS = 3  # for accuracy, on the tables with 100 trees
LIMIT = 90  # seconds after which a case is given up
SINGLE_ROWS = 30


def score(classify: bool, y: np.ndarray, predictions: np.ndarray) -> float:
    if not classify:
        return float(r2_score(y, predictions))
    two_columns = predictions.ndim == 2 and predictions.shape[1] == 2
    predictions = predictions.astype(np.float64)
    return float(roc_auc_score(y, predictions[:, 1] if two_columns else predictions, multi_class="ovr"))


def measure(library: str, settings: Settings, data: tables.Data) -> dict[str, Any]:
    warm_up = LIBRARIES[library](settings._replace(n_trees=2))
    warm_up.fit(data.X[:500], data.y[:500])
    warm_up.predictor(data.X[:500], THREADS)()

    forest, result = LIBRARIES[library](settings), dict[str, Any]()
    with peak_memory(result):
        result["fit"] = best_time(lambda: forest.fit(data.X, data.y), budget=0)
    if result["fit"] < 1.5:
        result["fit"] = min(result["fit"], best_time(lambda: forest.fit(data.X, data.y), budget=0.7))

    batch = forest.predictor(data.X_test, THREADS)
    result["score"] = score(settings.classify, data.y_test, batch())
    result["batch"] = best_time(batch, budget=0.4)
    singles = [forest.predictor(data.X_test[i : i + 1], 1) for i in range(SINGLE_ROWS)]
    result["one"] = best_time(lambda: [predict() for predict in singles], budget=0.2) / SINGLE_ROWS
    if library in (OURS, SKLEARN):
        result["size"] = len(pickle.dumps(forest.model, protocol=5))
    return result


def measure_score(library: str, settings: Settings, data: tables.Data) -> dict[str, Any]:
    forest = LIBRARIES[library](settings)
    forest.fit(data.X, data.y)
    return {"score": score(settings.classify, data.y_test, forest.predictor(data.X_test, THREADS)())}


def run(
    table: tables.Table, leaves: list[int], libraries: list[str], seeds: list[int], results: dict[str, Any]
) -> None:
    """Seed 0 is timed. The others add to the accuracy of ours and scikit-learn's."""
    data = table.make()
    for leaf in leaves:
        case = results.setdefault(f"{table.name}/{leaf}", {"shape": data.X.shape, "trees": table.n_trees, "runs": {}})
        for library in libraries:
            runs = case["runs"].setdefault(library, {})
            for seed in seeds:
                if str(seed) in runs or (seed and (library not in (OURS, SKLEARN) or table.n_trees < 100)):
                    continue
                start, settings = time.perf_counter(), Settings(table.classify, table.n_trees, leaf, seed)
                function, limit = (measure_score, None) if seed else (measure, LIMIT)
                runs[str(seed)] = isolated(function, library, settings, data, limit=limit)
                print(f"{table.name}, leaf {leaf}, {library}: {time.perf_counter() - start:.0f} s", file=sys.stderr)
                RESULTS.write_text(json.dumps(results))


def main(arguments: list[str] | None = None) -> None:
    available = {table.name: table for table in tables.available()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--resume", action="store_true", help="keep the cases that have been measured")
    parser.add_argument("--tables", nargs="*", choices=available, default=list(available))
    parser.add_argument("--leaves", nargs="*", type=int, default=list(LEAVES))
    parser.add_argument("--libraries", nargs="*", choices=LIBRARIES, default=list(LIBRARIES))
    parser.add_argument("--seeds", nargs="*", type=int, default=list(range(SEEDS)))
    options = parser.parse_args(arguments)

    multiprocessing.set_forkserver_preload(["benchmarks.tables", "ml.forest", "sklearn.ensemble"])
    RESULTS.parent.mkdir(exist_ok=True)
    results = json.loads(RESULTS.read_text()) if options.resume and RESULTS.exists() else {}
    for name in options.tables:
        run(available[name], options.leaves, options.libraries, options.seeds, results)
    print(machine("numba", "scikit-learn", "scikit-learn-intelex", "ydf", "lightgbm"))
    cases = forests_report.timed_cases(results)
    if cases:
        print(forests_report.summary(cases), forests_report.details(cases), sep="\n")
    if len(cases) == len(LEAVES) * len(tables.REAL + tables.SYNTHETIC):  # a partial run leaves the docs' chart alone
        forests_report.draw(cases, CHART)


if __name__ == "__main__":
    main()
