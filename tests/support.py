"""Shared by tests and benchmarks: sample ink, a real server and a real browser."""

import contextlib
import functools
import http.server
import io
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pillow_heif
import pytest
from filelock import FileLock
from PIL import Image, ImageDraw

from mnist_app.sharing.static import RUNTIME_URL

pillow_heif.register_heif_opener()

ROOT = Path(__file__).parent.parent
RUNTIME = ROOT / "node_modules/onnxruntime-web/dist"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")

# Strokes on a grid 100 high.
SHAPES = {
    "0": [[(30, 0), (8, 15), (0, 50), (8, 85), (30, 100), (52, 85), (60, 50), (52, 15), (30, 0)]],
    "1": [[(10, 35), (40, 0), (40, 100)]],
    "2": [[(2, 20), (14, 4), (34, 0), (52, 12), (52, 36), (28, 70), (0, 100), (62, 98)]],
    "4": [[(16, 0), (0, 60), (66, 58)], [(48, 18), (46, 100)]],
    "5": [
        [(12, 2), (8, 44), (30, 38), (52, 48), (58, 72), (44, 96), (20, 100), (2, 90)],
        [(16, 0), (62, 0)],
    ],
    "7": [[(0, 2), (62, 0), (26, 100)], [(18, 54), (64, 50)]],
}


def strokes(text, size=1.6, left=30, top=50):
    return [
        [[left + (x + 82 * place) * size, top + y * size] for x, y in stroke]
        for place, digit in enumerate(text)
        for stroke in SHAPES[digit]
    ]


def picture(text, ink="black", paper="white", width=9, mode="RGB"):
    """Digits on a page. A space starts a new line."""
    lines = text.split()
    image = Image.new(mode, (132 * max(map(len, lines)) + 100, 220 * len(lines) + 60), paper)
    for number, line in enumerate(lines):
        for stroke in strokes(line, left=60, top=55 + 220 * number):
            ImageDraw.Draw(image).line([tuple(p) for p in stroke], ink, width, joint="curve")
    return image


def encode(image, kind="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def server(
    home, *arguments, command=("-m", "mnist_app", "serve"), cwd=None, port=None, **environment
):
    """Run the app on loopback. Yields the process, with its address as `url`."""
    words = [
        sys.executable,
        *command,
        *map(str, arguments),
        "--host",
        "127.0.0.1",
        "--port",
        str(port or free_port()),
    ]
    environment = {**os.environ, "MNIST_APP_HOME": str(home), **environment}
    with subprocess.Popen(
        words, env=environment, cwd=cwd, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            line = next((line for line in process.stdout if "is running" in line), "")
            assert line, "the server did not start"
            process.address = re.search(r"http://\S+", line)[0]  # with the owner's key, if local
            process.url = process.address.partition("?")[0].rstrip("/")
            yield process
        finally:
            process.terminate()
            process.wait(60)


@contextlib.contextmanager
def file_server(folder):
    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    handler = functools.partial(Quiet, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as files:
        threading.Thread(target=files.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{files.server_port}"
        files.shutdown()


@functools.cache
def runtime():
    """The folder of onnxruntime-web, which the static page takes from a CDN and tests from npm."""
    with FileLock(ROOT / "npm.lock"):  # tests run in several processes
        if not RUNTIME.exists():
            if not (npm := shutil.which("npm")):
                pytest.skip("the static page's tests need Node.js")
            subprocess.run(
                [npm, "install", "--no-package-lock", "--ignore-scripts"], cwd=ROOT, check=True
            )
    return RUNTIME


def serve_runtime_locally(page, tampered=None):
    """Answer the static page's requests to the CDN from the npm package."""
    folder = runtime()

    def serve(route):
        name = route.request.url.removeprefix(RUNTIME_URL)
        body = (folder / name).read_bytes() + (b" " if name == tampered else b"")
        headers = {"Access-Control-Allow-Origin": "*", "Content-Type": "text/javascript"}
        route.fulfill(body=body, headers=headers)

    page.route(RUNTIME_URL + "*", serve)


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    fake_camera = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=fake_camera)


def draw(page, drawing, lift=True, within=None):
    """Draw strokes, given in pad pixels, with the mouse."""
    canvas = (within or page).locator("#pad canvas")
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    scale = box["width"] / 600
    for stroke in drawing:
        points = [(box["x"] + x * scale, box["y"] + y * scale) for x, y in stroke]
        page.mouse.move(*points[0])
        page.mouse.down()
        for point in points[1:]:
            page.mouse.move(*point, steps=2)
        if lift or stroke is not drawing[-1]:
            page.mouse.up()


def upload(page, data):
    page.set_input_files("#picture-file", {"name": "a", "mimeType": "", "buffer": data})


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()


def come_back(page):
    """A browser says this when a tab is shown again, but no headless tab is ever hidden."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def wait_for_news(page):
    """For two polls, as the first may have been on its way already."""
    for _ in range(2):
        with page.expect_response("**/pulse"):
            pass


def press(page, name):
    page.get_by_role("button", name=name, exact=True).locator("visible=true").click()


def choose(page, label, option):
    """In one of Gradio's dropdowns."""
    page.get_by_label(label, exact=True).locator("visible=true").click()
    aim_at(page, option).click()


def aim_at(page, option):
    """As a person does, who sees where an option is once the pointer is on the list."""
    wanted = page.get_by_role("option", name=option, exact=True)
    wanted.hover()
    return wanted
