import pytest
import torch

from mnist_app.hosting import tasks
from mnist_app.source.catalog import Model


@pytest.mark.parametrize(("frozen", "is_marked"), [((), False), (("fc1",), True), (("no",), False)])
def test_a_description_lists_the_layers_and_marks_the_frozen(monkeypatch, frozen, is_marked):
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)
    found = tasks.describe(None, Model.named("MyModule").blueprint(), 10, 10**9, frozen)
    assert found.layers == ("fc1", "fc2") and ("'frozen': True" in str(found.diagram)) == is_marked
