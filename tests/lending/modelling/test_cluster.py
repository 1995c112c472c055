import pickle
import socket

import pytest
from distributed import LocalCluster

from loanforest.lending.modelling import cluster
from loanforest.lending.tasks import model_file


@pytest.mark.parametrize(("task", "workers"), [("quality", 2), ("survival", 1)])
def test_a_cluster_trains_the_same_model(run, trained_home, task, workers):
    def saved():
        return pickle.dumps(model_file.read(model_file.trained_path(task), task).state())

    alone = saved()
    model_file.trained_path(task).unlink()
    settings = {"n_workers": workers, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**settings) as local:
        run("train", task, "--scheduler", local.scheduler_address)
        assert local.scheduler.n_tasks > 0
    assert saved() == alone


def test_no_scheduler_there_is_a_plain_message(run, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:  # bound, so that nothing else has the port, but not listening
        ours.bind(("127.0.0.1", 0))
        message = run("train", "--scheduler", f"127.0.0.1:{ours.getsockname()[1]}", ok=False).stderr
    assert "no Dask scheduler" in message
