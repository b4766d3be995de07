import pytest
from PIL import Image

from mnist_app.adopting import their_data
from mnist_app.data.dataset import Dataset


@pytest.mark.parametrize(
    ("folders", "tested"),
    [(["train/a", "train/b", "test/a"], 3), (["a", "b"], 0), (["a", "b", "test/a"], 0)],
)
def test_only_a_test_folder_beside_a_training_folder_is_trusted(tmp_path, folders, tested):
    images = iter(Dataset().train.images[:, 0].numpy())
    for folder in folders:
        (tmp_path / "set" / folder).mkdir(parents=True)
        for number in range(3):
            Image.fromarray(next(images)).save(tmp_path / "set" / folder / f"{number}.png")
    assert their_data.load([str(tmp_path / "set")]).size("test") == tested


def test_a_training_folder_goes_by_the_name_of_its_set(tmp_path):
    (tmp_path / "greek/Train").mkdir(parents=True)
    assert their_data.title_of(tmp_path / "greek/Train") == "greek/"
