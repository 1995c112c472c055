"""Growing trees on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

from loanforest.lending.errors import UserError

CONNECT_SECONDS = 10


@contextmanager
def growing_on(scheduler: str | None) -> Iterator[None]:
    """Forests fitted inside grow on the cluster at this address; with no address, on this machine."""
    if scheduler is None:
        yield
        return
    import joblib

    try:
        from distributed import Client
    except ImportError:
        raise UserError('--scheduler needs Dask. From the checkout, run: pip install ".[dask]"') from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS)
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise UserError(
            f"Found no Dask scheduler with a worker at {scheduler} ({error}). "
            "Start them with `dask scheduler` and `dask worker ADDRESS`, or leave out --scheduler."
        ) from error
    with client, joblib.parallel_config(backend="dask"):
        yield


def in_use() -> bool:
    """Whether this thread is inside `growing_on` a cluster. Other threads never are."""
    from joblib.parallel import get_active_backend

    return "dask" in type(get_active_backend()[0]).__module__
