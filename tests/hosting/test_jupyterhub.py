"""The gate's rules. tests/browser/test_jupyterhub.py goes through the real proxy."""

import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from mnist_app.errors import UserError
from mnist_app.hosting import jupyterhub
from mnist_app.hosting.guard import Guard

PROXIED = {"Host": "hub.example", "X-Forwarded-Context": "/user/ada/proxy/7"}
COOKIE = {"Cookie": f"{jupyterhub.COOKIE}=secret"}


async def answer(scope, receive, send):
    await PlainTextResponse("a run")(scope, receive, send)


@pytest.fixture
def get(home, monkeypatch):
    def get(path, headers):
        return TestClient(app, "http://localhost").get(path, headers=headers)

    home.mkdir(mode=0o755)
    monkeypatch.setenv("JUPYTERHUB_SERVICE_PREFIX", "/user/ada/")
    app = Guard(answer, False, jupyterhub.gate_for(7, "secret"))
    return get


@pytest.mark.parametrize(
    "headers", [{}, PROXIED, PROXIED | {"Cookie": "mnist-app-key=sécret".encode()}]
)
@pytest.mark.parametrize(
    "path", ["/", "/?key=", "/?key=secre", "/config", "/gradio_api/mnist/pulse"]
)
def test_another_account_gets_nothing_whatever_it_claims(get, home, path, headers):
    reply = get(path, headers)
    assert reply.status_code == 401 and "set-cookie" not in reply.headers
    assert home.stat().st_mode & 0o077 == 0


def test_the_key_in_the_address_becomes_a_cookie_for_this_app_alone(get):
    cookie = get("/?key=secret", PROXIED).headers["set-cookie"]
    assert cookie.startswith(COOKIE["Cookie"] + "; Path=/user/ada/proxy/7; HttpOnly")
    assert get("/config", PROXIED | COOKIE | {"Origin": "https://hub.example"}).is_success


def test_only_the_owners_first_request_through_the_proxy_names_the_hub(get):
    other = {"Host": "other.example"}
    assert get("/", PROXIED | other).status_code == 401
    assert get("/?key=secret", other).status_code == 403
    assert get("/?key=secret", PROXIED).is_success
    for foreign in (other, {"Origin": "https://other.example"}, {"Origin": "null"}):
        assert get("/?key=secret", PROXIED | COOKIE | foreign).status_code == 403


def test_without_the_proxy_it_says_what_to_install(get, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(UserError, match="install jupyter-server-proxy"):
        jupyterhub.gate_for(7, "secret")
