import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from mnist_app.errors import UserError
from mnist_app.hosting import downloads as module
from mnist_app.hosting.downloads import MAX_EACH, Downloads
from mnist_app.hosting.process import Limits
from mnist_app.runs.shelf import shipped

QUICK, SLOW = Path("quick"), Path("slow")


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    """With a stand-in for the export job, which for SLOW lasts until `finish` is set."""
    downloads = Downloads(tmp_path / "downloads", Limits())
    downloads.begun, downloads.finish = threading.Event(), threading.Event()

    class Job:
        def __init__(self, task, run_folder, destination, *options, limits):
            self.run_folder, self.destination = run_folder, destination

        def run(self):
            if self.run_folder == SLOW:
                downloads.begun.set()
                downloads.finish.wait(60)
            (self.destination / "README.md").write_text("text")
            return ["README.md"]

    monkeypatch.setattr(module, "Job", Job)
    return downloads


def test_a_visitor_pushes_out_only_their_own_links(downloads, monkeypatch):
    adas = downloads.export(QUICK, "onnx", "ada")
    bobs = [downloads.export(QUICK, "onnx", "bob") for _ in range(50)]
    assert [key for key in bobs if downloads.find(key)] == bobs[-MAX_EACH:]
    assert len(list(downloads.folder.iterdir())) == MAX_EACH + 1

    monkeypatch.setattr(module, "MAX_KEPT", MAX_EACH + 1)
    with pytest.raises(UserError, match="Many people"):
        downloads.export(QUICK, "onnx", "cy")
    assert zipfile.ZipFile(downloads.find(adas)).namelist() == ["README.md"]


def test_a_slow_export_holds_up_only_its_owner(downloads):
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(downloads.export, SLOW, "onnx", "bob")
        downloads.begun.wait(60)
        with pytest.raises(UserError, match="still under way"):
            downloads.export(QUICK, "onnx", "bob")
        assert downloads.find(downloads.export(QUICK, "onnx", "ada")) and not slow.done()
        downloads.finish.set()
    assert downloads.find(slow.result()).name == "slow-onnx.zip"


def test_a_link_expires(downloads, monkeypatch):
    monkeypatch.setattr(module, "KEEP_MINUTES", 0)
    assert downloads.find(downloads.export(QUICK, "onnx", "ada")) is None
    downloads.forget_old()
    assert not any(downloads.folder.iterdir())


@pytest.mark.slow
def test_a_report_is_a_zip_of_figures_that_is_named_after_its_runs(tmp_path):
    downloads, runs = Downloads(tmp_path, Limits()), [shipped()["MyModule"], shipped()["QuickNet"]]
    archive = downloads.find(downloads.report(runs, "ada"))
    assert archive.name == "MyModule-and-1-more-report.zip"
    assert any(name.endswith(".png") for name in zipfile.ZipFile(archive).namelist())
