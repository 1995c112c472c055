"""The forests beside scikit-learn's where bins could cost accuracy, under constraints, and on wide sparse input.

Times are CPU times on one thread, so a busy machine changes them little.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import ensemble
from sklearn.feature_extraction.text import TfidfTransformer

import ml
from benchmarks import tables
from benchmarks.harness import duration, markdown

HELD_OUT = 5000


def cpu_time(function: Callable[..., object], *arguments: Any) -> float:
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def codes(n_codes: int, n_noise: int = 0, shape: Callable[[Any], Any] = np.asarray) -> tuple[np.ndarray, np.ndarray]:
    """A code whose every value has its own mean, and columns of noise."""
    random = np.random.default_rng(0)
    code = random.integers(n_codes, size=20_000 + HELD_OUT)
    y = random.normal(size=n_codes)[code] + random.normal(0, 0.3, len(code))
    return np.column_stack([shape(code), random.normal(size=(len(code), n_noise))]), y


def many_values() -> str:
    place = np.random.default_rng(0).random((20_000 + HELD_OUT, 1))
    cases = {
        "300 codes": codes(300),
        "1,000 codes": codes(1000),
        "1,000 codes, spaced exponentially": codes(1000, shape=lambda code: np.exp(code / 15)),
        "1,000 codes in four far clusters": codes(1000, shape=lambda code: code + 1e6 * (code % 4)),
        "1,000 codes and 3 columns of noise": codes(1000, n_noise=3),
        "400 classes along a skewed feature": (np.exp(40 * place), (400 * place[:, 0]).astype(int)),
    }
    rows = []
    for name, (X, y) in cases.items():
        estimator, row = "RandomForestClassifier" if "classes" in name else "RandomForestRegressor", [name]
        for leaf in (1, 20):
            for module in (ml, ensemble):
                forest = getattr(module, estimator)(30, min_samples_leaf=leaf, n_jobs=-1, random_state=0)
                row.append(f"{forest.fit(X[HELD_OUT:], y[HELD_OUT:]).score(X[:HELD_OUT], y[:HELD_OUT]):.3f}")
        rows.append(row)
    return markdown(["R² or accuracy", "Leaf 1", "scikit-learn", "Leaf 20", "scikit-learn"], rows)


def monotonic() -> str:
    """A constraint follows its column's correlation with y."""
    rows = []
    for name, estimator, data in [
        ("30,000 × 20, 2 classes", ml.RandomForestClassifier, tables.classes(30_000, 20, 2)),
        ("30,000 × 8, numbers", ml.RandomForestRegressor, tables.numbers(30_000, 8)),
    ]:
        signs = np.sign((data.y - data.y.mean()) @ data.X)
        estimator(1).fit(data.X[:500], data.y[:500])
        for leaf in (1, 20):
            free, one, every = (
                cpu_time(estimator(20, min_samples_leaf=leaf, monotonic_cst=chosen, n_jobs=1).fit, data.X, data.y)
                for chosen in (None, signs * (np.arange(len(signs)) == 0), signs)
            )
            rows.append([name, leaf, duration(free), f"{one / free:.2f}×", f"{every / free:.2f}×"])
    return markdown(["Table", "Leaf", "Free", "One column constrained", "All constrained"], rows)


def wide_sparse() -> str:
    """10,000 texts of 100 words each, from 30,000 words of Zipf-like frequencies."""
    random, n_rows, n_words = np.random.default_rng(0), 10_000 + HELD_OUT, 30_000
    frequencies = 1 / (np.arange(n_words) + 10)
    words = random.choice(n_words, 100 * n_rows, p=frequencies / frequencies.sum()).astype(np.int32)
    texts = np.arange(n_rows, dtype=np.int32).repeat(100)
    counts = sparse.csr_array((np.ones(len(words), np.float32), (texts, words)), (n_rows, n_words))
    signal = counts @ (random.normal(size=n_words) * (random.random(n_words) < 0.1))
    y = signal + random.normal(size=n_rows) > np.median(signal)
    weighted = sparse.csr_array(TfidfTransformer().fit_transform(counts))
    ml.RandomForestClassifier(1).fit(weighted[:2000], y[:2000]).predict(weighted[:100])
    rows = []
    for name, X, depth in [("Counts", counts, None), ("TF-IDF", weighted, None), ("Counts, depth 10", counts, 10)]:
        forests = [
            each.RandomForestClassifier(50, max_depth=depth, n_jobs=1, random_state=0) for each in (ml, ensemble)
        ]
        fits = [cpu_time(forest.fit, X[HELD_OUT:], y[HELD_OUT:]) for forest in forests]
        batches = [cpu_time(forest.predict, X[:HELD_OUT]) for forest in forests]
        rows.append([name, *(cell for a, b in (fits, batches) for cell in (duration(a), f"{b / a:.1f}×"))])
    return markdown(["X", "Fit", "scikit-learn", "Batch", "scikit-learn"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (many_values, monotonic, wide_sparse)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="*", choices=parts, default=list(parts))
    for name in parser.parse_args().parts:
        print(parts[name](), flush=True)


if __name__ == "__main__":
    main()
