import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from mnist_app.data import mnist
from mnist_app.data.examples import Examples
from mnist_app.ink import pen
from mnist_app.runs import store
from mnist_app.runs.record import pixels_of
from mnist_app.runs.shelf import shipped
from mnist_app.ui.draw import answers
from mnist_app.ui.draw.models import Models
from tests.support import encode, picture, strokes
from tests.ui.draw.handmade import make_run

ADA = "a" * 32


def test_an_answer_carries_each_digits_image_and_strokes(post):
    answer = post("strokes", strokes("47")).json()
    assert answer["text"] == "47"
    four = post("strokes", answer["digits"][0]["strokes"]).json()["digits"][0]
    drawn = 255 * pen.from_strokes(strokes("4")).flatten()
    assert torch.allclose(drawn, torch.tensor(four["pixels"]).float(), atol=2)


def test_a_shift_moves_the_centred_image_and_changes_the_answer(post):
    plain, shifted = (
        post("strokes", strokes("20"), run="NeuralNetwork", shift=shift).json() for shift in (0, 9)
    )
    before, after = (torch.tensor(a["digits"][0]["pixels"]).view(28, 28) for a in (plain, shifted))
    assert torch.equal(after[:, 9:], before[:, :-9])
    assert plain["text"] == "20" != shifted["text"]
    assert shifted["text"] == "".join(digit["label"] for digit in shifted["digits"])


@pytest.mark.parametrize(
    ("route", "body", "details", "cause"),
    [
        ("strokes", b"[[", {}, "JSON"),
        ("strokes", b"[" * 10_000, {}, "JSON"),
        ("strokes", [[[1]]], {}, "Stroke 1"),
        ("strokes", strokes("7"), {"run": "../DigitNet"}, "no run named"),
        ("strokes", strokes("7"), {"shift": "nan"}, "Shift must be"),
        ("strokes", strokes("7"), {"noise": "much"}, "must be numbers"),
        ("picture", b"words", {}, "not a picture"),
        ("traced", [], {}, "JSON object"),
        ("sample", {"number": "1"}, {}, "whole number"),
        ("sample", {"number": -1}, {}, "0 to 9999"),
        ("image", {"pixels": [0] * 783}, {}, "784 whole numbers"),
        ("inside", {"pixels": [256] * 784}, {}, "784 whole numbers"),
        ("strokes", strokes("7"), {"run": "DigitNet/another-id"}, "was deleted"),
        ("class-names", {"text": "a," * 101}, {}, "up to 100 classes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_its_cause(post, route, body, details, cause):
    refusal = post(route, body, **details)
    assert refusal.status_code == 400 and cause in refusal.text


@pytest.mark.slow
def test_thirty_pictures_at_once_are_all_answered_and_the_last_few_kept(post):
    photo = encode(picture("52"), "JPEG")
    first = post("picture", photo).json()
    assert post("traced", {"key": first["key"]}, run="QuickNet").json()["text"] == "52"
    with ThreadPoolExecutor(30) as pool:
        assert set(pool.map(lambda _: post("picture", photo).json()["text"], range(30))) == {"52"}
    assert post("traced", {"key": first["key"]}).json() is None


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("raise KeyError('oops')", "KeyError"),
        ("x = x / 0 * 0", "NaN"),
        ("raise SystemExit", "Exit"),
    ],
)
def test_a_module_that_fails_when_drawn_for_is_named_as_the_cause(post, home, fault, cause):
    make_run(home, "faulty", fault)
    refusal = post("strokes", strokes("7"), run="faulty")
    assert refusal.status_code == 400 and cause in refusal.text
    for route in ("inside", "alike"):
        assert cause in post(route, {"pixels": [0] * 784}, run="faulty").text


def test_a_test_image_is_mnists_own_and_a_mistake_gets_its_recorded_answer(post):
    sample = post("sample", {"number": 115}).json()
    image, label = (values[115] for values in mnist.load("test"))
    assert sample == {"pixels": pixels_of(image), "label": str(int(label))}
    for mistake in store.read(shipped()["MyModule"]).mistakes[:3]:
        pixels = mistake.image.flatten().tolist()
        [digit] = post("image", {"pixels": pixels}, run="MyModule").json()["digits"]
        assert digit["pixels"] == pixels
        assert digit["probabilities"][mistake.guess] == pytest.approx(mistake.confidence, abs=1e-3)


def test_only_a_large_drawing_waits_with_the_slow_work():
    tap = "[ [1, 2] ]"
    assert answers.lane_for(f"[{', '.join([tap] * 10)}]".encode()) == "quick"
    assert answers.lane_for(f"[{', '.join([tap] * 200)}]".encode()) == "large"
    assert answers.lane_for(str([[[1, 2]] * 20_000]).encode()) == "large"


def test_a_live_model_is_first_and_needs_no_folder(start, digit_net):
    post = start(live=digit_net)
    assert post.ask(Models(digit_net).listing)["models"][0]["name"] == "Your model"
    answer = post("strokes", strokes("2")).json()
    assert answer["text"] == "2"
    assert "Pixels for 2" in post("inside", answer["digits"][0]).json()[1]


def test_a_published_runs_own_examples_stay_private(start, home):
    own = Examples(torch.full((2, 1, 28, 28), 9, dtype=torch.uint8), ["<a>", "b"], ["train"] * 2)
    make_run(home, "mine", classes=["<a>", "b"], own=own, data={"collection:mine": 2})
    owner, visitor = start(), start(public=True, publish=["mine"])
    nine = {"pixels": [9] * 784, "number": 0, "any": True}
    seen = owner("alike", nine, run="mine").json()
    assert seen["alike"].count("data:image") == 2
    assert all("&lt;a&gt;" in seen[part] and "<a>" not in seen[part] for part in ("alike", "map"))
    assert "map" not in owner("alike", nine | {"hasMap": True}, run="mine").json()
    assert "no test images" in owner("sample", {"number": 0}, run="mine").text
    for route in ("sample", "alike"):
        assert "without its examples" in visitor(route, nine, run="mine", token=ADA).text


@pytest.mark.slow
def test_a_worker_can_take_the_tabs_work_without_gradio_or_the_libraries_for_pictures_and_maps():
    script = "import sys, mnist_app.ui.draw; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"gradio", "pillow_heif", "sklearn"} & set(imported)
