"""Time and extra memory for jobs of the usual size and of ten times that, and for large photos."""

import gc
import json
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import torch
from PIL import Image, ImageOps

from mnist_app.data.dataset import Dataset
from mnist_app.datafiles import sources
from mnist_app.handwriting.pictures.opening import open_picture
from mnist_app.hosting import tasks
from mnist_app.hosting.process import Job, Limits
from mnist_app.hosting.site import Site
from mnist_app.reading import answer, evaluation
from mnist_app.runs import store
from mnist_app.runs.record import Curves
from mnist_app.runs.shelf import Shelf, shipped
from mnist_app.source.catalog import Model
from mnist_app.training.curves import TrainingCurve
from mnist_app.training.loop import Step
from mnist_app.ui.train import tables
from tests import support
from tests.runs.making import drawing_file


def cost(job):
    """Seconds, and the peak of resident memory above where it began."""
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def sample():
        while not done.wait(0.003):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=sample).start()
    started = time.perf_counter()
    job()
    seconds = time.perf_counter() - started
    done.set()
    return f"{seconds * 1e3:,.1f} ms, {(max(sizes) - sizes[0]) / 1e6:.0f} MB"


def digit_net():
    torch.set_num_threads(1)  # as in the server
    return store.load(shipped()["DigitNet"])


def points_in_a_drawing(count, home):
    angles = np.linspace(0, 2 * np.pi, count)
    ring = [np.stack([60 * np.sin(angles), 100 * np.cos(angles)], axis=1).tolist()]
    return lambda: answer.read_strokes(ring, digit_net())


def lines_in_a_file(count, home):
    path = Path(home) / "lines.jsonl"
    path.write_text(f"{json.dumps({'label': '2', 'strokes': support.strokes('2')})}\n" * count)
    return lambda: evaluation.score_set(path, digit_net(), print)


def steps_in_a_curve(count, home):
    def job():
        curve = TrainingCurve(count, epochs=1)
        for done in range(1, count + 1):
            curve.add(Step(done, torch.rand(64, 10), torch.arange(64) % 10))
        Curves(training=curve.points()).model_dump_json()

    return job


def saved_runs(count, home):
    site = Site(Path(home))
    site.owners_shelf = Shelf(Path(home) / f"{count} runs", shared={})
    for number in range(count):
        shutil.copytree(shipped()["MyModule"], site.owners_shelf.home / str(number))
    return lambda: tables.ranking(*site.owners_shelf.read_all())


def drawings_to_train_on(count, home):
    path = drawing_file(Path(home) / "drawings.jsonl", each=count // 3)
    return lambda: sources.load([str(path)]).train


def rows_of_a_csv(count, home):
    split = (Dataset().train + Dataset().train)[:count]
    rows = np.column_stack([split.labels, split.images.flatten(1)])
    rows[:, 1:4] = np.arange(count)[:, None] // [1, 256, 256**2] % 256  # no two alike
    np.savetxt(Path(home) / "rows.csv", rows, "%d", ",")
    return lambda: sources.load([f"{home}/rows.csv"]).train


def read_photo(path):
    """Runs in a new process, where no memory is lying about to be used again."""
    answer.read_picture(support.picture("7"), digit_net())
    data, texts = Path(path).read_bytes(), []
    measured = cost(lambda: texts.append(answer.read_picture(open_picture(data), digit_net()).text))
    print(f"{measured}, read as {texts[0]}")


def photo(size, kind, home):
    page = np.asarray(ImageOps.pad(support.picture("2027", paper="#ddd"), size, color="#ddd"))
    grain = np.random.default_rng(0).integers(0, 12, (*page.shape[:2], 1), dtype=np.uint8)
    options = {"enc_params": {"preset": "ultrafast"}} if kind == "HEIF" else {}
    Image.fromarray(page + grain).save(Path(home) / "photo", kind, **options)
    script = "import sys; from benchmarks.scaling import read_photo; read_photo(sys.argv[1])"
    return subprocess.check_output(
        [sys.executable, "-c", script, f"{home}/photo"], text=True
    ).strip()


def run(home):
    gc.freeze()  # as in the server
    usual = {
        points_in_a_drawing: 200,
        lines_in_a_file: 1000,
        steps_in_a_curve: 8600,
        saved_runs: 20,
        drawings_to_train_on: 3000,
        rows_of_a_csv: 11_000,
    }
    for make, count in usual.items():
        make(count // 10, home)()
        for size in (count, 10 * count):
            yield f"{size:,} {make.__name__.replace('_', ' ')}", cost(make(size, home))
    for size, kind in [((4000, 3000), kind) for kind in ("JPEG", "PNG", "HEIF")] + [
        ((8000, 6000), "JPEG")
    ]:
        yield f"{size[0] * size[1] // 10**6}-megapixel {kind}", photo(size, kind, home)
    for name in ("QuickNet", f"{support.ROOT}/tests/checkup/specimens.py:Resnet"):
        job = Job(tasks.check, Model.named(name).blueprint(), 10, Limits().parameters)
        job.run()
        yield f"Check-up of {name.rpartition(':')[2]}", cost(job.run).partition(", ")[0]
