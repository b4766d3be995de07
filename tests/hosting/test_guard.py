import asyncio

import httpx
import pytest
from starlette.requests import Request
from starlette.responses import PlainTextResponse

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


@pytest.mark.parametrize("path", ["/gradio_api/run/predict", f"/gradio_api/run/x{PICTURE}"])
def test_only_our_own_routes_may_be_sent_a_path(client, path):
    assert asyncio.run(client.post(path, json={"data": [{"path": "x"}]})).status_code == 400
