"""Our piecewise-linear curves against `np.interp`, which would replace them if it were as fast."""

import numpy as np

from benchmarks.harness import best_time, duration, machine, markdown
from loanforest.lending.modelling.curves import Curves

COLUMNS, KNOTS = 30, 8


def compare(n_rows: int) -> list[str]:
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, COLUMNS)).astype(np.float32)
    knots, heights = np.sort(random.normal(size=(COLUMNS, KNOTS))), random.normal(size=(COLUMNS, KNOTS))
    curves = Curves(np.arange(COLUMNS), list(knots), list(heights), np.zeros(COLUMNS))

    def with_numpy() -> np.ndarray:
        return np.sum([np.interp(*each) for each in zip(X.T, knots, heights, strict=True)], axis=0)

    np.testing.assert_allclose(curves.total(X), with_numpy(), atol=1e-9)
    ours, theirs = best_time(lambda: curves.total(X), 0.3), best_time(with_numpy, 0.3)
    return [f"{n_rows:,}", duration(ours), duration(theirs), f"{theirs / ours:.1f}×"]


if __name__ == "__main__":
    print(machine("numpy", "numba"))
    print(markdown(["Rows of 30 curves", "Ours", "`np.interp`", "Faster"], map(compare, (1, 50_000))))
