import pytest

PARTS = ("anywhere", "editing", "sharing", "teaching", "training", "world")
pytest.register_assert_rewrite(*(f"{__name__}.{part}" for part in PARTS))
