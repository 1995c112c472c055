"""The wait after an install: a process that uses every kernel, with an empty cache and then with a full one."""

import os
import subprocess
import sys
import tempfile

from benchmarks.harness import best_time, duration, markdown

EVERY_KERNEL = """
import numpy as np, ml
X = np.random.default_rng(0).random((300, 4))
y = np.rec.fromarrays([X[:, 0] > 0.5, X[:, 1]])
forest = ml.RandomSurvivalForest(40, oob_score=True).fit(X, y)
forest.predict_band(X), forest.contributions(X[:1])
forest = ml.RandomForestClassifier(40).fit(X, X[:, 0] > 0.5)
forest.predict(X[:1]), forest.predict(X), forest.predict(X.repeat(20, axis=0))  # a large batch is swept
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:

        def use() -> None:
            subprocess.run(
                [sys.executable, "-c", EVERY_KERNEL], env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True
            )

        first, later = best_time(use, budget=0), best_time(use, budget=0)
    print(markdown(["First run", "Later runs", "Compiling"], [list(map(duration, (first, later, first - later)))]))


if __name__ == "__main__":
    main()
