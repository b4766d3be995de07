import shutil
from dataclasses import replace

import onnxruntime
import pytest
import torch

from mnist_app.errors import UserError
from mnist_app.runs import saving, store
from mnist_app.runs.shelf import shipped
from mnist_app.sharing import onnx_model
from mnist_app.sharing.graphs import strokes
from tests.sharing import runs

pytestmark = pytest.mark.slow

SEVEN = torch.tensor([[0, 0, 9, 0, 2], [9, 0, 4, 14, 2.0]])


def test_a_drawing_is_enlarged_for_a_run_that_learnt_larger_symbols(tmp_path):
    folder = shutil.copytree(shipped()["MyModule"], tmp_path / "run")
    wiring = replace(store.read(folder).wiring, zoom=1.4)
    saving.write(folder, saving.record_of(store.read(folder).with_(wiring=wiring)))
    session = onnxruntime.InferenceSession(strokes.stroke_reader(folder))
    answer, _ = session.run(None, {"segments": SEVEN.numpy()})
    image, model = strokes.Pen()(SEVEN), store.load(folder)
    assert wiring.framed(image).sum() > 1.7 * image.sum()
    assert torch.from_numpy(answer).allclose(model(wiring.framed(image))[0], atol=1e-4)


def test_a_module_that_throws_dice_is_drawn_for_but_is_no_onnx_export(tmp_path):
    folder = runs.two_files(tmp_path, "import random; x = x * (1 + random.random() / 1000)")
    session = onnxruntime.InferenceSession(strokes.stroke_reader(folder))
    answer, image = session.run(["probabilities", "image"], {"segments": SEVEN.numpy()})
    assert torch.from_numpy(image).allclose(strokes.Pen()(SEVEN), atol=1e-4)
    assert torch.from_numpy(answer).allclose(store.load(folder)(torch.tensor(image))[0], atol=1e-2)
    with pytest.raises(UserError, match=r"random number or the time, in `import random.*line 13"):
        onnx_model.files(folder)
