"""Training speed beside the baselines. They take turns, so that noise hits all of them alike."""

import json
import subprocess
import sys
import time
from collections import defaultdict
from statistics import mean, median
from unittest import mock

import torch

from benchmarks import baselines
from mnist_app import hardware
from mnist_app.hosting.training import plan
from mnist_app.runs import store
from mnist_app.runs.shelf import Shelf
from mnist_app.training.defaults import default_recipe
from mnist_app.training.following import Peek
from mnist_app.training.health import Health
from tests.runs.making import request_for, trained


def ours(name, **settings):
    """Train as the page does. Returns `train_seconds` and the test accuracy."""
    [training] = plan({"": request_for(name, **settings)}, Shelf())
    run = store.read(Shelf().find(training.job.run()))
    return run.train_seconds, run.test_accuracy


def quick_net():
    results = defaultdict(list)
    for seed in range(5):
        results["Published recipe"].append(baselines.published_recipe(seed))
        results["Published, channels-last and fused"].append(baselines.published_recipe(seed, True))
        results["QuickNet --no-styles"].append(ours("QuickNet", seed=seed, styles=False))
        results["QuickNet"].append(ours("QuickNet", seed=seed))
    published = mean(seconds for seconds, _ in results["Published recipe"])
    for name, pairs in results.items():
        seconds, accuracy = map(mean, zip(*pairs, strict=True))
        yield name, f"{seconds:.2f} s, {published / seconds:.2f}× faster, {accuracy:.2%}"


def my_module(home):
    rounds = [
        (baselines.dataloader_epoch(home), baselines.bare_epoch(), *ours("MyModule", seed=seed))
        for seed in range(3)
    ]
    usual, bare, seconds, accuracy = map(mean, zip(*rounds, strict=True))
    epoch = seconds / default_recipe("MyModule").epochs
    yield "MyModule epoch with a DataLoader", f"{usual:.2f} s"
    yield "Its steps alone, on ready batches", f"{bare:.3f} s"
    yield "In the app", f"{epoch:.3f} s, {epoch / bare:.2f}× the steps alone, {accuracy:.2%}"


def watching():
    """The time spent in `Health` and in `Peek`, as a share of the run's."""

    def timed(method):
        def call(*arguments):
            started = time.perf_counter()
            result = method(*arguments)
            laps.append(time.perf_counter() - started)
            return result

        return call

    watchers = {Health: ("__init__", "before_step", "after_step"), Peek: ("__init__", "now")}
    for watcher, names in watchers.items():
        methods = {name: timed(getattr(watcher, name)) for name in names}
        for model in ("QuickNet", "MyModule", "Convolutional"):
            laps = []
            with mock.patch.multiple(watcher, **methods):
                seconds = trained(model).train_seconds
            yield f"{watcher.__name__} in a run of {model}", f"{sum(laps) / seconds:.1%}"


def commands():
    def timed(*words):
        started = time.perf_counter()
        result = subprocess.run([sys.executable, *words], capture_output=True, check=True)
        return time.perf_counter() - started, result.stdout

    laps = []
    for _ in range(7):
        bare, _ = timed("-c", "import torch")
        check, _ = timed("-m", "mnist_app", "check", "QuickNet")
        train, output = timed("-m", "mnist_app", "train", "QuickNet", "--json")
        laps.append((bare, check, train, bare + json.loads(output)["train_seconds"]))
    bare, check, train, least = map(median, zip(*laps, strict=True))
    yield "The check command", f"{check:.2f} s against {bare:.2f} s, {check / bare:.2f}×"
    yield "The train command", f"{train:.2f} s against {least:.2f} s, {train / least:.2f}×"


def run(home):
    torch.set_num_threads(hardware.cpu_count())
    torch.optim.SGD([torch.zeros(1)])  # the first optimiser imports much of PyTorch
    yield from quick_net()
    yield from my_module(home)
    yield from watching()
    yield from commands()
