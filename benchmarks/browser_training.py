"""Training in Chromium on one thread, beside PyTorch on one thread and TensorFlow.js.

TensorFlow.js is fetched with npm. Its WebGL back end needs a GPU, and is not measured.
"""

import shutil
import subprocess
import time
from pathlib import Path
from statistics import mean, median

import psutil
import torch

from mnist_app import web
from mnist_app.data.dataset import Dataset
from mnist_app.runs import shelf, store
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.classifier import Classifier, Wiring
from mnist_app.runs.recipe import Recipe
from mnist_app.sharing.graphs import trainable
from mnist_app.training import tuning
from mnist_app.training.batches import Batches
from mnist_app.training.loop import fit, learning_rate
from tests import support

TFJS = {"tfjs": "tf.min.js", "tfjs-backend-wasm": "tf-backend-wasm.min.js"}
TFJS_VERSION = "4.22.0"
SEEDS = 3
MEMORY_RUNS = 20
SMALL_CNN = """\
from torch import nn

def SmallCNN():
    return nn.Sequential(
        nn.Conv2d(1, 8, 5), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(8, 16, 5), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(), nn.Linear(16 * 4 * 4, 10),
    )
"""
SETUP = """async () => {
  ort.env.wasm.numThreads = 1;
  window.bytes = async (file) => new Uint8Array(await (await fetch(file)).arrayBuffer());
  const split = async (to) => ({images: await bytes(`${to}.x`), labels: await bytes(`${to}.y`)});
  window.data = {train: await split("train"), test: await split("test")};
}"""
OURS = """async ({name, manifest, choices, rates, order}) => {
  const {Stepper} = await import("./static/stepper.js");
  const started = performance.now(), size = manifest.batch_size, {train, test} = data;
  const stepper = await Stepper.create(ort, manifest, (file) => bytes(`${name}/${file}`), choices);
  const images = new Uint8Array(size * 784), labels = new Int32Array(size);
  const rows = new Int32Array((await bytes(order)).buffer);
  for (const [step, rate] of rates.entries()) {
    for (let i = 0; i < size; i++) {
      const row = rows[(step * size + i) % rows.length];
      images.set(train.images.subarray(row * 784, (row + 1) * 784), i * 784);
      labels[i] = train.labels[row];
    }
    await stepper.step(images, labels, rate);
  }
  const seconds = (performance.now() - started) / 1000;
  const logits = await stepper.logits(test.images, test.labels.length);
  await stepper.release();
  const right = test.labels.filter((label, i) => {
    const row = logits.subarray(i * 10, i * 10 + 10);
    return row.indexOf(Math.max(...row)) === label;
  });
  return [seconds, right.length / test.labels.length];
}"""
# Seconds a step, after the first. `minimize` is TensorFlow.js's loop with the least around it.
THEIRS = """async ({name, backend, size}) => {
  tf.env().set("WASM_HAS_MULTITHREAD_SUPPORT", false);
  if (!(await tf.setBackend(backend))) throw new Error(`${backend} did not start`);
  const {conv2d, dense, flatten, maxPooling2d} = tf.layers, inputShape = [28, 28, 1];
  const block = (filters, more) => [
    conv2d({filters, kernelSize: 5, activation: "relu", ...more}), maxPooling2d({poolSize: 2}),
  ];
  const layers = name === "MyModule"
    ? [flatten({inputShape}), dense({units: 20, activation: "relu"})]
    : [...block(8, {inputShape}), ...block(16), flatten()];
  const model = tf.sequential({layers: [...layers, dense({units: 10})]});
  const optimizer = name === "MyModule" ? tf.train.sgd(0.01) : tf.train.adam(0.003);
  const step = (at) => tf.tidy(() => {
    const pixels = new Float32Array(data.train.images.subarray(at * 784, (at + size) * 784));
    const x = tf.tensor(pixels, [size, 28, 28, 1]).div(127.5).sub(1);
    const y = tf.oneHot(Int32Array.from(data.train.labels.subarray(at, at + size)), 10);
    optimizer.minimize(() => tf.losses.softmaxCrossEntropy(y, model.apply(x)), true).dataSync();
  });
  try {
    step(0);
  } catch (error) {
    if (error.message.includes("not registered for backend")) return null;
    throw error;
  }
  let steps = 0;
  const started = performance.now();
  while (performance.now() - started < 6000) step((++steps % 400) * size);
  return (performance.now() - started) / 1000 / steps;
}"""


def models():
    for name in ("QuickNet", "MyModule"):
        folder = shelf.shipped()[name]
        record = store.read(folder)
        recipe = record.recipe.changed(epochs=1, styles=False)
        yield name, store.blueprint_of(folder), record.wiring, recipe
    blueprint = Blueprint("SmallCNN", "cnn", {"cnn.py": SMALL_CNN}, {})
    yield "SmallCNN", blueprint, Wiring(), Recipe(epochs=1, optimizer="adam", weight_decay=0)


def prepare(folder, dataset):
    shutil.copytree(support.runtime(), folder / "ort", ignore=shutil.ignore_patterns("*.map"))
    packages = [f"@tensorflow/{name}@{TFJS_VERSION}" for name in TFJS]
    install = [shutil.which("npm"), "install", "--silent", "--ignore-scripts", "--prefix", folder]
    subprocess.run([*install, *packages], check=True)
    shutil.copytree(web.WEB / "static", folder / "static")
    (folder / "index.html").write_text('<script src="ort/ort.wasm.min.js"></script>')
    for name, split in {"train": dataset.train, "test": dataset.test}.items():
        split.images.numpy().tofile(folder / f"{name}.x")
        split.labels.byte().numpy().tofile(folder / f"{name}.y")
    for seed in range(SEEDS):
        torch.manual_seed(seed)
        torch.randperm(len(dataset.train)).int().numpy().tofile(folder / f"order{seed}")


def in_pytorch(blueprint, wiring, recipe, dataset):
    """Seconds for an epoch of the app's loop, with its speed-ups, and with nothing watching."""
    model = tuning.sped_up(lambda device: Classifier(blueprint.build(device), wiring), "cpu")
    tuning.keep_freed_memory()
    batches = Batches(dataset, recipe)
    started = time.perf_counter()
    for _ in fit(model, batches, recipe):
        pass
    return time.perf_counter() - started


def in_browser(page, name, manifest, recipe, steps, seed=0):
    choices = {"optimizer": recipe.optimizer, "seed": seed, "weightDecay": recipe.weight_decay}
    rates = [learning_rate(recipe, (step + 0.5) / steps) for step in range(steps)]
    job = {"name": name, "manifest": manifest, "choices": choices, "rates": rates}
    return page.evaluate(OURS, job | {"order": f"order{seed}"})


def in_tensorflow(page, name, size):
    """Its fastest back end that can train this model, and that one's seconds a step."""
    for package, script in TFJS.items():
        page.add_script_tag(url=f"node_modules/@tensorflow/{package}/dist/{script}")
    times = {
        backend: page.evaluate(THEIRS, {"name": name, "backend": backend, "size": size})
        for backend in ("wasm", "cpu")
    }
    return min((pair for pair in times.items() if pair[1]), key=lambda pair: pair[1])


def megabytes(browser):
    """What the largest page's process holds."""
    processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    pages = (psutil.Process(each["id"]) for each in processes if each["type"] == "renderer")
    return max(process.memory_info().rss for process in pages) / 1e6


def run(home):
    folder, dataset, threads = Path(home), Dataset(), torch.get_num_threads()
    prepare(folder, dataset)
    torch.set_num_threads(1)
    with support.file_server(folder) as url, support.chromium() as browser:
        for name, blueprint, wiring, recipe in models():
            exported = trainable(blueprint, wiring, recipe, 10)
            (folder / name).mkdir()
            for file, data in exported.files.items():
                (folder / name / file).write_bytes(data)
            page = browser.new_page()
            page.goto(url)
            page.evaluate(SETUP)
            job = (page, name, exported.manifest, recipe)
            in_browser(*job, steps=20)  # compiling the runtime is no part of an epoch

            steps = len(Batches(dataset, recipe))
            laps = [
                (in_pytorch(blueprint, wiring, recipe, dataset), *in_browser(*job, steps, seed))
                for seed in range(SEEDS)
            ]
            pytorch, seconds, accuracies = zip(*laps, strict=True)
            pytorch, seconds = median(pytorch), median(seconds)
            yield f"{name}, one epoch in PyTorch", f"{pytorch:.2f} s"
            yield "  in the browser", f"{seconds:.2f} s, {seconds / pytorch:.2f}× as long"
            yield "  its test accuracy", f"{mean(accuracies):.2%}, at least {min(accuracies):.2%}"
            if name == "QuickNet":
                sizes = []
                for _ in range(MEMORY_RUNS):
                    in_browser(*job, steps=20)
                    sizes.append(megabytes(browser))
                sizes = f"{sizes[0]:.0f} MB first, {sizes[-1]:.0f} last, {max(sizes):.0f} at most"
                yield f"  memory after each of {MEMORY_RUNS} short runs", sizes
            else:
                backend, each = in_tensorflow(page, name, recipe.batch_size)
                result = f"{each * steps:.1f} s, {each * steps / seconds:.1f}× as long as ours"
                yield f"  in TensorFlow.js on {backend}, scaled up", result
            page.close()
    torch.set_num_threads(threads)
