"""A report, against the Matplotlib and scikit-learn that a student would write for the same files.

Both sides have imported their libraries and read MNIST before the clock starts.
"""

import itertools
import json
import shutil
import time
from pathlib import Path
from statistics import median

import matplotlib.pyplot as plt
import pandas as pd
import torch
from sklearn.manifold import TSNE
from sklearn.metrics import ConfusionMatrixDisplay, classification_report
from torch import nn

from mnist_app.data.dataset import Dataset
from mnist_app.figures import paper, report
from mnist_app.runs import store
from mnist_app.runs.record import Epoch
from mnist_app.runs.shelf import shipped

LAPS = 3
plt.switch_backend("agg")


def save(path):
    plt.tight_layout()
    plt.savefig(path, dpi=paper.DPI)
    plt.close()


def grid(path, images, rows, titles=()):
    _, axes = plt.subplots(rows, len(images) // rows, figsize=(8, 1 + 0.6 * rows))
    for one, image, title in itertools.zip_longest(axes.flat, images, titles):
        one.imshow(image.squeeze(), cmap="gray")
        one.set_title(title, fontsize=8)
        one.axis("off")
    plt.suptitle(path.stem)
    save(path)


def curves(path, lines):
    """Each line is a label for the legend or None, a colour, and its points."""
    _, axes = plt.subplots(1, 2, figsize=(10, 3.4))
    for label, colour, points in lines:
        epochs, losses, accuracies = zip(*points, strict=True)
        axes[0].semilogy(epochs, losses, color=colour)
        axes[1].plot(epochs, accuracies, color=colour, label=label)
    axes[0].set(xlabel="Epoch", ylabel="Loss")
    axes[1].set(xlabel="Epoch", ylabel="Accuracy")
    axes[1].legend()
    plt.suptitle("Curves")
    save(path)


@torch.no_grad()
def by_hand(runs, out):
    model, data = store.rebuild(runs[0]), Dataset()
    train, test = data.train, data.test
    each = torch.cat([train.images[train.labels == digit][:16] for digit in range(10)])
    grid(out / "examples.png", each, 10)
    counts = pd.DataFrame([s.labels.bincount().tolist() for s in (train, data.validation, test)]).T
    counts.plot.barh(stacked=True, title="Counts", xlabel="Images", ylabel="Class")
    save(out / "counts.png")
    grid(out / "batch.png", train.images[:30], 3, train.labels[:30].tolist())
    points = json.loads((runs[0] / "run.json").read_text())["curves"]
    curves(
        out / "curves.png", [(split, None, points[split]) for split in ("training", "validation")]
    )

    layers = [layer for layer in model.modules() if isinstance(layer, nn.Linear | nn.Conv2d)]
    hidden = []
    layers[-1].register_forward_pre_hook(lambda layer, inputs: hidden.append(inputs[0]))
    logits = torch.cat([model(batch / 255) for batch in test.images.split(250)])
    sureness, guesses = logits.softmax(dim=1).max(dim=1)
    (out / "classes.txt").write_text(classification_report(test.labels, guesses))
    ConfusionMatrixDisplay.from_predictions(test.labels, guesses)
    save(out / "confusion.png")
    worst = (sureness * (guesses != test.labels)).topk(20).indices
    grid(out / "mistakes.png", test.images[worst], 2, guesses[worst].tolist())
    grid(out / "outputs.png", test.images[:10], 1, guesses[:10].tolist())
    pd.DataFrame(logits[:10].numpy()).to_csv(out / "outputs.csv")
    (out / "diagram.txt").write_text(str(model))

    weights, image = layers[0].weight[:32], test.images[:1] / 255
    is_linear = weights.dim() == 2
    weights = weights.view(-1, 1, 28, 28) if is_linear else weights
    grid(out / "filters.png", weights, 4)
    grid(out / "effect.png", weights * image if is_linear else layers[0](image)[0, :32], 4)
    points = TSNE(random_state=0).fit_transform(torch.cat(hidden)[:1000].numpy())
    plt.figure(figsize=(8, 6))
    plt.colorbar(plt.scatter(*points.T, c=test.labels[:1000], cmap="tab10", s=8))
    save(out / "map.png")


def compared_by_hand(runs, out):
    records = {run.name: json.loads((run / "run.json").read_text()) for run in runs}
    lines = [
        (None if n % 8 else one["recipe"]["lr"], f"C{n // 8}", one["curves"]["validation"])
        for n, one in enumerate(records.values())
    ]
    curves(out / "curves.png", lines)
    pd.concat([pd.DataFrame(one["epochs"]) for one in records.values()]).to_csv(out / "epochs.csv")
    table = pd.json_normalize([*records.values()])
    table = table[["recipe.lr", "recipe.batch_size", "training_accuracy", "validation_accuracy"]]
    table.to_csv(out / "runs.csv")
    _, axes = plt.subplots(1, 2, figsize=(10, 4.2), sharey=True)
    for one, split in zip(axes, ["training", "validation"], strict=True):
        for size, rows in table.groupby("recipe.batch_size"):
            one.loglog(rows["recipe.lr"], 1 - rows[f"{split}_accuracy"], "o-", label=size)
        one.set(title=split, xlabel="Learning rate", ylabel="Error")
    axes[1].legend()
    save(out / "setting.png")


def grid_of_runs(home):
    """MyModule's record under 64 settings. Training each would only make this slower to run."""
    source = shipped()["MyModule"]
    run = store.read(source)
    epochs = [Epoch(epoch=n, training_loss=1 / n, validation_loss=2 / n) for n in range(1, 11)]
    for number, (a, b) in enumerate(itertools.product(range(8), repeat=2)):
        folder, error = shutil.copytree(source, home / f"grid-{number}"), 0.01 + number / 200
        recipe = run.recipe.changed(lr=0.0003 * 2**a, batch_size=8 * 2**b)
        scores = {"training_accuracy": 1 - error / 2, "validation_accuracy": 1 - error}
        record = run.with_(recipe=recipe, epochs=epochs, **scores)
        (folder / store.RECORD).write_text(record.model_dump_json())
        yield folder


def run(home):
    home = Path(home)
    cases = {name: (by_hand, [shipped()[name]]) for name in ("MyModule", "DigitNet")}
    cases["a grid of 64 runs"] = compared_by_hand, [*grid_of_runs(home)]
    Dataset().fetch()
    for name, (theirs, runs) in cases.items():
        laps = {report.write: [], theirs: []}
        for lap, job in itertools.product(range(LAPS), laps):
            copies = [
                shutil.copytree(one, home / f"{name} {lap} {job.__name__}" / one.name)
                for one in runs
            ]
            started = time.perf_counter()  # on copies, which no cache has met
            job(copies, home)
            laps[job].append(time.perf_counter() - started)
        ours, plain = map(median, laps.values())
        yield f"A report of {name}", f"{ours:.2f} s against {plain:.2f} s, {plain / ours:.1f}×"
