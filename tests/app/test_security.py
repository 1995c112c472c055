import re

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


@pytest.fixture
def guarded():
    return create_app({"ALL_PAGES": True, "TOKEN": "sésame="}).test_client()


def test_with_a_token_every_route_but_the_borrowers_asks_for_it(guarded, public_client):
    public = {rule.rule for rule in public_client.application.url_map.iter_rules()}
    private = [rule for rule in guarded.application.url_map.iter_rules() if rule.rule not in public]
    assert len(private) > 10
    for rule in private:
        for method in rule.methods:
            response = guarded.open(re.sub("<.+?>", "1", rule.rule), method=method)
            assert response.status_code == 401, rule
            assert response.www_authenticate.type == ("bearer" if rule.rule.startswith("/api/") else "basic")
    assert guarded.post("/", data=FORM).status_code == guarded.post("/api/v1/grade", json=LISTING).status_code == 200


@pytest.mark.parametrize("header", ["Bearer", "Bearer sesame=", "Bearer sésame", "Basic !", "Basic Og==", "sésame="])
def test_a_wrong_token_is_refused(guarded, header):
    response = guarded.post("/api/v1/quality", json=LISTING, headers={"Authorization": header})
    assert response.status_code == response.json["error"]["status"] == 401


def test_the_token_opens_pages_as_a_password_and_the_api_as_a_bearer(guarded):
    assert guarded.get("/models", auth=("anyone", "sésame=")).status_code == 200
    assert guarded.post("/api/v1/quality", json=LISTING, headers={"Authorization": "Bearer sésame="}).status_code == 200


def test_without_the_token_nothing_hints_at_the_private_part(guarded, damage):
    staff = {"auth": ("", "sésame=")}
    assert "/models" not in guarded.get("/").text and "/models" in guarded.get("/", **staff).text
    assert "Quality" not in guarded.get("/api/v1/openapi.json").text
    assert guarded.get("/api/v1/openapi.json", **staff).json["paths"]["/api/v1/quality"]["post"]["security"]
    path = str(damage("approval"))
    assert path not in guarded.get("/").text and path in guarded.get("/", **staff).text


def test_a_trailing_slash_is_accepted_without_a_redirect(client):
    assert client.get("/models/").status_code == client.get("/healthz/").status_code == 200
    assert client.post("/api/v1/grade/", json=LISTING).status_code == 200
