"""`loanforest serve` as a process of its own."""

import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from loanforest.app.server import is_private
from loanforest.lending.tasks import model_file
from loanforest.scripts.serve import command
from tests.app.examples import APPLICATION
from tests.conftest import ROOT


@contextmanager
def serving(**environment):
    arguments = [Path(sys.executable).with_name("loanforest"), "serve", "--port", "0"]
    with subprocess.Popen(arguments, env=os.environ | environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            process.said = ""
            while "Serving on" not in process.said:
                line = process.stderr.readline()
                assert line, process.said
                process.said += line
            process.port = int(line.split()[2].rpartition(":")[2].strip("/"))
            yield process
        finally:
            process.kill()


def ask(server, path, body=None, **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=20)) as connection:
        headers["Content-Type"] = "application/json"
        connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def test_it_serves_everything_locally_and_takes_up_a_new_model_under_load(sample_template):
    with serving() as server:
        assert "http://127.0.0.1:" in server.said
        assert ask(server, "/healthz")[0] == ask(server, "/models")[0] == 200

        def source(_=None):
            status, text = ask(server, "/api/v1/approval", APPLICATION)
            assert status == 200
            return json.loads(text)["model"]["source"]

        assert source() == "starter"
        content = model_file.read(sample_template / "models" / "approval.pkl", "approval")
        with ThreadPoolExecutor(8) as pool:
            answers = pool.map(source, range(200))
            for _ in range(5):
                model_file.write(model_file.trained_path("approval"), "approval", content)
            assert set(answers) <= {"starter", "trained"}
        assert source() == "trained"
        shutil.rmtree(model_file.trained_path("approval").parent)
        assert source() == "starter"

        server.send_signal(signal.SIGTERM)
        assert server.wait(20) == 0
        assert server.stderr.read() == ""  # no request was logged, and it stopped without a traceback


def test_behind_a_proxy_it_offers_only_the_borrowers_part():
    with serving(LOANFOREST_TRUSTED_HOSTS="loans.example") as server:
        assert "--all-pages" in server.said
        assert ask(server, "/api/v1/approval", APPLICATION, Host="loans.example")[0] == 200
        assert ask(server, "/models", Host="loans.example")[0] == 404
        # Refused on its stated length alone: the body never comes.
        status, text = ask(server, "/api/v1/approval", APPLICATION, **{"Content-Length": str(10**10)})
        assert status == 413 and json.loads(text)["error"]["status"] == 413


@pytest.mark.parametrize(
    ("address", "private"),
    [("127.0.0.1", True), ("::1", True), ("0.0.0.0", False), ("::", False), ("192.0.2.7", False)],
)
def test_only_loopback_counts_as_private(address, private):
    assert is_private(address, public_names=()) == private


def test_the_manual_covers_every_option():
    manual = (ROOT / "docs" / "deployment.md").read_text()
    assert all(f"`{option.opts[0]}`" in manual for option in command.params)


def test_a_port_in_use_is_reported(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("serve", "--port", taken.getsockname()[1], ok=False)
    assert "in use" in result.stderr and "--port" in result.stderr
