"""Training speed beside the baselines. They take turns, so that noise hits all of them alike."""

import time
from collections import defaultdict
from statistics import mean

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks import baselines
from mnist_app import hardware
from mnist_app.custom.source.catalog import Model
from mnist_app.jobs import tasks
from mnist_app.jobs.process import Job, Limits
from mnist_app.models import QuickNet
from mnist_app.runs import store
from mnist_app.runs.recipe import TRAIN_SIZE, default_recipe
from mnist_app.runs.shelf import Shelf


def ours(name, **settings):
    """Train as the command line does. Returns `train_seconds` and the test accuracy."""
    shelf, recipe = Shelf(), default_recipe(name).changed(**settings)
    arguments = (Model.named(name).blueprint(), recipe, shelf, name + "-0", Limits().parameters)
    run = store.read(shelf.find(Job(tasks.train, *arguments).run()))
    return run.train_seconds, run.test_accuracy


def arithmetic_seconds():
    """QuickNet's multiplications for one epoch, at the rate of large matrix products."""
    with FlopCounterMode(display=False) as counter:
        QuickNet()(torch.rand(100, 1, 28, 28)).sum().backward()
    matrix, times = torch.rand(2048, 2048), []
    for _ in range(5):
        started = time.perf_counter()
        matrix @ matrix
        times.append(time.perf_counter() - started)
    rate = 2 * 2048**3 / min(times)
    return counter.get_total_flops() * TRAIN_SIZE / 100 / rate, rate


def run(home):
    torch.set_num_threads(hardware.cpu_count())
    torch.optim.SGD([torch.zeros(1)])  # the first optimiser imports much of PyTorch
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
    limit, rate = arithmetic_seconds()
    yield "QuickNet's arithmetic alone", f"{limit:.2f} s at {rate / 1e9:.0f} GFLOP/s"

    rounds = [
        (baselines.dataloader_epoch(home), baselines.bare_epoch(), *ours("MyModule", seed=seed))
        for seed in range(3)
    ]
    usual, bare, seconds, accuracy = map(mean, zip(*rounds, strict=True))
    epoch = seconds / default_recipe("MyModule").epochs
    yield "MyModule epoch", f"{epoch:.3f} s against {usual:.2f} s, {usual / epoch:.1f}× faster"
    yield "Its steps alone, on ready batches", f"{bare:.3f} s, {usual / bare:.1f}× faster"
    yield "MyModule, mean of 3 seeds", f"{accuracy:.2%}"
    slower = [ours("MyModule", seed=seed, lr=0.005, epochs=20)[1] for seed in range(3)]
    yield "MyModule at rate 0.005 for 20 epochs", f"{mean(slower):.2%}"
