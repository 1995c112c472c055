"""Progress reports of a fit."""

from collections.abc import Iterator
from contextlib import contextmanager

from ml._kernels.growing.scheduling import Progress


@contextmanager
def reporting(progress: Progress | None, n_trees: int, verbose: int) -> Iterator[Progress | None]:
    """The caller's own progress function, or if there is none and `verbose` is set, a bar on standard error."""
    if progress or not verbose:
        yield progress
        return
    from tqdm import tqdm

    with tqdm(total=n_trees, unit=" trees") as bar:
        yield lambda done, _: bar.update(done - bar.n)
