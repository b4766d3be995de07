import re
import shutil

import httpx
import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError

from mnist_app.runs.shelf import shipped
from tests.client import Visitor
from tests.support import server, strokes

SHORT = {"Training images": 300}
ENDLESS = {"Epochs": 1000}


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with server(tmp_path_factory.mktemp("home")) as process:
        yield process.url


@pytest.fixture(scope="module")
def public(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    for name in ("shown", "hidden"):
        shutil.copytree(shipped()["QuickNet"], home / "runs" / name)
    with server(home, "--public", "--publish", "shown") as process:
        yield process.url


def test_gradio_client_can_call_predict(local):
    client = Client(local, verbose=False, analytics_enabled=False)
    assert list(client.view_api(return_format="dict")["named_endpoints"]) == ["/predict"]
    assert client.predict(strokes("27"), api_name="/predict")["text"] == "27"
    assert client.predict(strokes("0"), "MyModule", api_name="/predict")["text"] == "0"
    with pytest.raises(AppError, match="Stroke 1"):
        client.predict([[1]], api_name="/predict")


@pytest.mark.parametrize(
    "headers", [{"Host": "other.example"}, {"Origin": "http://localhost:1"}, {"Origin": "null"}]
)
def test_only_public_mode_answers_a_foreign_page(local, public, headers):
    refusal = httpx.post(f"{local}/gradio_api/queue/join", headers=headers, json={})
    assert refusal.status_code == 403 and "--public" in refusal.text
    assert httpx.get(f"{public}/config", headers=headers).status_code == 200


def test_files_urls_and_oversized_bodies_are_refused(public):
    file = {"path": f"{public}/config", "meta": {"_type": "gradio.FileData"}}
    assert httpx.post(f"{public}/gradio_api/call/predict", json={"data": [file]}).status_code == 400
    assert httpx.post(f"{public}/gradio_api/upload", files={"files": b"x"}).status_code == 404
    assert httpx.get(f"{public}/gradio_api/file=app.py").status_code == 404
    assert Visitor(public).read([[[1.5, 2.5]] * 120_000]).status_code == 413


def test_visitors_see_shared_runs_and_their_own_only(public):
    ada, bob = Visitor(public), Visitor(public)
    assert "adas-run trained" in ada.call("train", **SHORT, **{"Run name": "adas-run"})
    assert "adas-run" in ada.call("list_runs") and ada.read(strokes("0"), "adas-run").is_success

    listing = bob.call("list_runs")
    assert "shown" in listing and "adas-run" not in listing and 'hidden"' not in listing
    for name in ("adas-run", "hidden", "../hidden"):
        assert "no run named" in bob.read(strokes("0"), name).text
        assert "no run named" in bob.call("export", run=name)
        assert '"success":false' in bob.call("delete", Run=name)
    assert "cannot be deleted" in bob.call("delete", Run="shown")

    link = re.search(r"/gradio_api/mnist/download/[\w-]{32}", ada.call("export", run="adas-run"))[0]
    assert ada.http.get(link).content.startswith(b"PK")
    assert ada.http.get(link[:-1]).status_code == 404


def test_the_queue_is_visible_and_only_its_owner_stops_a_run(public):
    ada, bob, eve = (Visitor(public) for _ in range(3))
    adas = ada.events("train", **ENDLESS)
    assert any("Training on" in message for message in adas)
    bobs = bob.events("train", **SHORT)
    assert any("behind 1 other" in message for message in bobs)
    eve.call("stop")
    assert "Press Train" in eve.call("watch")
    assert any("left" in message for message in adas)
    ada.call("stop")
    assert "QuickNet-1 stopped" in "".join(adas) and "QuickNet-1 trained" in "".join(bobs)


def test_a_visitors_model_size_is_limited(public):
    design = {"Model": "Build your own…", "Hidden sizes": "2000"}
    assert "the limit is 2,000,000" in Visitor(public).call("train", **design)


def test_a_run_in_training_survives_shutting_the_server_down(home):
    with server(home) as process:
        assert any("left" in message for message in Visitor(process.url).events("train", **ENDLESS))
    with server(home) as process:
        assert "stopped early" in Visitor(process.url).call("list_runs")
