import pytest

from loanforest.app import create_app
from tests.app.examples import FORM, LISTING


@pytest.mark.parametrize("path", ["/", "/models", "/nowhere", "/healthz", "/api/v1/approval", "/static/site.css"])
def test_every_response_carries_the_headers(client, path):
    with client.get(path) as response:
        policy = response.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        assert response.headers["X-Content-Type-Options"] == "nosniff"
        assert "Set-Cookie" not in response.headers


def test_there_is_no_debug_mode_and_no_secret(monkeypatch):
    monkeypatch.setenv("FLASK_DEBUG", "1")
    app = create_app()
    assert not app.debug and app.secret_key is None


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((host, 200) for host in ("localhost:8000", "127.0.0.1", "[::1]:8000", "192.0.2.7", "Loans.example:443")),
        *((host, 400) for host in ("other.example", "localhost.other.example", "127.0.0.1.example", "[", "a b")),
    ],
)
def test_only_trusted_host_names_are_answered(monkeypatch, host, status):
    monkeypatch.setenv("LOANFOREST_TRUSTED_HOSTS", "loans.example, www.loans.example")
    response = create_app().test_client().get("/", environ_overrides={"HTTP_HOST": host})
    assert response.status_code == status
    assert ("LOANFOREST_TRUSTED_HOSTS" in response.text) == (status == 400)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "http://localhost"}, 200),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://localhost:9999"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_posts_from_other_sites_are_refused(client, headers, status):
    assert client.post("/", data=FORM, headers=headers).status_code == status


def test_a_link_from_another_site_is_welcome(client):
    assert client.get("/", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200


def test_a_large_form_is_refused_with_the_limit(client):
    response = client.post("/", data={**FORM, "amount": "1" * 20_000})
    assert response.status_code == 413 and "16 KB" in response.text


def test_the_public_gets_only_the_borrowers_part(public_client):
    routes = {rule.rule for rule in public_client.application.url_map.iter_rules()}
    assert routes == {
        *("/", "/healthz", "/static/<path:filename>"),
        *("/api/v1/approval", "/api/v1/grade", "/api/v1/openapi.json"),
    }
    assert public_client.post("/api/v1/survival", json=LISTING).status_code == 404
    assert "/models" not in public_client.get("/").text
