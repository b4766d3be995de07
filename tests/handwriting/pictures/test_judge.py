import pytest
from safetensors.torch import load_file

from mnist_app.handwriting.pictures import judge
from mnist_app.handwriting.pictures.train_judge import train_judge


@pytest.mark.slow
def test_the_judge_can_be_rebuilt_and_is_small(tmp_path):
    loss = train_judge(tmp_path / "weights", line_count=120)
    assert loss < 0.69, "better than a coin"
    assert load_file(tmp_path / "weights").keys() == load_file(judge.WEIGHTS).keys()
    assert judge.WEIGHTS.stat().st_size < 1_500_000
