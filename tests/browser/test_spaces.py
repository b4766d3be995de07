"""The app as others host it: as a Space, in a frame, embedded, and behind a proxy."""

import re
import shutil
import zipfile
from pathlib import Path

import gradio
import httpx
import pytest
from playwright.sync_api import expect

from mnist_app.runs.shelf import folders_in
from mnist_app.sharing.exports import export
from tests.browser.gateway import gateway
from tests.sharing import runs
from tests.support import draw, file_server, open_tab, press, server, strokes

pytestmark = pytest.mark.slow

ON_A_SPACE = {"SYSTEM": "spaces", "SPACE_ID": "ada/digits", "HF_HUB_OFFLINE": "1"}
HUBS_SANDBOX = "allow-downloads allow-forms allow-modals allow-same-origin allow-scripts"
GRADIOS_PAGE = Path(gradio.__file__).parent / "templates/frontend"


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    """The export of a learner's two-file module, run as the Hub would run it."""
    if not shutil.which("node"):
        pytest.skip("server-side rendering needs Node.js on PATH")
    folder = tmp_path_factory.mktemp("space")
    export(runs.two_files(folder), folder / "space", "space")
    options = {"cwd": folder / "space", "GRADIO_SSR_MODE": "true", "PYTHONPATH": "", **ON_A_SPACE}
    with server(folder / "unused", command=["app.py"], **options) as space:
        yield space
    assert list(folders_in(folder / "space/home/runs")) == ["My run"]
    with pytest.raises(httpx.ConnectError):  # Node.js has gone with the app
        httpx.get(space.url)


@pytest.fixture
def host(browser, space, tmp_path):
    """Open a page of another site, which may reach only itself and the Space."""
    with file_server(tmp_path) as url, browser.new_context() as context:
        url = url.replace("127.0.0.1", "localhost")
        context.route(lambda address: not address.startswith((url, space.url)), lambda r: r.abort())

        def host(html):
            (tmp_path / "index.html").write_text(f"<!doctype html>{html}")
            page = context.new_page()
            page.goto(url)
            return page

        yield host


def without_hubs_header(page):
    """On a Space, Gradio itself asks the Hub and Google for a header and its fonts."""
    page.route(
        re.compile(r"https://(huggingface\.co|fonts\.googleapis\.com)/"), lambda r: r.abort()
    )


def draws_and_downloads(page, app=None):
    """Use a route of each kind. `app` is the frame that holds the app, if there is one."""
    app = app or page
    expect(app.locator(".bars li")).to_have_count(10)
    app.locator("#run-chooser input").click()
    app.get_by_role("option", name="DigitNet", exact=True).click()
    draw(page, strokes("7"), within=app)
    expect(app.locator("#answer")).to_have_text("7")

    open_tab(app, "Train")
    expect(app.get_by_text("The check-up passed")).to_be_visible(timeout=120_000)
    app.locator("#shown-runs input").click()
    app.get_by_role("option", name="MyModule", exact=True).click()
    app.locator("#shown-runs input").blur()
    expect(app.locator("#status")).to_contain_text("MyModule trained")
    with page.expect_download(timeout=120_000) as download:
        press(app, "Export")
    assert "my_module.py" in zipfile.ZipFile(download.value.path()).namelist()


def test_a_space_trains_its_owners_module_and_keeps_visitors_apart(visit, space):
    assert "__sveltekit" in httpx.get(space.url, timeout=60).text, "rendered on the server"
    ada, bob = (visit(space.url, without_hubs_header) for _ in range(2))
    expect(ada.locator("#run-chooser input")).to_have_value("My run")
    expect(ada.get_by_role("button", name="Undo").first).not_to_have_css("padding-left", "0px")

    open_tab(ada, "Train")
    expect(ada.locator("#terms")).to_be_visible()
    expect(ada.locator("#controls").get_by_label("Model", exact=True)).to_have_value(
        re.compile("My run")
    )
    ada.get_by_label("Epochs").fill("1")
    ada.click("#train-button")
    expect(ada.locator("#status")).to_contain_text("Net-1 trained", timeout=180_000)

    for page, count in ((ada, 1), (bob, 0)):
        page.reload()
        open_tab(page, "Draw")
        expect(page.locator("#run-chooser input")).to_have_value("My run")
        page.click("#run-chooser input")
        expect(page.get_by_role("option", name="DigitNet")).to_be_visible()
        expect(page.get_by_role("option", name="Net-1")).to_have_count(count)


def test_inside_another_sites_frame(host, space):
    page = host(
        f'<iframe src="{space.url}" sandbox="{HUBS_SANDBOX}" width=1200 height=700></iframe>'
    )
    draws_and_downloads(page, page.frame_locator("iframe"))


def test_embedded_in_another_site(host, space, tmp_path):
    """The site serves Gradio's script itself, where a real one would take it from a CDN."""
    shutil.copytree(GRADIOS_PAGE / "assets", tmp_path / "assets")
    script = re.search(r"assets/index-[\w-]+\.js", (GRADIOS_PAGE / "index.html").read_text())[0]
    tags = (
        f'<script type="module" src="{script}"></script><gradio-app src="{space.url}"></gradio-app>'
    )
    draws_and_downloads(host(tags))


def test_a_private_space_gets_its_signature_with_every_call(visit, space):
    with gateway(space.url, sign="a.b-c") as hub:
        draws_and_downloads(visit(hub.url, without_hubs_header, query="?__sign=a.b-c"))
    assert hub.refused == []


def test_behind_a_proxy_under_a_sub_path(visit, tmp_path):
    with (
        server(tmp_path, "--public", GRADIO_ROOT_PATH="/class/mnist") as app,
        gateway(app.url, prefix="/class/mnist") as proxy,
    ):
        draws_and_downloads(visit(proxy.url))
    assert proxy.refused == []
