from pathlib import Path

import pytest

from mnist_app.datafiles.collections import Change
from mnist_app.errors import UserError
from mnist_app.hosting import undos

ADA, BOB = Path("ada"), Path("bob")


def test_only_its_owner_finds_a_change():
    kept = undos.Undos()
    kept.keep(ADA, "first", [Change("a", "star")])
    kept.keep(ADA, "no change", [])
    assert kept.find(ADA, "first")[0]["label"] == "star" and kept.find(ADA, "no change") == []
    with pytest.raises(UserError, match="nothing was taken back"):
        kept.find(BOB, "first")


@pytest.mark.parametrize(("limit", "value"), [("MAX_KEPT", 2), ("MAX_BYTES", 2500)])
def test_the_oldest_go_first(monkeypatch, limit, value):
    monkeypatch.setattr(undos, limit, value)
    kept = undos.Undos()
    for name in ("1", "2", "3", "", "x" * 65):
        kept.keep(ADA, name, [Change("a" * 1000, None)])
    assert list(kept.kept) == [(ADA, "2"), (ADA, "3")]
