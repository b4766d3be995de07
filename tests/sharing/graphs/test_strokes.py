import onnxruntime
import pytest
import torch

from mnist_app.errors import UserError
from mnist_app.runs import store
from mnist_app.sharing import onnx_model
from mnist_app.sharing.graphs import strokes
from tests.sharing import runs

pytestmark = pytest.mark.slow


def test_a_module_that_throws_dice_is_drawn_for_but_is_no_onnx_export(tmp_path):
    folder = runs.two_files(tmp_path, "import random; x = x * (1 + random.random() / 1000)")
    segments = torch.tensor([[0, 0, 9, 0, 2], [9, 0, 4, 14, 2.0]])
    session = onnxruntime.InferenceSession(strokes.stroke_reader(folder))
    answer, image = session.run(["probabilities", "image"], {"segments": segments.numpy()})
    assert torch.from_numpy(image).allclose(strokes.Pen()(segments), atol=1e-4)
    assert torch.from_numpy(answer).allclose(store.load(folder)(torch.tensor(image))[0], atol=1e-2)
    with pytest.raises(UserError, match=r"random number or the time, in `import random.*line 13"):
        onnx_model.files(folder)
