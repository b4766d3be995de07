"""The graphs and `stepper.js` together, in a browser, against the app's own loop."""

import shutil

import pytest
import torch
import torch.nn.functional as F

from mnist_app import web
from mnist_app.data import mnist
from mnist_app.runs.classifier import Classifier, Wiring
from mnist_app.runs.recipe import SETTINGS, Recipe
from mnist_app.sharing.graphs import trainable
from mnist_app.training.loop import fit, learning_rate
from tests.sharing.graphs.specimens import chain
from tests.support import file_server, runtime

pytestmark = pytest.mark.slow

STEPS, SIZE = 8, 5
RECIPE = Recipe(epochs=1, lr=0.01, batch_size=SIZE, weight_decay=0.3, label_smoothing=0.1, seed=7)
BLUEPRINT = chain("Conv2d(1, 3, 5, 3, bias=False)", "BatchNorm2d(3)", "Tanh()", "MaxPool2d(2)")
IMAGES, LABELS = (each[: STEPS * SIZE] for each in mnist.load("train"))
TRAIN = """async ({manifest, choices, rates, images, labels}) => {
  const {Stepper} = await import("./static/stepper.js");
  const load = async (file) => new Uint8Array(await (await fetch(file)).arrayBuffer());
  const stepper = await Stepper.create(ort, manifest, load, choices), steps = [];
  for (const [i, rate] of rates.entries())
    steps.push(await stepper.step(Uint8Array.from(images[i]), labels[i], rate));
  const logits = [...(await stepper.logits(Uint8Array.from(images.flat()), 12))];
  const weights = Object.entries(stepper.weights()).map(([k, x]) => [k, [...x.data].map(Number)]);
  await stepper.release();
  return {steps, logits, weights: Object.fromEntries(weights)};
}"""


@pytest.fixture(scope="module")
def train(browser, tmp_path_factory):
    folder, exported = tmp_path_factory.mktemp("graphs"), trainable(BLUEPRINT, Wiring(), RECIPE, 10)
    for file, data in exported.files.items():
        (folder / file).write_bytes(data)
    for file in ("ort.wasm.min.js", "ort-wasm-simd-threaded.mjs", "ort-wasm-simd-threaded.wasm"):
        shutil.copy(runtime() / file, folder)
    shutil.copytree(web.WEB / "static", folder / "static")
    (folder / "index.html").write_text('<script src="ort.wasm.min.js"></script>')

    def train(optimizer="sgd", seed=RECIPE.seed, steps=STEPS):
        job = {
            "manifest": exported.manifest,
            "choices": {"optimizer": optimizer, "seed": seed, "weightDecay": RECIPE.weight_decay},
            "rates": [learning_rate(RECIPE, (step + 0.5) / STEPS) for step in range(steps)],
            "images": IMAGES.view(STEPS, -1).tolist(),
            "labels": LABELS.view(STEPS, -1).tolist(),
        }
        return page.evaluate(TRAIN, job)

    with file_server(folder) as url, browser.new_context() as context:
        page = context.new_page()
        page.goto(url)
        yield train


@pytest.mark.parametrize("optimizer", SETTINGS["optimizer"].choices)
def test_it_trains_as_the_apps_loop_does(train, optimizer):
    result = train(optimizer)
    torch.manual_seed(RECIPE.seed)
    model, images = Classifier(BLUEPRINT.build(), Wiring()), mnist.to_unit(IMAGES)
    batches = list(zip(images.split(SIZE), LABELS.split(SIZE), strict=True))
    steps = fit(model, batches, RECIPE.model_copy(update={"optimizer": optimizer}))

    for ours, step in zip(result["steps"], steps, strict=True):
        loss = F.cross_entropy(step.logits, step.targets).item()
        correct = (step.logits.argmax(1) == step.targets).sum().item()
        assert ours == pytest.approx({"loss": loss, "correct": correct}, abs=1e-4)
    assert result["weights"] == {
        key: pytest.approx(tensor.flatten().tolist(), abs=2e-5)
        for key, tensor in model.module.state_dict().items()
    }
    assert result["logits"] == pytest.approx(model.eval()(images[:12]).flatten().tolist(), abs=1e-4)


def test_another_seed_gives_the_same_numbers_in_another_order(train):
    first, other, again, third = (train(seed=seed, steps=0)["weights"] for seed in (7, 1, 1, 2))
    assert other == again
    for key in ("f.0.weight", "out.weight"):
        assert sorted(other[key]) == sorted(first[key])
        related = torch.tensor([first[key], other[key], third[key]]).corrcoef().triu(1)
        assert related.abs().max() < 0.4
