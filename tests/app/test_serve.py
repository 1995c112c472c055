"""`loanforest serve` as a process of its own."""

import http.client
import json
import os
import re
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urljoin

import pytest

from loanforest.app.server import is_private
from loanforest.scripts.serve import command
from tests.app.examples import APPLICATION
from tests.conftest import ROOT


@contextmanager
def serving(*options, **environment):
    arguments = [Path(sys.executable).with_name("loanforest"), "serve", "--port", "0", *options]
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


def test_it_serves_everything_locally_and_takes_up_a_new_model_under_load(sample_template, home):
    with serving() as server:
        assert "http://127.0.0.1:" in server.said
        assert ask(server, "/healthz")[0] == ask(server, "/models")[0] == 200

        def source(_=None):
            status, text = ask(server, "/api/v1/approval", APPLICATION)
            assert status == 200
            return json.loads(text)["model"]["source"]

        assert source() == "starter"
        (home / "models").mkdir(parents=True)
        with ThreadPoolExecutor(8) as pool:
            answers = pool.map(source, range(200))
            for _ in range(5):
                copy = shutil.copy(sample_template / "models" / "approval.pkl", home / "models" / "copy")
                Path(copy).replace(home / "models" / "approval.pkl")
            assert set(answers) <= {"starter", "trained"}
        assert source() == "trained"
        shutil.rmtree(home / "models")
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
        assert ask(server, "/api/v1/approval", APPLICATION, **{"Content-Length": str(10**8)})[0] == 413
        status, text = ask(server, "/api/v1/approval", {"amount": "1" * 2**25})
        assert status == json.loads(text)["error"]["status"] == 413


def test_all_pages_for_others_needs_a_token(run):
    settings = {"LOANFOREST_TRUSTED_HOSTS": "loans.example", "LOANFOREST_TOKEN": ""}
    assert "LOANFOREST_TOKEN" in run("serve", "--port", 0, "--all-pages", ok=False, env=settings).stderr


@contextmanager
def nginx(folder, upstream):
    """The port of a real nginx that adds HTTPS, with the manual's own settings."""
    program = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if program is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("nginx is not installed")
    subject = ["-subj", "/CN=loans.example", "-addext", "subjectAltName=IP:127.0.0.1"]
    request = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", "key.pem", "-out", "cert.pem"]
    subprocess.run([*request, *subject], cwd=folder, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    [documented] = re.findall(r"```nginx(.+?)```", (ROOT / "docs" / "deployment.md").read_text(), re.S)
    temporary = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {temporary} server {{"
        f"listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;"
        f"{documented.replace(':8000', f':{upstream}')} }} }}"
    )
    with subprocess.Popen([program, "-p", folder, "-c", folder / "nginx.conf", "-e", "stderr"]) as process:
        try:
            while not (folder / "nginx.pid").exists():
                assert process.poll() is None
                time.sleep(0.05)
            yield port
        finally:
            process.terminate()


def test_behind_the_documented_nginx_the_token_works_and_redirects_keep_https(tmp_path):
    with (
        serving("--all-pages", LOANFOREST_TRUSTED_HOSTS="loans.example", LOANFOREST_TOKEN="sesame") as server,
        nginx(tmp_path, server.port) as port,
    ):
        site, trust = f"https://loans.example:{port}", ssl.create_default_context(cafile=tmp_path / "cert.pem")

        def visit(path, form=None, token="sesame"):
            headers = {"Host": f"loans.example:{port}", "Origin": site, "Authorization": f"Bearer {token}"}
            headers["Content-Type"] = "application/x-www-form-urlencoded"
            with closing(http.client.HTTPSConnection("127.0.0.1", port, context=trust)) as connection:
                connection.request("POST" if form else "GET", path, form, headers)
                response = connection.getresponse()
                return response.status, urljoin(site, response.getheader("Location"))

        assert visit("/models", token="wrong")[0] == 401
        assert visit("/models/")[0] == visit("/", token="wrong")[0] == 200
        assert visit("/models//grade") == (308, f"{site}/models/grade")
        assert visit("/invest", "example=1&budget=500") == (303, f"{site}/invest/example?budget=500")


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
