import hashlib
import re
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError

from mnist_app.runs import store
from mnist_app.runs.shelf import shipped
from tests.client import Visitor
from tests.support import server, strokes

pytestmark = pytest.mark.slow

SHORT = {"model": "QuickNet", "train_size": 300}
ENDLESS = {"model": "QuickNet", "epochs": 1000}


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
    assert not ada.train(**SHORT, name="adas-run")
    assert "adas-run trained" in ada.wait_for()
    assert ada.read(strokes("0"), "adas-run").is_success

    listing = bob.press("show_details", {"open": ["runs"], "shown": ["adas-run"]}).text
    assert '"shown"' in listing and "adas-run" not in listing and '["hidden"' not in listing
    assert not bob.pulse(["adas-run", "hidden"])["curves"]["runs"]
    adas_folder = f"../../{hashlib.sha256(ada.token.encode()).hexdigest()}/runs/adas-run"
    assert not bob.train(**SHORT)  # so that his own folder exists, and the path leads on
    bob.wait_for()
    for name in ("adas-run", "hidden", adas_folder):
        assert "no run named" in bob.read(strokes("0"), name).text
        for action, *more in (("export", "onnx", False), ("delete",), ("use_settings",)):
            assert "no run named" in bob.press(action, {"name": name}, *more).text
        for setup in ({"from": name}, {"model": f"run:{name}"}, {"data": f"run:{name}"}):
            assert "no run named" in bob.train(**setup)
    assert "cannot be deleted" in bob.press("delete", {"name": "shown"}).text

    [file] = ada.press("export", {"name": "adas-run"}, "pytorch", False).json()["data"]
    link = "/gradio_api/mnist/" + file["route"]
    assert ada.http.get(link).content.startswith(b"PK")
    assert ada.http.get(link[:-1]).status_code == 404


def test_the_queue_is_visible_and_only_its_owner_stops_a_run(public):
    ada, bob, eve = (Visitor(public) for _ in range(3))
    ada.train(**ENDLESS)
    ada.wait_for("this server stops it in")
    bob.train(**SHORT)
    bob.wait_for("behind 1 other")
    eve.press("stop")
    assert "Press Train" in eve.wait_for() and ada.wait_for("Training QuickNet-1")
    ada.press("stop")
    assert "QuickNet-1 stopped" in ada.wait_for() and "QuickNet-1 trained" in bob.wait_for()


@pytest.mark.parametrize(
    ("design", "cause"),
    [
        ({"hidden": "2000"}, "2,000,000"),
        ({"channels": "256, 256, 256, 64", "pooling": "none", "hidden": ""}, "120 seconds"),
    ],
)
def test_a_model_that_cannot_fit_is_refused_before_it_queues(public, design, cause):
    visitor = Visitor(public)
    refusal = visitor.train(model="builder", **{f"build.{k}": v for k, v in design.items()})
    assert cause in refusal and not visitor.pulse()["busy"]


def test_thirty_presses_at_once_all_join_the_queue(public):
    visitors = [Visitor(public) for _ in range(30)]
    with ThreadPoolExecutor(30) as threads:
        replies = list(threads.map(lambda one: one.train(**ENDLESS), visitors))
    assert set(replies) == {""} and all(one.pulse()["busy"] for one in visitors)
    for visitor in visitors:
        visitor.press("stop")
    assert all(re.search("Press Train|stopped at", one.wait_for()) for one in visitors)


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM, signal.SIGINT])
def test_a_run_in_training_survives_shutting_the_server_down(home, number):
    with server(home) as process:
        visitor = Visitor(process.url)
        visitor.train(**ENDLESS)
        visitor.wait_for(" left")
        whole = psutil.Process(process.pid)
        for one in [whole, *whole.children(recursive=True)]:
            one.send_signal(number)
        assert process.wait(60) == 0
    run = store.read(home / "runs/QuickNet-1")
    assert run.scored and run.stopped


CODE = {"source": {"model": "MyModule", "file": "mine.py"}, "text": "print('typed')"}


def test_code_is_taken_only_with_the_key_and_never_by_a_public_server(home):
    with server(home) as process:
        key = process.address.partition("?key=")[2]
        for wrong in ("", key[:-1], "é"):
            assert "holds your key" in Visitor(process.url, wrong).press("save", CODE).text
        assert len(key) >= 32 and not (home / "modules").exists()
        assert key not in httpx.get(process.url).text + httpx.get(f"{process.url}/config").text
        Visitor(process.url, key).press("save", CODE).raise_for_status()
        assert (home / "modules/mine.py").read_text() == CODE["text"]
    with server(home, "--public") as process:
        handlers = httpx.get(f"{process.url}/config").json()["dependencies"]
        names = {handler["api_name"] for handler in handlers}
        assert "start" in names and "save" not in names and key not in process.address
        assert "no model" in Visitor(process.url, key).train(model="module:mine")
