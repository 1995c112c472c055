"""Random draws inside kernels. A tree depends on its own 64-bit seed alone, so not on who grows it, or when."""

import numpy as np

from ml._kernels.compiling import inline, kernel


@inline
def draw(state: np.uint64, limit: int) -> tuple[np.uint64, np.uint32]:
    """The SplitMix64 generator's next state, and a uniform integer below `limit`."""
    state += np.uint64(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state, np.uint32((bits >> np.uint64(32)) * np.uint64(limit) >> np.uint64(32))


@kernel
def bootstrap(random: np.ndarray, n_draws: int, draws: np.ndarray) -> None:
    """Count how often each row comes up in `n_draws` draws with replacement. No draws means every row once."""
    for row in range(len(draws)):
        draws[row] = n_draws == 0
    state = random[0]
    for _ in range(n_draws):
        state, drawn = draw(state, len(draws))
        draws[drawn] += 1
    random[0] = state


def count_draws(seed: np.uint64, n_draws: int, rows: np.ndarray | None, n_rows: int) -> np.ndarray:
    """How often the tree with this seed drew each of `n_rows` rows, when it drew from `rows` (None for all)."""
    draws = np.empty(n_rows if rows is None else len(rows), np.uint32)
    bootstrap(np.array([seed], np.uint64), n_draws, draws)
    if rows is None:
        return draws
    counts = np.zeros(n_rows, np.uint32)
    counts[rows] = draws
    return counts
