import asyncio

import httpx
import pytest
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from mnist_app.hosting import guard

PICTURE = "/gradio_api/mnist/picture"


async def measure(scope, receive, send):
    body = await Request(scope, receive).body()
    await PlainTextResponse(str(len(body)))(scope, receive, send)


@pytest.fixture
def client():
    transport = httpx.ASGITransport(guard.Guard(measure, public=True))
    return httpx.AsyncClient(transport=transport, base_url="http://localhost")


async def stall(client, sent):
    """Start an upload that sends a little and then waits. Returns once it is waiting."""

    async def body():
        yield bytes(sent)
        waiting.set()
        await asyncio.Event().wait()

    waiting, headers = asyncio.Event(), {"Content-Length": str(guard.MAX_BYTES)}
    upload = asyncio.create_task(client.post(PICTURE, content=body(), headers=headers))
    await waiting.wait()
    return upload


def test_stalled_uploads_take_nobodys_place(client):
    async def scenario():
        stalled = [await stall(client, 1000) for _ in range(50)]
        assert (await client.post(PICTURE, content=bytes(5000))).text == "5000"
        assert not any(upload.done() for upload in stalled)

    asyncio.run(scenario())


def test_a_stalled_upload_is_dropped_and_frees_its_room(client, monkeypatch):
    monkeypatch.setattr(guard, "STALLED_SECONDS", 0.2)
    monkeypatch.setattr(guard, "MAX_HELD_BYTES", 1500)

    async def scenario():
        stalled = await stall(client, 1000)
        assert (await client.post(PICTURE, content=bytes(1000))).status_code == 429
        assert (await client.post("/gradio_api/mnist/strokes", content=bytes(1000))).is_success
        assert (await stalled).status_code == 408
        assert (await client.post(PICTURE, content=bytes(1000))).is_success

    asyncio.run(scenario())


def test_only_our_own_routes_may_be_sent_a_path(client):
    def status(path):
        return asyncio.run(client.post(path, json={"data": [{"path": "x"}]})).status_code

    assert status(PICTURE) == 200 and status("/gradio_api/run/predict") == 400
    assert status(f"/gradio_api/call/x{PICTURE}") == 400


@pytest.mark.parametrize(
    "path",
    [
        "/gradio_api/upload",
        "/gradio_api/file=app.py",
        "/gradio_api/vibe-code",
        "/monitoring",
        "/gradio_api/added-next-year",
        "/added-next-year",
        "/config/more",
        "/gradio_api/file=/assets/x",
    ],
)
def test_a_route_that_is_not_listed_is_closed(client, path):
    assert asyncio.run(client.get(path)).status_code == 404


@pytest.mark.parametrize("path", ["/", "/config", "/assets/a.js", "/gradio_api/queue/data"])
def test_the_pages_routes_are_open(client, path):
    assert asyncio.run(client.get(path)).is_success


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://localhost"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Origin": "http://localhost:1"}, 403),
    ],
)
def test_a_local_server_answers_only_its_own_page(headers, status):
    client = TestClient(guard.Guard(measure, public=False), "http://localhost")
    assert client.get("/", headers=headers).status_code == status


def test_a_request_one_byte_over_the_limit_is_refused(client):
    for size, status in ((guard.MAX_JSON_BYTES, 200), (guard.MAX_JSON_BYTES + 1, 413)):
        reply = asyncio.run(client.post("/gradio_api/mnist/strokes", content=bytes(size)))
        assert reply.status_code == status


def test_a_body_of_unstated_length_cannot_pass_the_limit(client):
    async def body():
        yield bytes(guard.MAX_JSON_BYTES + 1)

    assert asyncio.run(client.post("/gradio_api/mnist/strokes", content=body())).status_code == 411
