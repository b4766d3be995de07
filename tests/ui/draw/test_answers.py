import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from mnist_app.data.examples import Examples
from mnist_app.ink import pen
from mnist_app.ui.draw import answers
from mnist_app.ui.draw.lab import Lab
from mnist_app.ui.draw.models import Models
from tests.support import encode, picture, strokes
from tests.ui.draw.handmade import make_run

ADA = "a" * 32
LAB = Lab(Models())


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
    assert cause in post.ask(LAB.inside, "faulty", [0] * 784)[1]


def test_look_inside_takes_only_an_image_and_keeps_a_name_as_text(post):
    _, note = post.ask(LAB.inside, "<b>", [256] * 784)
    assert "784 whole numbers" in note and "<b>" not in note


def test_only_a_large_drawing_waits_with_the_slow_work():
    tap = "[ [1, 2] ]"
    assert answers.lane_for(f"[{', '.join([tap] * 10)}]".encode()) == "quick"
    assert answers.lane_for(f"[{', '.join([tap] * 200)}]".encode()) == "large"
    assert answers.lane_for(str([[[1, 2]] * 20_000]).encode()) == "large"


def test_a_live_model_is_first_and_needs_no_folder(start, digit_net):
    post = start(live=digit_net)
    assert post.ask(Models(digit_net).listing)[0]["name"] == "Your model"
    answer = post("strokes", strokes("2")).json()
    assert answer["text"] == "2"
    assert (
        "Pixels for 2"
        in post.ask(Lab(Models(digit_net)).inside, "", answer["digits"][0]["pixels"])[1]
    )


def test_a_published_runs_own_examples_stay_private(start, home):
    own = Examples(torch.full((2, 1, 28, 28), 9, dtype=torch.uint8), ["<a>", "b"], ["train"] * 2)
    make_run(home, "mine", classes=["<a>", "b"], own=own, data={"collection:mine": 2})
    owner, visitor = start(), start(public=True, publish=["mine"])
    alike = owner.ask(LAB.alike, "mine", [9] * 784)
    assert alike.count("data:image") == 2 and "&lt;a&gt;" in alike and "<a>" not in alike
    sample = visitor("sample", {"number": 0}, run="mine", token=ADA).text
    for reply in (sample, visitor.ask(LAB.alike, "mine", [9] * 784, token=ADA)):
        assert "examples" in reply and "data:image" not in reply


@pytest.mark.slow
def test_a_worker_can_take_the_tabs_work_without_importing_gradio():
    script = "import sys, mnist_app.ui.draw; sys.exit('gradio' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
