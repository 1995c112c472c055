"""Progress, Ctrl-C, and growing on a local Dask cluster of two processes."""

import os
import signal
import threading

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster

from ml._kernels.growing import depth_first
from tests.ml.samples import TASKS, forest, output, sample


def test_progress_rises_to_the_total_on_the_callers_thread():
    calls = []
    forest("numbers", 50, n_jobs=3).fit(
        *sample("numbers"), progress=lambda *c: calls.append((*c, threading.get_ident()))
    )
    assert len(calls) > 1 and calls == sorted(set(calls)) and calls[-1] == (50, 50, threading.get_ident())


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_the_kernels_and_leaves_no_model(n_jobs, monkeypatch):
    grow, nodes_grown, first = depth_first.Grower.grow, [], threading.Lock()

    def interrupt_then_grow(self, seeds, stop):
        if first.acquire(blocking=False):
            threading.Timer(0.05, signal.pthread_kill, (threading.main_thread().ident, signal.SIGINT)).start()
        for _ in range(3000):
            if not stop[0]:
                threading.Event().wait(0.01)
        grown, gains = grow(self, seeds, stop)
        nodes_grown.append(len(grown.kind))
        return grown, gains

    monkeypatch.setattr(depth_first.Grower, "grow", interrupt_then_grow)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    model = forest("numbers", 10_000, n_jobs=n_jobs)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(*sample("numbers"))
    finally:
        signal.signal(signal.SIGINT, handler)
    assert 1 <= len(nodes_grown) <= 2 * n_jobs and not any(nodes_grown)
    assert not hasattr(model, "n_features_in_")


@pytest.fixture(scope="module")
def client():
    forest("numbers", 1).fit(*sample("numbers"))  # compiled here, so that the workers find it in the cache
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize("task", TASKS)
def test_a_cluster_grows_the_same_forest(client, task):
    X, y = sample(task)
    with joblib.parallel_config(backend="dask"):
        remote = forest(task, 20).fit(X, y)
    local = forest(task, 20).fit(X, y)
    assert (output(remote, X) == output(local, X)).all()
    assert (remote.feature_importances_ == local.feature_importances_).all()


def data_received(dask_worker):
    """How often this worker has got each job: by unpickling it, or from another worker."""
    fetched = [key for entry in dask_worker.transfer_incoming_log for key in entry["keys"]]
    ran = [entry[0] for entry in dask_worker.state.log if entry[1:3] == ("executing", "memory")]
    return [key for key in fetched + ran if key.startswith("loads")], len(ran)


def test_each_worker_gets_the_data_once(client):
    before = client.run(data_received)
    with joblib.parallel_config(backend="dask"):
        forest("numbers", 160).fit(*sample("numbers", 40_000))
    for worker, (received, n_tasks) in client.run(data_received).items():
        assert len(received) - len(before[worker][0]) == 1 and n_tasks - before[worker][1] > 2


def test_the_forest_is_the_same_when_a_worker_dies(client):
    X, y = sample("two classes", 40_000)
    pids, killed = client.run(os.getpid), []

    def kill_a_holder_of_the_data(done, total):
        if not killed:
            holders = next(workers for key, workers in client.who_has().items() if key.startswith("loads"))
            os.kill(pids[holders[0]], signal.SIGKILL)
            killed.append(done)

    with joblib.parallel_config(backend="dask"):
        remote = forest("two classes", 160, min_samples_leaf=5).fit(X, y, progress=kill_a_holder_of_the_data)
    assert killed[0] < 80
    assert np.array_equal(output(remote, X), output(forest("two classes", 160, min_samples_leaf=5).fit(X, y), X))


def test_a_cluster_of_one_thread():
    X, y = sample("numbers")
    cluster = LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with cluster, Client(cluster), joblib.parallel_config(backend="dask"):
        remote = forest("numbers").fit(X, y)
    assert (remote.predict(X) == forest("numbers").fit(X, y).predict(X)).all()
