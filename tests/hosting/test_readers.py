import asyncio
from functools import partial

import psutil
import pytest

from mnist_app import hardware
from mnist_app.errors import UserError
from mnist_app.hosting import process
from mnist_app.hosting.readers import Readers
from mnist_app.reading.answer import read_strokes
from mnist_app.reading.for_pad import for_pad
from mnist_app.runs.shelf import shipped
from tests.support import strokes


@pytest.mark.slow
def test_readers_answer_as_the_server_does_and_come_back_after_a_kill(monkeypatch, digit_net):
    monkeypatch.setattr(hardware, "cpu_count", lambda: 2)
    monkeypatch.setattr(process, "START_METHOD", "forkserver")
    readers = Readers()

    async def read(drawing):
        work = partial(for_pad, partial(read_strokes, drawing), None)
        async with asyncio.timeout(180):
            while (reading := await readers.use(shipped()["DigitNet"], work)) is None:
                await asyncio.sleep(0.1)
        return reading

    async def scenario():
        here = for_pad(partial(read_strokes, strokes("27")), None, digit_net)
        there = await read(strokes("27"))
        assert (there["text"], there["digits"][0]["pixels"]) == ("27", here["digits"][0]["pixels"])
        with pytest.raises(UserError, match="Stroke 1"):
            await read([[1]])
        for pid in list(readers.pool._processes):
            psutil.Process(pid).kill()
        assert (await read(strokes("5")))["text"] == "5"
        readers.pool.shutdown()

    asyncio.run(scenario())
