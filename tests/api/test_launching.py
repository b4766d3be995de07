"""`mnist_app.launch()`. No test opens a tunnel: Gradio's launch, or the server, is a stand-in."""

import http.server
import os
import signal
import sys
import threading

import gradio as gr
import httpx
import psutil
import pytest
import torch

import mnist_app
from mnist_app.api import launching
from mnist_app.errors import UserError
from mnist_app.hosting.key import owners_key
from mnist_app.ui.launch import serve
from tests.support import ROOT, free_port, server

# It has no `if __name__ == "__main__"`, as few first scripts do.
SCRIPT = """
import sys, mnist_app
open("starts", "a").write("once")
mnist_app.launch(port=int(sys.argv[-1]))
print("went on")
"""


@pytest.fixture
def frames(monkeypatch):
    """Be a notebook on this computer. Yields what its cells show."""
    shown = []
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    for name in (*launching.HOSTED_VARIABLES, "JUPYTERHUB_SERVICE_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(launching, "in_a_notebook", lambda: True)
    monkeypatch.setattr("IPython.display.display", shown.append)
    yield shown
    while launching._shown:
        launching._stop(launching._shown.pop().process)


@pytest.fixture
def stand_in(tmp_path, monkeypatch, frames):
    """A server that only prints what it is given."""

    def stand_in(said):
        program = tmp_path / "python"
        program.write_text(f"#!/bin/sh\necho '{said}'\nexec sleep 60\n")
        program.chmod(0o700)
        monkeypatch.setattr(sys, "executable", str(program))

    return stand_in


@pytest.mark.parametrize("variable", launching.HOSTED_VARIABLES)
def test_a_hosted_notebook_is_told_what_works(variable, stand_in, frames, monkeypatch, capsys):
    stand_in("mnist-app is running in public mode at https://link.invalid")
    monkeypatch.setenv(variable, "yes")
    mnist_app.launch()
    said = capsys.readouterr().out
    assert all(word in said for word in ("check(", "watch(", "report(", "draw(")) and not frames
    assert "share" not in said and "link" not in said
    mnist_app.launch(share=True)
    assert [frame.src for frame in frames] == ["https://link.invalid"]


def test_a_link_that_fails_is_an_error(stand_in):
    stand_in("No share link.\nmnist-app is running in public mode at http://127.0.0.1:1/")
    with pytest.raises(UserError, match="No share link"):
        mnist_app.launch(share=True)
    with pytest.raises(UserError, match="True or False"):
        mnist_app.launch(share="no")


def test_a_second_call_keeps_the_server_unless_it_differs_or_has_died(stand_in):
    def launched(**options):
        mnist_app.launch(**options)
        return launching._shown[0].process

    stand_in("mnist-app is running at https://link.invalid")
    shared = launched(share=True)
    assert launched(share=True) is shared
    private = launched()
    assert shared.poll() is not None and private.poll() is None
    private.kill()
    private.wait()
    assert launched().poll() is None


def test_gradio_is_told_not_to_share(monkeypatch):
    def launch(self, share=None, **options):
        raise InterruptedError(f"share={share}")

    monkeypatch.setenv("KAGGLE_KERNEL_RUN_TYPE", "Interactive")
    monkeypatch.setattr(gr.Blocks, "launch", launch)
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)
    with pytest.raises(InterruptedError, match="share=False"):
        serve()


@pytest.mark.slow
def test_in_a_notebook_it_returns_and_leaves_the_kernel_as_it_was(frames):
    def state():
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        return handlers, torch.get_num_threads(), sys.getswitchinterval(), dict(os.environ)

    before = state()
    mnist_app.launch(port=free_port())
    assert httpx.get(frames[0].src, timeout=60).status_code == 200 and state() == before
    assert "?key=" in frames[0].src and owners_key() not in frames[0].src  # notebooks get shared
    with pytest.raises(UserError, match=r"missing\.py is not a file"):
        mnist_app.launch("missing.py")


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_script_serves_behind_a_proxy_until_it_is_ended(ending, tmp_path, monkeypatch):
    (tmp_path / "script.py").write_text(SCRIPT)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    # This proxy answers every request with an error.
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        options = {"PYTHONPATH": str(ROOT), "http_proxy": f"http://127.0.0.1:{proxy.server_port}"}
        with server(tmp_path, command=["script.py"], cwd=tmp_path, **options) as script:
            assert httpx.get(script.url, trust_env=False, timeout=60).status_code == 200
            (app,) = psutil.Process(script.pid).children()
            script.send_signal(ending)
            script.wait(60)
            assert ("went on" in script.stdout.read()) == (ending == signal.SIGINT)
        proxy.shutdown()
    app.wait(60)
    assert (tmp_path / "starts").read_text() == "once"
