import errno
import json
from pathlib import Path

import pytest
import torch

from mnist_app.data.dataset import Dataset
from mnist_app.datafiles import picture_folder
from mnist_app.errors import UserError
from mnist_app.reading import evaluation
from mnist_app.reading.distortion import Distortion
from mnist_app.reading.evaluation import Score
from mnist_app.runs import store
from mnist_app.runs.shelf import shipped
from tests.support import encode, picture, strokes


def test_a_doubted_doodle_is_right_and_a_confident_misreading_is_counted(tmp_path, digit_net):
    drawings = [("7", strokes("7")), (None, [[[1, 1]]]), ("9", strokes("4")), (None, strokes("2"))]
    lines = [json.dumps({"label": label, "strokes": ink}) for label, ink in drawings]
    (tmp_path / "set.jsonl").write_text("\n".join(lines))
    score = evaluation.score_set(tmp_path / "set.jsonl", digit_net, pytest.fail).as_json()
    assert (score["accuracy"], score["sure_and_wrong"]) == (0.5, 0.5)


def test_distortions_move_pixels_as_they_say():
    images = torch.rand(2, 1, 28, 28)
    assert torch.equal(Distortion().apply(images), images)
    assert Distortion(shift=4).apply(images)[..., 4:].allclose(images[..., :-4], atol=1e-4)
    assert Distortion(rotate=90).apply(images).allclose(images.rot90(-1, (2, 3)), atol=1e-4)
    noisy = Distortion(noise=0.1).apply(torch.full((9, 1, 28, 28), 0.5))
    assert noisy.std() == pytest.approx(0.1, rel=0.05)


@pytest.mark.parametrize("value", [float("nan"), 15, "4", None, True])
def test_a_bad_distortion_is_refused(value):
    with pytest.raises(UserError, match="Shift must be"):
        Distortion(shift=value)


def test_convolutions_stand_a_shift_better():
    flat, convolutional = (shipped()[name] for name in ("NeuralNetwork", "Convolutional"))
    assert dict(evaluation.robustness(flat)["shift"])[4] < 0.45
    assert dict(evaluation.robustness(convolutional)["shift"])[4] > 0.65

    mnist, shifted = Dataset(), evaluation.distorted(store.load(flat), Distortion(shift=4))
    assert evaluation.score_split(mnist.test, mnist.classes, shifted).as_json()["accuracy"] < 0.45
    assert evaluation.score_split(mnist.test, mnist.classes, store.load(flat)).right > 9600


@pytest.mark.parametrize(
    "files",
    [
        ["7/a.png", "2/a.png", "7/notes.txt", "2/a.png:Zone.Identifier", "__MACOSX/7/._a.png"],
        ["digits/7/a.png", "digits/2/a.png"],
        ["7/ada/a.png", "2/bob/a.png"],
        ["Training/7/b.png", "Testing/7/a.png", "Testing/2/a.png"],
    ],
)
def test_a_folder_is_understood_as_it_is_for_training(tmp_path, digit_net, files):
    for name in files:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        digit = encode(picture("7" if "7" in name else "2"))
        (tmp_path / name).write_bytes(digit if name.endswith(".png") else b"words")
    score = evaluation.score_set(tmp_path, digit_net, pytest.fail)
    assert (score.count, score.right) == (2, 2)


def test_a_folder_that_can_be_listed_but_not_entered_is_named(tmp_path, digit_net, monkeypatch):
    """As `chmod -R 644` leaves it. Root may enter anything, so the refusal is made here."""
    (tmp_path / "7").mkdir()
    (tmp_path / "7/a.png").write_bytes(encode(picture("7")))
    is_dir = Path.is_dir

    def refuse_inside(path):
        if path.parent.name == "7":
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return is_dir(path)

    monkeypatch.setattr(Path, "is_dir", refuse_inside)
    with pytest.raises(UserError, match="7 cannot be read: Permission denied"):
        picture_folder.read(tmp_path)
    with pytest.raises(UserError, match="7 cannot be read: Permission denied"):
        evaluation.score_set(tmp_path, digit_net, pytest.fail)


def test_doubt_is_not_sure_and_wrong_and_miscalibrations_do_not_cancel():
    score = Score()
    score.add("1", "7", 0.3, unsure=True)
    score.add("1", "1", 0.7, unsure=False)
    assert score.as_json()["sure_and_wrong"] == 0
    assert score.as_json()["calibration_error"] == pytest.approx(0.3)
