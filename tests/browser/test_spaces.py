import shutil
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from mnist_app.runs.shelf import folders_in, shipped
from mnist_app.sharing.exports import export
from tests.support import (
    choose,
    draw,
    open_tab,
    server,
    strokes,
)


def test_the_exported_space_runs_and_keeps_visitors_apart(visit, tmp_path):
    if not shutil.which("node"):
        pytest.skip("server-side rendering needs Node.js on PATH")
    mine = Path(shutil.copytree(shipped()["QuickNet"], tmp_path / "My run"))
    export(mine, tmp_path / "space", "space")
    on_a_space = {"SPACE_ID": "ada/digits", "GRADIO_SSR_MODE": "true", "HF_HUB_OFFLINE": "1"}
    with server(
        tmp_path / "unused", command=["app.py"], cwd=tmp_path / "space", **on_a_space
    ) as space:
        assert "__sveltekit" in httpx.get(space.url, timeout=60).text, "rendered on the server"
        ada, bob = visit(space.url), visit(space.url)
        expect(ada.locator("#run-chooser input")).to_have_value("My run")
        draw(ada, strokes("7"))
        expect(ada.locator("#answer")).to_have_text("7")
        expect(ada.get_by_role("button", name="Undo")).to_have_css("padding-left", "16px")

        open_tab(ada, "Train")
        expect(ada.get_by_text("Your runs here are temporary")).to_be_visible()
        choose(ada, "Model", "MyModule")
        expect(ada.get_by_label("Epochs")).to_have_value("10")
        ada.get_by_label("Epochs").fill("1")
        ada.click("#train-button")
        expect(ada.locator("#status")).to_contain_text("MyModule-1 trained")

        for page in (ada, bob):
            page.reload()
            expect(page.locator(".bars li")).to_have_count(10)
            open_tab(page, "Train")
            page.get_by_role("button", name="Runs").click()
            expect(page.locator("#runs-table")).to_contain_text("My run")
        expect(ada.locator("#runs-table")).to_contain_text("MyModule-1")
        expect(bob.locator("#runs-table")).not_to_contain_text("MyModule-1")
        expect(bob.locator("#status")).to_contain_text("Press Train")
    assert list(folders_in(tmp_path / "space/home/runs")) == ["My run"]
    with pytest.raises(httpx.ConnectError):  # Node.js has gone with the app
        httpx.get(space.url)
