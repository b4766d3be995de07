"""The static page repeats the schedule, calibration and scoring. Each must match Python's."""

import base64
import io

import pytest
import safetensors.torch
import torch
from PIL import Image

from mnist_app import web
from mnist_app.runs.recipe import Recipe
from mnist_app.training import figures
from mnist_app.training.calibration import UNSURE_SHARE, calibrate
from mnist_app.training.curves import measure
from mnist_app.training.loop import learning_rate

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def run_script(browser):
    """Evaluate JavaScript in which `module` is one of the page's, and `given` is the argument."""
    with browser.new_context() as context:
        page = context.new_page()
        yield lambda name, body, given: page.evaluate(
            f"async (given) => {{ const module = await {web.module(f'static/{name}')}; {body} }}",
            given,
        )


@pytest.mark.parametrize("schedule", ["constant", "one-cycle"])
def test_the_loop_has_the_apps_schedule_and_shows_every_image_each_epoch(run_script, schedule):
    body = """
      const steps = [];
      const step = async (images, labels, rate) => {
        steps.push({ rate, labels: [...labels], pixels: [0, 1, 2, 3].map((n) => images[784 * n]) });
        return { loss: 1, correct: 0 };
      };
      const labels = Uint8Array.from({ length: 10 }, (_, n) => n);
      const images = Uint8Array.from({ length: 7840 }, (_, n) => n / 784);
      for await (const _ of module.fit({ step }, { images, labels }, given));
      return steps;"""
    recipe = Recipe(epochs=4, batch_size=4, train_size=10, schedule=schedule)
    steps, again, other = (
        run_script("loop.js", body, recipe.changed(seed=seed).model_dump()) for seed in (0, 0, 1)
    )
    rates = [learning_rate(recipe, (done + 0.5) / 12) for done in range(12)]
    assert [step["rate"] for step in steps] == pytest.approx(rates)
    assert all(step["labels"] == step["pixels"] for step in steps)
    epochs = [tuple(n for s in steps[at : at + 3] for n in s["labels"]) for at in (0, 3, 6, 9)]
    assert all(set(epoch) == set(range(10)) for epoch in epochs) and len(set(epochs)) == 4
    assert steps == again != other


@pytest.mark.parametrize(("skill", "scale"), [(1, 1), (4, 3), (5.6, 0.4), (6, 1), (9, 1), (0, 30)])
def test_calibration_and_scores_are_the_apps(run_script, skill, scale):
    torch.manual_seed(0)
    labels = torch.randint(10, (1000,))
    logits = (torch.randn(1000, 10) + skill * torch.eye(10)[labels]) * scale
    logits[0] = logits[0].roll(1) / 2  # with no mistake, every low temperature would tie
    body = """
      const logits = given[0].map((row) => Float32Array.from(row));
      const fitted = module.calibrate(logits, given[1], given[2]);
      const point = module.measure(logits, given[1]);
      return { ...fitted, point, ...module.tested(logits, given[1], fitted.temperature) };"""
    theirs = run_script("scoring.js", body, [logits.tolist(), labels.tolist(), UNSURE_SHARE])

    temperature, threshold = calibrate(logits, labels)
    assert theirs["temperature"] == pytest.approx(temperature, abs=1e-4)
    assert theirs["threshold"] == pytest.approx(threshold, abs=1e-4)
    assert theirs["point"] == pytest.approx(measure(0, logits, labels)[1:], abs=1e-4)
    confidence, guesses = (logits / temperature).softmax(dim=1).max(dim=1)
    assert theirs["confusion"] == (labels * 10 + guesses).bincount().view(10, 10).tolist()
    boldest = confidence[guesses != labels].sort(descending=True).values.tolist()
    assert [m["confidence"] for m in theirs["mistakes"]] == pytest.approx(boldest, abs=1e-3)


def test_the_pages_safetensors_are_the_librarys(run_script):
    weights = {
        "é.weight": torch.randn(3, 1),
        "count": torch.tensor(7),
        "mask": torch.tensor([True, False, True]),
    }
    body = """
      const weights = module.load(Uint8Array.from(given));
      return [...(await module.save(weights))];"""
    saved = run_script("safetensors.js", body, list(safetensors.torch.save(weights)))
    torch.testing.assert_close(safetensors.torch.load(bytes(saved)), weights, rtol=0, atol=0)


@pytest.mark.parametrize("shape", [(3, 784), (4, 1, 5, 5), (2, 3, 2, 7)])
def test_the_filters_look_as_the_apps_do(run_script, shape):
    def opened(url):
        return Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).convert("L")

    weight = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    given = {"shape": list(shape), "data": weight.flatten().tolist()}
    theirs = run_script("pictures.js", "return module.filtersOf(given, 3);", given)
    ours = figures.first_layer({"a.weight": weight}, ["a"], 28, 3)["filters"]
    for their, our in zip(map(opened, theirs), map(opened, ours), strict=True):
        assert their.size == our.size
        assert list(their.tobytes()) == pytest.approx(list(our.tobytes()), abs=1)
