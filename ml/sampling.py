"""Random draws inside kernels. A tree depends on its own 64-bit seed alone, so not on who grows it, or when."""

import numpy as np

from ml.compiling import inline, kernel


@inline
def random_below(state: np.ndarray, limit: int) -> np.uint32:
    """A uniform integer below `limit`, from the SplitMix64 generator whose state is `state[0]`."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.uint32(np.int64(bits >> np.uint64(11)) * 2.0**-53 * limit)


@kernel
def bootstrap(state: np.ndarray, n_draws: int, draws: np.ndarray) -> None:
    """Count how often each row comes up in `n_draws` draws with replacement. No draws means every row once."""
    for row in range(len(draws)):
        draws[row] = n_draws == 0
    for _ in range(n_draws):
        draws[random_below(state, len(draws))] += 1


def count_draws(seed: np.uint64, n_draws: int, rows: np.ndarray | None, n_rows: int) -> np.ndarray:
    """How often the tree with this seed drew each of `n_rows` rows, when it drew from `rows` (None for all)."""
    draws = np.empty(n_rows if rows is None else len(rows), np.uint32)
    bootstrap(np.array([seed], np.uint64), n_draws, draws)
    if rows is None:
        return draws
    counts = np.zeros(n_rows, np.uint32)
    counts[rows] = draws
    return counts
